"""Downloads, extracts and validates a public dataset."""

import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO
from urllib.request import urlopen

from tqdm import tqdm

from g2t_core.data.catalogue import Dataset, Download
from g2t_core.errors import UserError

TIMEOUT_SECONDS = 30
MAX_BYTES = 4 << 30
"""The size limit of one download, and separately of the files extracted from it."""
_CHUNK_BYTES = 1 << 16


def download_dataset(dataset: Dataset, directory: Path) -> list[str]:
    """Download `dataset` into `directory`, validate it, and return the names of its files.

    An unverified split is not rejected for its graph count; the caller warns when it reads it.

    Raises:
        UserError: A download failed, or its content is not the dataset.
    """
    for download in dataset.downloads:
        try:
            _download_and_extract(download, dataset, directory)
        except (OSError, HTTPException, UserError) as error:
            raise UserError(f"{download.url}: {getattr(error, 'reason', error)}") from None
    names = [
        path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file()
    ]
    for split, spec in dataset.splits.items():
        try:
            examples = spec.read_examples(directory, names)
        except UserError as error:
            cause = str(error).replace(f"{directory}/", "")
            raise UserError(f"the download is not valid data: {cause}") from None
        if spec.is_verified and (mismatch := spec.describe_mismatch(examples)):
            raise UserError(f"the downloaded {split} split {mismatch}")
        if not any(example.texts for example in examples):
            raise UserError(f"the downloaded {split} split lacks texts")
        if not any(example.graph.triples for example in examples):
            raise UserError(f"the downloaded {split} split lacks triples")
    return sorted(
        {name for spec in dataset.splits.values() for name in spec.list_required_files(names)}
    )


def _download_and_extract(download: Download, dataset: Dataset, directory: Path) -> None:
    """Save `download` in `directory`, or extract it there if it is an archive."""
    if download.directory is None:
        _download_file(download.url, directory / PurePosixPath(download.url).name)
        return
    with TemporaryDirectory(dir=directory) as temp_directory:
        archive = Path(temp_directory, "archive")
        _download_file(download.url, archive)
        try:
            _extract_archive(archive, download.directory, dataset, directory)
        except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError):
            raise UserError("the archive is truncated or corrupt") from None


def _download_file(url: str, target: Path) -> None:
    """Stream `url` to `target`. Raise `UserError` if the response is too large or truncated."""
    with urlopen(url, timeout=TIMEOUT_SECONDS) as response, target.open("wb") as file:
        content_length = response.length
        label = PurePosixPath(url).name[:40]
        with tqdm(
            desc=label, total=content_length, unit="B", unit_scale=True, mininterval=0.5
        ) as progress:
            while chunk := response.read(_CHUNK_BYTES):
                progress.update(file.write(chunk))
                _check_size("download", max(file.tell(), content_length or 0))
        if content_length and file.tell() < content_length:
            raise UserError(
                f"the download was truncated after {file.tell():,} of {content_length:,} bytes"
            )


def _extract_archive(archive: Path, subdirectory: str, dataset: Dataset, directory: Path) -> None:
    """Extract the files that `dataset` needs from the archive's `subdirectory` to `directory`.

    Only regular files are written, and never outside `directory`.
    """
    total_size = 0
    for member_name, size, content in _iter_archive_files(archive):
        path = PurePosixPath(member_name)
        if path.is_absolute() or ".." in path.parts:
            raise UserError(f"the archive has a path outside its root: {member_name!r}")
        _, separator, name = f"/{path}".partition(f"/{subdirectory}/" if subdirectory else "/")
        if separator and any(spec.list_required_files([name]) for spec in dataset.splits.values()):
            total_size += size
            _check_size("extracted", total_size)
            target = directory / name
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as file:
                shutil.copyfileobj(content, file)


def _iter_archive_files(archive: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    """Yield the name, size and content of each regular file in a tar or zip archive."""
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar_file:
            for entry in tar_file:
                if entry.isfile() and (content := tar_file.extractfile(entry)):
                    yield entry.name, entry.size, content
        return
    with zipfile.ZipFile(archive) as zip_file:
        for info in zip_file.infolist():
            if not info.is_dir():
                with zip_file.open(info) as content:
                    yield info.filename, info.file_size, content


def _check_size(label: str, size: int) -> None:
    """Raise `UserError` if `size` exceeds `MAX_BYTES`. `label` names the size in the message."""
    if size > MAX_BYTES:
        raise UserError(f"{label} size {size:,} bytes exceeds the limit of {MAX_BYTES:,} bytes")
