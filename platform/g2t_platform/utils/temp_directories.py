"""Temporary directories that are cleaned up even if their process is killed, as Ray workers are."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir

from filelock import FileLock

_PREFIX = "g2t-scratch-"


@contextmanager
def create_temp_directory() -> Iterator[Path]:
    """Yield a new temporary directory, and delete it on exit.

    A file lock marks it as in use. The lock is released if the process dies, so that a later call
    can delete the directory.
    """
    delete_abandoned_directories()
    directory = Path(gettempdir(), _PREFIX + secrets.token_hex(8))
    with _create_lock(directory):
        try:
            directory.mkdir(mode=0o700)
            yield directory
        finally:
            _delete_directory(directory)


def delete_abandoned_directories() -> None:
    """Delete the temporary directories whose processes have died."""
    for directory in Path(gettempdir()).glob(f"{_PREFIX}*/"):
        # Acquiring the lock fails if the directory is in use or belongs to another user.
        with suppress(OSError), _create_lock(directory):
            _delete_directory(directory)


def _create_lock(directory: Path) -> FileLock:
    """Return the non-blocking lock that marks `directory` as in use."""
    return FileLock(directory.with_suffix(".lock"), timeout=0)


def _delete_directory(directory: Path) -> None:
    """Delete `directory` and its lock file."""
    shutil.rmtree(directory, ignore_errors=True)
    directory.with_suffix(".lock").unlink(missing_ok=True)
