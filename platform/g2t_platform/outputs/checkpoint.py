"""The directory beside an output file that holds the finished records of an unfinished run.

Each chunk of records is one file, written atomically. Chunks start at fixed input indexes, so a
resumed run decodes the same batches as an uninterrupted run, and gets the same texts.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from g2t_core.decoding.output_records import OutputRecord
from g2t_core.errors import UserError
from g2t_platform.storage import open_storage

DIRECTORY_SUFFIX = ".g2t-partial"
_LOCK_FILE = "lock"
_FINGERPRINT_KEY = "run/fingerprint.json"
_CHUNK_PREFIX = "run/chunks"
_STAGING_PREFIX = "staging"


class Checkpoint:
    """The stored chunks of one output file, with the fingerprint of the run that made them."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._storage = open_storage(directory)

    @property
    def has_chunks(self) -> bool:
        """Whether any chunk is stored."""
        return bool(self._storage.list_keys(_CHUNK_PREFIX))

    def start_run(self, fingerprint: dict[str, Any], overwrite: bool) -> None:
        """Keep the stored chunks if they have `fingerprint`, or else store it for new chunks.

        Raises:
            UserError: The chunks have another fingerprint, and `overwrite` is false.
        """
        stored_fingerprint = self._read_json(_FINGERPRINT_KEY) or {}
        differences = [
            name
            for name, value in fingerprint.items()
            if name not in stored_fingerprint or stored_fingerprint[name] != value
        ]
        if not differences:
            return
        if self.has_chunks and not overwrite:
            raise UserError(
                f"{self.directory} holds an unfinished run that differs in "
                f"{', '.join(differences)}\n"
                "Repeat that run's command to resume it, or add --overwrite to start again"
            )
        with suppress(FileNotFoundError):
            shutil.rmtree(self.directory / _CHUNK_PREFIX)
        self._storage.write(_FINGERPRINT_KEY, json.dumps(fingerprint).encode())

    def read_chunk(self, index: int) -> list[OutputRecord] | None:
        """Return the records of the chunk `index`, or None if it is missing or damaged."""
        return self._read_json(f"{_CHUNK_PREFIX}/{index}.json")

    def iter_records(self, chunk_count: int) -> Iterator[OutputRecord]:
        """Yield the records of the first `chunk_count` chunks, which must be stored."""
        for index in range(chunk_count):
            records = self.read_chunk(index)
            if records is None:
                raise UserError(f"{self.directory} was changed during the run; run it again")
            yield from records

    def write_chunk(self, index: int, records: list[OutputRecord]) -> None:
        """Store `records` as the chunk `index`."""
        self._storage.write(f"{_CHUNK_PREFIX}/{index}.json", json.dumps(records).encode())

    @contextmanager
    def create_staging_directory(self) -> Iterator[Path]:
        """Yield an empty directory on the output's file system, and delete it on exit."""
        self._storage.delete_directory(_STAGING_PREFIX)  # Left by a killed process.
        (self.directory / _STAGING_PREFIX).mkdir()
        try:
            yield self.directory / _STAGING_PREFIX
        finally:
            self._storage.delete_directory(_STAGING_PREFIX)

    def delete_run(self) -> None:
        """Delete the chunks, the fingerprint and any staged file."""
        for prefix in (_CHUNK_PREFIX, "run", _STAGING_PREFIX):
            self._storage.delete_directory(prefix)

    def _read_json(self, key: str) -> Any:
        """Return the value that is stored at `key`, or None if it is missing or damaged."""
        try:
            return json.loads(self._storage.read(key) or b"null")
        except ValueError:
            return None


@contextmanager
def open_checkpoint(output_path: Path) -> Iterator[Checkpoint]:
    """Lock and yield the checkpoint of `output_path`. On exit, delete it if it has no chunks.

    Raises:
        UserError: Another process has the lock.
    """
    directory = output_path.with_name(output_path.name + DIRECTORY_SUFFIX)
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(directory / _LOCK_FILE, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"another g2t generate is writing {output_path}") from None
    checkpoint = Checkpoint(directory)
    try:
        yield checkpoint
    finally:
        if not checkpoint.has_chunks:
            checkpoint.delete_run()
            with suppress(OSError):  # The next run may already have created its lock file.
                (directory / _LOCK_FILE).unlink()
                directory.rmdir()
        lock.release()
