"""Storage in a directory on a local or network file system."""

import io
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from g2t_platform.storage.base import Storage, StorageError, validate_key

_PARTIAL_SUFFIX = ".partial"


class LocalStorage(Storage):
    """Stores each key as a file under `directory`."""

    def __init__(self, directory: Path) -> None:
        self.root = str(directory)

    def read(self, key: str) -> bytes | None:
        with self._access_path(key) as path:
            try:
                return path.read_bytes()
            except FileNotFoundError:
                return None

    def write(self, key: str, data: bytes) -> None:
        with self._access_path(key) as path:
            _write_atomically(io.BytesIO(data), path, os.replace)

    def create(self, key: str, data: bytes) -> bool:
        with self._access_path(key) as path:
            try:
                # Unlike a rename, a hard link fails if the target exists, even on NFS.
                _write_atomically(io.BytesIO(data), path, os.link)
            except FileExistsError:
                if not path.exists():
                    raise
                return False
            return True

    def list_keys(self, prefix: str) -> list[str]:
        with self._access_path(prefix) as path:
            return sorted(
                Path(parent, name).relative_to(self.root).as_posix()
                for parent, _, names in os.walk(path)
                for name in names
                if not name.endswith(_PARTIAL_SUFFIX)
            )

    def list_sizes(self, prefix: str) -> dict[str, int]:
        sizes = {}
        for key in self.list_keys(prefix):
            # A running trial deletes its old checkpoints at any time.
            with self._access_path(key) as path, suppress(FileNotFoundError):
                sizes[key] = path.stat().st_size
        return sizes

    def upload(self, source: Path, key: str) -> None:
        with source.open("rb") as content, self._access_path(key) as path:
            _write_atomically(content, path, os.replace)

    def download(self, key: str, target: Path) -> bool:
        with self._access_path(key) as path:
            try:
                content = path.open("rb")
            except FileNotFoundError:
                return False
            with content:
                _write_atomically(content, target, os.replace)
            return True

    def delete(self, key: str) -> None:
        with self._access_path(key) as path:
            path.unlink(missing_ok=True)

    def delete_directory(self, prefix: str) -> None:
        # Unlike the base method, this also deletes the partial files of killed writers.
        with self._access_path(prefix) as path:
            shutil.rmtree(path, ignore_errors=True)

    @contextmanager
    def _access_path(self, key: str) -> Iterator[Path]:
        """Yield the path of `key`, and convert an `OSError` in the block to a `StorageError`."""
        try:
            yield Path(self.root, validate_key(key))
        except OSError as error:
            raise StorageError(f"storage {self.get_uri(key)}: {error}") from error


def _write_atomically(content: BinaryIO, path: Path, move: Callable[[Path, Path], None]) -> None:
    """Write `content` to a temporary file, then give it the name `path` by calling `move`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path = path.with_name(f".{uuid.uuid4().hex}{_PARTIAL_SUFFIX}")
    try:
        with partial_path.open("wb") as file:
            shutil.copyfileobj(content, file)
            file.flush()
            os.fsync(file.fileno())
        move(partial_path, path)
    finally:
        partial_path.unlink(missing_ok=True)
