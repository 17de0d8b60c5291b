"""Reads UTF-8 text files, and adds the path and line number to errors."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from g2t_core.data import limits
from g2t_core.data.records import SURROGATE
from g2t_core.errors import UserError


def make_line_error(path: Path, line_number: int, cause: object) -> UserError:
    """Return a `UserError` that states `cause` after the path and line number."""
    return UserError(f"{path}, line {line_number}: {cause}")


@contextmanager
def add_error_location(path: Path, line_number: int) -> Iterator[None]:
    """Prefix any `UserError` that the block raises with the path and line number."""
    try:
        yield
    except UserError as error:
        raise make_line_error(path, line_number, error) from None


def open_text_file(path: Path) -> TextIO:
    """Open `path` as UTF-8 text, with or without a byte-order mark.

    Invalid bytes become surrogates, so that `check_text` can report their line number.
    """
    return path.open(encoding="utf-8-sig", errors="surrogateescape")


def check_text(path: Path, line_number: int, text: str) -> None:
    """Raise `UserError` if `text`, which starts on `line_number`, has invalid UTF-8 or a NUL."""
    surrogate = None if text.isascii() else SURROGATE.search(text)
    if surrogate or "\0" in text:
        line_number += text.count("\n", 0, surrogate.start() if surrogate else text.index("\0"))
        cause = "bytes that are not UTF-8" if surrogate else "a NUL character"
        raise make_line_error(
            path, line_number, f"the file contains {cause}; save it as UTF-8 text"
        )


def read_numbered_lines(path: Path) -> Generator[tuple[int, str], None, None]:
    """Open `path` and yield its lines as `iter_numbered_lines` does."""
    with open_text_file(path) as file:
        yield from iter_numbered_lines(path, file)


def iter_numbered_lines(path: Path, file: TextIO) -> Iterator[tuple[int, str]]:
    """Yield the number and the text of each line of `file`, including the line ending.

    At most one record's length is held in memory. `path` is used in error messages.

    Raises:
        UserError: A line is too long or is not UTF-8 text.
    """
    lines = iter(partial(file.readline, limits.MAX_RECORD_SIZE + 1), "")
    for line_number, line in enumerate(lines, 1):
        if len(line) > limits.MAX_RECORD_SIZE:
            raise make_line_error(path, line_number, limits.make_size_error())
        check_text(path, line_number, line)
        yield line_number, line
