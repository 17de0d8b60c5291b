"""Reads JSON Lines, and JSON arrays of any length. A record's keys determine its format."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from g2t_core.data import limits
from g2t_core.data.readers.config import ReadConfig
from g2t_core.data.readers.json_records import RecordParser
from g2t_core.data.readers.json_syntax import build_unique_object, skip_whitespace
from g2t_core.data.readers.text_io import (
    add_error_location,
    check_text,
    make_line_error,
    open_text_file,
)
from g2t_core.errors import UserError
from g2t_core.graph import Example

# Numbers keep their source text: 1.50 is not 1.5.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, object_pairs_hook=build_unique_object)
_GEM_WRAPPER = re.compile(r'\{\s*"values"\s*:(?=\s*\[\s*[{\]])')
"""The start of GEM's files, which wrap their array of records in an object."""


def read_examples(path: Path, config: ReadConfig) -> Iterator[Example]:
    """Yield the examples of consecutive records or of an array, whichever suffix `path` has."""
    parser = RecordParser()
    with open_text_file(path) as file:
        for line_number, record in _iter_records(path, _Cursor(path, file)):
            try:
                yield parser.parse_record(record)
            except UserError as error:
                raise make_line_error(path, line_number, error) from None
    parser.warn_of_ignored_keys(path)


def _iter_records(path: Path, cursor: "_Cursor") -> Iterator[tuple[int, object]]:
    """Yield each record with the number of its first line."""
    is_wrapped = cursor.skip_pattern(_GEM_WRAPPER)
    if cursor.skip_character("["):
        while not cursor.skip_character("]"):
            yield cursor.decode_record()
            if not (cursor.skip_character(",") or cursor.peek_character() == "]"):
                raise make_line_error(
                    path, cursor.line_number, "not JSON: expected ',' or ']' after a record"
                )
        if is_wrapped and not cursor.skip_character("}"):
            raise make_line_error(
                path, cursor.line_number, "expected '}' after the array of \"values\""
            )
        if cursor.peek_character():
            raise make_line_error(
                path, cursor.line_number, "not JSON: text follows the closing ']'"
            )
    while cursor.peek_character():
        yield cursor.decode_record()


class _Cursor:
    """A read position in a file, with a buffer that extends at least one record ahead of it."""

    def __init__(self, path: Path, file: TextIO) -> None:
        self._path = path
        self._file = file
        self._buffer = ""
        self._index = 0
        self.line_number = 1

    def peek_character(self) -> str:
        """Skip whitespace and return the next character, or '' at the end of the file."""
        while True:
            self._fill_buffer()
            start = self._index
            self._advance_to(skip_whitespace(self._buffer, start))
            if self._index == start:
                return self._buffer[start : start + 1]

    def skip_character(self, character: str) -> bool:
        """Move past `character` if it comes next, and return whether it did."""
        is_next = self.peek_character() == character
        if is_next:
            self._index += 1
        return is_next

    def skip_pattern(self, pattern: re.Pattern[str]) -> bool:
        """Move past `pattern` if it comes next, and return whether it did."""
        self.peek_character()
        if match := pattern.match(self._buffer, self._index):
            self._advance_to(match.end())
        return bool(match)

    def decode_record(self) -> tuple[int, object]:
        """Return the number of the next record's first line, and the record."""
        self.peek_character()
        start_line = self.line_number
        with add_error_location(self._path, start_line):
            record, end = _decode_value(self._buffer, self._index, start_line)
            limits.check_size(end - self._index)
        self._advance_to(end)
        return start_line, record

    def _advance_to(self, index: int) -> None:
        """Move to `index` in the buffer, and update `line_number`."""
        self.line_number += self._buffer.count("\n", self._index, index)
        self._index = index

    def _fill_buffer(self) -> None:
        """Read more of the file if the rest of the buffer may be shorter than one record."""
        lookahead = limits.MAX_RECORD_SIZE + 16
        if len(self._buffer) - self._index < lookahead and (
            chunk := self._file.read(2 * lookahead)
        ):
            self._buffer = self._buffer[self._index :] + chunk
            self._index = 0
            check_text(self._path, self.line_number, self._buffer)


def _decode_value(text: str, start: int, start_line: int) -> tuple[Any, int]:
    """Return the JSON value at index `start` of `text`, and the index after it."""
    try:
        return _DECODER.raw_decode(text, start)
    except RecursionError:
        raise limits.make_nesting_error() from None
    except json.JSONDecodeError as error:
        limits.check_size((len(text) if "Unterminated" in error.msg else error.pos) - start)
        excerpt = text[error.pos : error.pos + 20].partition("\n")[0]
        location = repr(excerpt) if excerpt else "the end"
        if line_offset := text.count("\n", start, error.pos):
            location += f" on line {start_line + line_offset}"
        raise UserError(f"not JSON: {error.msg.removesuffix(' at')} at {location}") from None
