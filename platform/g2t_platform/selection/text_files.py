"""Reads the texts that `g2t check` checks, and pairs them with the graphs of another file."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from g2t_core.data.field_names import normalize_name
from g2t_core.data.readers import read_examples
from g2t_core.data.readers.config import ReadConfig
from g2t_core.data.readers.delimited import DelimitedGrid
from g2t_core.data.readers.grid import (
    Grid,
    Header,
    check_cells,
    check_row_width,
    find_columns,
    make_header_error,
)
from g2t_core.data.readers.table import WORKBOOK_SUFFIXES
from g2t_core.data.readers.text_io import add_error_location, make_line_error, read_numbered_lines
from g2t_core.data.readers.xlsx import open_sheet
from g2t_core.errors import UserError
from g2t_core.graph import Example


class _TextColumn(NamedTuple):
    """A table's header, and the position of its `text` column."""

    header: Header
    column_index: int


@contextmanager
def open_text_pairs(
    graph_path: Path, text_path: Path, config: ReadConfig
) -> Iterator[tuple[int, Iterator[tuple[Example, str]]]]:
    """Validate both files, and yield their length and an iterator over each graph and its text.

    The texts wait in a temporary file, so `text_path` may be a pipe and memory stays constant.

    Raises:
        UserError: A file is unreadable or malformed, or their lengths differ.
    """
    graph_count = sum(1 for _ in read_examples(graph_path, config))
    with TemporaryFile("w+") as spool:
        text_count = 0
        for text in read_texts(text_path):
            spool.write(json.dumps(text) + "\n")
            text_count += 1
        if text_count != graph_count:
            raise UserError(
                f"{text_path} has {text_count:,} texts for the {graph_count:,} graphs of "
                f"{graph_path}; each graph needs one text, in order, and an empty line is a text"
            )
        spool.seek(0)
        examples = read_examples(graph_path, config)
        yield graph_count, zip(examples, map(json.loads, spool), strict=True)


def read_texts(path: Path) -> Iterator[str]:
    """Yield the `text` field of each record of a JSON Lines file or a table, or else each line."""
    suffix = path.suffix.lower()
    lines = read_numbered_lines(path)
    try:
        if suffix in (".jsonl", ".ndjson"):
            yield from (_parse_text(path, number, line) for number, line in lines if line.strip())
        elif suffix in (".csv", ".tsv"):
            yield from _read_text_column(DelimitedGrid(path, lines))
        elif suffix in WORKBOOK_SUFFIXES:
            with open_sheet(path, None, _has_text_column, "keep only the one to check") as grid:
                yield from _read_text_column(grid)
        elif suffix == ".json":
            raise UserError(f"{path}: save the texts as .txt, .jsonl, .csv or .xlsx")
        else:
            yield from (line.removesuffix("\n") for _, line in lines)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror or error}") from None


def _parse_text(path: Path, line_number: int, line: str) -> str:
    """Return the text of a line that is a JSON string, or an object with a `text` key."""
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise make_line_error(path, line_number, f"not JSON: {error}") from None
    text = record.get("text") if isinstance(record, dict) else record
    if not isinstance(text, str):
        raise make_line_error(path, line_number, 'expected an object whose "text" is a string')
    return text


def _read_text_column(grid: Grid) -> Iterator[str]:
    """Yield the `text` cell of each row of a table."""
    column = find_columns(grid, _find_text_column)
    if not column:
        raise make_header_error(grid, "texts", "text")
    for row in grid.iter_rows(column.header, [column.column_index]):
        cells = row.cells[column.column_index : column.column_index + 1]
        with add_error_location(grid.path, row.line):
            check_row_width(row.cells, column.header)
            check_cells(cells)
        yield "".join(cells)


def _has_text_column(grid: Grid) -> bool:
    """Return whether `grid` has a column named `text`."""
    return bool(find_columns(grid, _find_text_column))


def _find_text_column(header: Header) -> _TextColumn | None:
    """Return the column named `text`, or None."""
    names = [normalize_name(name) for name in header.names]
    return _TextColumn(header, names.index("text")) if "text" in names else None
