"""Locates named datasets: first in `G2T_DATA` (a directory or S3), then in `G2T_HOME/data`."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from g2t_core.data.catalogue import DATASETS, SAMPLE_DIRECTORY
from g2t_core.errors import UserError
from g2t_platform.storage import Storage, StorageError, open_storage
from g2t_platform.storage.local import LocalStorage
from g2t_platform.utils.paths import get_home_directory

_INCOMPLETE_MARKER_PREFIX = ".writing-"


class DatasetLocation:
    """A snapshot of one dataset's directory in one storage.

    Attributes:
        uri: The path or `s3://` URI of the directory.
        files: The names of its files, relative to it.
        splits: The catalogue entries of the splits that it has completely.
    """

    def __init__(self, storage: Storage, name: str) -> None:
        self._storage = storage
        self._name = name
        self.uri = storage.get_uri(name)
        self.files = list_files(storage, name)
        self.splits = {
            split: spec
            for split, spec in DATASETS[name].splits.items()
            if spec.match_files(self.files) and _INCOMPLETE_MARKER_PREFIX + split not in self.files
        }

    def add_files(self, source_directory: Path, names: list[str]) -> None:
        """Copy the files `names` from `source_directory`, except those that already exist.

        A marker file hides each split until all its files have been copied.
        """
        for split, spec in DATASETS[self._name].splits.items():
            new_names = [name for name in spec.list_required_files(names) if name not in self.files]
            marker_key = f"{self._name}/{_INCOMPLETE_MARKER_PREFIX}{split}"
            if new_names:
                self._storage.write(marker_key, b"")
            for name in new_names:
                self._storage.upload(source_directory / name, f"{self._name}/{name}")
            self._storage.delete(marker_key)

    def open_splits(self, splits: Iterable[str]) -> AbstractContextManager[Path]:
        """Return a context manager that yields a local directory with the files of `splits`."""
        names = [
            name for split in splits for name in self.splits[split].list_required_files(self.files)
        ]
        return open_local_copy(self._storage, self._name, names)


def list_dataset_locations(name: str) -> list[DatasetLocation]:
    """Return the locations that may contain the dataset `name`, in order of preference."""
    if name == SAMPLE_DIRECTORY.name:
        return [DatasetLocation(open_storage(SAMPLE_DIRECTORY.parent), name)]
    roots = [os.environ.get("G2T_DATA"), get_home_directory() / "data"]
    storages = [open_data_storage(root) for root in roots if root]
    storage_by_root = {storage.root: storage for storage in storages}
    return [DatasetLocation(storage, name) for storage in storage_by_root.values()]


def open_data_storage(root: str | Path) -> Storage:
    """Open `root` as `open_storage` does, with an error message that refers to data."""
    try:
        return open_storage(root)
    except StorageError:
        raise
    except UserError:
        raise UserError(
            "data must be in a directory or s3://bucket/prefix, without credentials"
        ) from None


def list_files(storage: Storage, prefix: str) -> list[str]:
    """Return the sorted names of the files under `prefix`, relative to it."""
    if isinstance(storage, LocalStorage):
        # Unlike `list_keys`, follow symlinks, which are common for large datasets.
        root = Path(storage.get_uri(prefix))
        return sorted(
            Path(parent, name).relative_to(root).as_posix()
            for parent, _, names in os.walk(root, followlinks=True)
            for name in names
        )
    return [key.removeprefix(f"{prefix}/") for key in storage.list_keys(prefix)]


@contextmanager
def open_local_copy(storage: Storage, prefix: str, names: list[str]) -> Iterator[Path]:
    """Yield a local directory that contains the files `names` under `prefix`.

    Files on S3 are downloaded on every call, so they are never stale. A `UserError` raised in the
    block is rewritten to name the S3 URI instead of the temporary directory.
    """
    if isinstance(storage, LocalStorage):
        yield Path(storage.get_uri(prefix))
        return
    with TemporaryDirectory() as temp_directory:

        def download_file(name: str) -> None:
            key = f"{prefix}/{name}".lstrip("/")
            if not storage.download(key, Path(temp_directory, name)):
                raise UserError(f"{storage.get_uri(key)}: no such file")

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(download_file, names))
        try:
            yield Path(temp_directory)
        except UserError as error:
            uri = storage.get_uri(prefix) if prefix else storage.root
            raise UserError(str(error).replace(temp_directory, uri)) from None
