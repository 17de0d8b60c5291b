"""Puts a finished output file in place, without destroying a file of the user's.

g2t keeps a receipt for each file that it writes, under the file's path and content. A file with
a receipt is therefore an earlier output that nobody has edited, which g2t may replace.
"""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

from g2t_core.errors import UserError
from g2t_platform.outputs.formats import get_output_format
from g2t_platform.storage import Storage, StorageError, open_storage
from g2t_platform.utils.paths import get_home_directory


class OutputFile:
    """The target of `--output`."""

    def __init__(self, path: Path, overwrite: bool) -> None:
        """With `overwrite`, any regular file at `path` may be replaced."""
        self.format = get_output_format(path)
        self.name = str(path)
        self.path = Path(os.path.realpath(path.expanduser()))  # Preserves a symbolic link.
        self.overwrite = overwrite

    def check_not_input(self, input_path: Path) -> None:
        """Raise `UserError` if this is the file `input_path`, under any name."""
        with suppress(OSError):
            if self.path.samefile(input_path):
                raise UserError(f"--output {self.name} is the input file; choose another name")

    def check_replaceable(self) -> None:
        """Raise `UserError` if a file exists that must not be replaced."""
        if not self.path.exists():
            return
        if not self.path.is_file():
            raise UserError(f"--output {self.name} is not a regular file; choose another name")
        if not self.overwrite and self.read_receipt() is None:
            raise UserError(
                f"{self.name} exists, and g2t did not write it or it has changed since; "
                "rename it, choose another name, or add --overwrite"
            )

    def read_receipt(self) -> str | None:
        """Return the id of the run that wrote the file as it is now, or None."""
        with suppress(FileNotFoundError, StorageError):
            receipt = _open_receipts().read(self._compute_receipt_key(self.path))
            return None if receipt is None else receipt.decode()
        return None

    def replace_with(self, finished_path: Path, run_id: str) -> None:
        """Atomically rename `finished_path`, which the run `run_id` wrote, to this file.

        Raises:
            UserError: A file that must not be replaced has appeared since the run started.
        """
        with finished_path.open("rb+") as file:
            os.fsync(file.fileno())
        # Without a receipt, as on a read-only G2T_HOME, the next run needs --overwrite.
        with suppress(StorageError):
            _open_receipts().write(self._compute_receipt_key(finished_path), run_id.encode())
        self.check_replaceable()
        if self.path.exists():
            shutil.copymode(self.path, finished_path)
        finished_path.replace(self.path)

    def _compute_receipt_key(self, content_path: Path) -> str:
        """Return the key of the receipt for this file with the content of `content_path`."""
        return hashlib.sha256(bytes(self.path) + hash_file(content_path).encode()).hexdigest()


def hash_file(path: Path) -> str:
    """Return the SHA-256 of the content of `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _open_receipts() -> Storage:
    """Return the local storage of receipts."""
    return open_storage(get_home_directory() / "receipts")
