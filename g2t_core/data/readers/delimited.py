"""Splits delimited text into a header and rows, for tables of graphs and for rating sheets."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

from g2t_core.data import limits
from g2t_core.data.readers.grid import (
    MAX_HEADER_LINE,
    SAMPLE_LINE_COUNT,
    Header,
    Row,
    is_complete,
    parse_names,
)
from g2t_core.data.readers.text_io import make_line_error

SEPARATORS = ",\t;|"

_UNQUOTED_LITERAL = re.compile(r'([^"<].*)(@[a-z]{2}(?:-[A-Z]{2})?|\^\^<[^\s<>]+>)')
"""A tagged or typed literal after a spreadsheet has removed its quotes."""

NumberedLines = Iterator[tuple[int, str]]
csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_SIZE))


class DelimitedGrid:
    """A `Grid` of text lines, whose separator is that of the header."""

    hidden_columns: Collection[int] = ()

    def __init__(self, path: Path, lines: NumberedLines) -> None:
        self.path = path
        self._first_lines = [line for _, line in islice(lines, SAMPLE_LINE_COUNT)]
        self._later_lines = lines

    def iter_headers(self) -> Iterator[Header]:
        return iter(self._headers)

    def list_sample_rows(self, header: Header) -> list[list[str]]:
        rows = []
        with suppress(csv.Error):  # `iter_rows` reports it with its line number.
            for cells in _split_lines(self._list_lines_below(header), header.separator):
                rows.append([cell.strip() for cell in cells])
        return [*filter(any, rows)]

    def iter_rows(self, header: Header, required: Sequence[int]) -> Iterator[Row]:
        first_lines = enumerate(self._list_lines_below(header), _get_last_line(header) + 1)
        lines = chain(first_lines, self._later_lines)
        rows = _parse_quoted(self.path, lines, header, required)
        if header.is_sparql_tsv:
            # The quotes are Turtle's, unless a spreadsheet has quoted every cell.
            is_quoted = '"' in header.source
            rows = map(_restore_literals, rows if is_quoted else map(_split_unquoted, lines))
        return (row for row in rows if any(row.cells))

    @cached_property
    def _headers(self) -> list[Header]:
        """The result of splitting each leading line at each of `SEPARATORS`."""
        return [
            self._parse_header(index, separator)
            for index, line in enumerate(self._first_lines[:MAX_HEADER_LINE])
            if line.strip()
            for separator in SEPARATORS
        ]

    def _parse_header(self, index: int, separator: str) -> Header:
        """Return the line at `index` as a header. A quoted name may continue on later lines."""
        reader = _split_lines(self._first_lines[index:], separator, strict=True)
        try:
            cells = next(reader)
            source = "".join(self._first_lines[index : index + reader.line_num])
        except csv.Error:
            source = self._first_lines[index]
            cells = next(_split_lines([source], separator))
        return Header(index + 1, parse_names(cells), source, separator)

    def _list_lines_below(self, header: Header) -> list[str]:
        """Return the leading lines that follow `header`."""
        return self._first_lines[_get_last_line(header) :]


def _get_last_line(header: Header) -> int:
    """Return the number of the line on which `header` ends."""
    return header.line + header.source.rstrip("\n").count("\n")


def _split_lines(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    """Return a `csv.reader` of `lines`."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _split_unquoted(numbered_line: tuple[int, str]) -> Row:
    """Split a line at its tabs, treating quotes as ordinary characters."""
    line_number, line = numbered_line
    return Row(line_number, [cell.strip() for cell in line.split("\t")], line)


def _restore_literals(row: Row) -> Row:
    """Undo the changes that a spreadsheet makes to the quotes of Turtle literals."""
    cells = []
    for cell in row.cells:
        if cell.startswith('"""'):
            cell = cell[1:-1].replace('""', '"')
        elif literal := _UNQUOTED_LITERAL.fullmatch(cell):
            cell = f'"{literal[1]}"{literal[2]}'
        cells.append(cell)
    return row._replace(cells=cells)


def _parse_quoted(
    path: Path, lines: NumberedLines, header: Header, required: Sequence[int]
) -> Iterator[Row]:
    """Yield rows by the quoting rules of CSV, which TSV files may or may not follow."""
    consumed: list[tuple[int, str]] = []

    def feed_lines() -> Iterator[str]:
        """Yield the text of `lines`, and record each line in `consumed`."""
        for numbered_line in lines:
            consumed.append(numbered_line)
            yield numbered_line[1]

    reader = _split_lines(feed_lines(), header.separator, strict=True)
    while True:
        consumed.clear()
        try:
            cells = next(reader, None)
        except csv.Error as error:
            cause = _describe_csv_error(error)
        else:
            if cells is None:
                return
            line_number, source = consumed[0]
            if len(consumed) > 1:
                source = "".join(line for _, line in consumed)
            if '"' not in source or not _has_stray_quote(cells, source, header, required):
                yield Row(line_number, [cell.strip() for cell in cells], source)
                continue
            cause = (
                f"a quote opens here and closes in the row on line {consumed[-1][0]}; "
                'put double quotes around the value, and write " as "" inside it'
            )
        if header.separator != "\t":
            raise make_line_error(path, consumed[0][0], cause)
        # Most programs write TSV without quoting, so these quotes belong to the values.
        yield from map(_split_unquoted, consumed)


def _has_stray_quote(
    cells: Sequence[str], source: str, header: Header, required: Sequence[int]
) -> bool:
    """Return whether two unrelated quotes in `source` were parsed as one quoted value."""
    separator = header.separator
    column_count = len(header.names)
    first_line, *other_lines = source.rstrip("\n").split("\n")
    if not other_lines:
        return separator == "\t" and len(cells) < column_count == first_line.count("\t") + 1
    enclosed_count = max(cell.count(separator) for cell in cells)
    if len(cells) == column_count and enclosed_count < max(*required, 1):
        return False
    # In prose, unlike between cells, a space follows a comma.
    is_prose_distinct = separator != "\t" and not header.is_padded
    boundary = re.escape(separator) + ("(?! )" if is_prose_distinct else "")
    return max(required) > 0 and all(
        is_complete(re.split(boundary, line), required) for line in (first_line, other_lines[-1])
    )


def _describe_csv_error(error: csv.Error) -> str:
    """Return the cause of a `csv.Error` in terms of the file's content."""
    if "expected after" in str(error):
        return 'text follows a closing quote; inside a quoted value, write " as ""'
    if "limit" in str(error):
        return f"a quote is never closed, or {limits.make_size_error()}"
    return "a quote is never closed"
