"""The interface that every storage backend implements."""

from abc import ABC, abstractmethod
from pathlib import Path, PurePosixPath

from g2t_core.errors import UserError


class StorageError(UserError):
    """Storage is unreachable or full, or denies access. The condition may be transient."""


class Storage(ABC):
    """Stores files under keys such as `trials/x/result.json`. Every write is atomic."""

    root: str
    """The argument with which `open_storage` reopens this storage, in any process."""

    def get_uri(self, key: str) -> str:
        """Return the path or `s3://` URI of `key`."""
        return f"{self.root}/{validate_key(key)}"

    @abstractmethod
    def read(self, key: str) -> bytes | None:
        """Return the content of the file at `key`, or None if it does not exist."""

    @abstractmethod
    def write(self, key: str, data: bytes) -> None:
        """Create or replace the file at `key`."""

    @abstractmethod
    def create(self, key: str, data: bytes) -> bool:
        """Write the file at `key` unless it exists, and return whether it was written.

        Exactly one of several concurrent writers gets True.
        """

    @abstractmethod
    def list_keys(self, prefix: str) -> list[str]:
        """Return the sorted keys of all files under the directory `prefix`, at any depth."""

    @abstractmethod
    def list_sizes(self, prefix: str) -> dict[str, int]:
        """Return the size in bytes of each file that `list_keys` returns, without reading it."""

    @abstractmethod
    def upload(self, source: Path, key: str) -> None:
        """Copy the local file `source`, of any size, to `key`."""

    @abstractmethod
    def download(self, key: str, target: Path) -> bool:
        """Copy `key` to the local file `target` atomically. Return False if it does not exist."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """Delete the file at `key` if it exists."""

    def upload_directory(self, source: Path, prefix: str) -> None:
        """Copy every file under the local directory `source` to `prefix`."""
        for path in sorted(source.rglob("*")):
            if path.is_file():
                self.upload(path, f"{prefix}/{path.relative_to(source).as_posix()}")

    def download_directory(self, prefix: str, target: Path) -> None:
        """Copy every file under `prefix` to the local directory `target`."""
        for key in self.list_keys(prefix):
            if not self.download(key, target / PurePosixPath(key).relative_to(prefix)):
                raise StorageError(f"{self.get_uri(key)} was deleted while it was being read")

    def delete_directory(self, prefix: str) -> None:
        """Delete every file under `prefix`."""
        for key in self.list_keys(prefix):
            self.delete(key)


def validate_key(key: str) -> str:
    """Return `key` unchanged. Raise `UserError` if it could point outside the storage root.

    Keys are validated because they can contain user input.
    """
    if any(part in ("", ".", "..") for part in key.split("/")):
        raise UserError(f"{key!r} is not a valid name in storage")
    return key
