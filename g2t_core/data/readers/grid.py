"""A table's header and rows, whether they come from delimited text, a sheet or a DataFrame."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from g2t_core.data.field_names import normalize_name
from g2t_core.data.readers.text_io import add_error_location, make_line_error
from g2t_core.errors import UserError

MAX_HEADER_LINE = 50
"""The last line on which the header may be; a title or notes may precede it."""
SAMPLE_LINE_COUNT = 250
"""The number of leading lines from which the header and the roles of columns are inferred."""

ColumnsT = TypeVar("ColumnsT")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Header:
    """A table's header row, and the dialect that it implies."""

    line: int
    names: list[str]
    """The column names as written, without trailing empty ones."""
    source: str
    """The row as written."""
    separator: str = ""
    """Empty unless the table is delimited text."""

    @property
    def is_padded(self) -> bool:
        """Return whether a space follows the separators."""
        return f"{self.separator} " in self.source

    @property
    def is_sparql_tsv(self) -> bool:
        """Return whether the names are SPARQL variables, so that cells are in Turtle syntax."""
        return self.separator == "\t" and all(name.startswith("?") for name in self.names)


class Row(NamedTuple):
    """One table row, with the number of its first line."""

    line: int
    cells: list[str]
    source: str = ""
    """A row of delimited text as written, with its quotes and spaces."""


class InvalidCell(str):
    """A cell without a usable value, which is an error only if it is read. The text is why."""


class Grid(Protocol):
    """The rows of a table whose header is not yet known."""

    path: Path
    hidden_columns: Collection[int]

    def iter_headers(self) -> Iterator[Header]:
        """Yield each reading of each non-empty line up to `MAX_HEADER_LINE` as a header."""

    def list_sample_rows(self, header: Header) -> list[list[str]]:
        """Return the cells of the non-empty rows from `header` to `SAMPLE_LINE_COUNT`."""

    def iter_rows(self, header: Header, required: Sequence[int]) -> Iterator[Row]:
        """Yield the non-empty rows below `header`, once. Complete rows fill `required` columns."""


class CellGrid:
    """A `Grid` of rows that are already split into cells."""

    def __init__(
        self,
        path: Path,
        rows: Iterable[Row],
        hidden_columns: Collection[int] = (),
        max_header_line: int = MAX_HEADER_LINE,
    ) -> None:
        self.path = path
        self.hidden_columns = hidden_columns
        self._max_header_line = max_header_line
        self._later_rows = (row for row in rows if any(row.cells))
        self._first_rows = list(islice(self._later_rows, SAMPLE_LINE_COUNT))

    def iter_headers(self) -> Iterator[Header]:
        for line, cells, _ in self._first_rows:
            if line <= self._max_header_line:
                yield Header(line, parse_names(cells), ", ".join(filter(None, cells)))

    def list_sample_rows(self, header: Header) -> list[list[str]]:
        return [row.cells for row in self._first_rows if row.line > header.line]

    def iter_rows(self, header: Header, required: Sequence[int]) -> Iterator[Row]:
        for row in chain(self._first_rows, self._later_rows):
            if row.line == header.line:
                with add_error_location(self.path, row.line):
                    check_cells(row.cells)
            elif row.line > header.line:
                yield row


def find_columns(grid: Grid, match_columns: Callable[[Header], ColumnsT | None]) -> ColumnsT | None:
    """Return the result of `match_columns` for the first header that it accepts, if any."""
    for header in grid.iter_headers():
        with add_error_location(grid.path, header.line):
            if columns := match_columns(header):
                return columns
    return None


def make_header_error(
    grid: Grid, content: str, expected_columns: str, header: Header | None = None
) -> UserError:
    """Return the error for a table of `content` that has no header with `expected_columns`.

    The message quotes `header`, or else the first line.
    """
    header = header or next(grid.iter_headers(), None)
    if not header:
        return UserError(f"{grid.path}: the file contains no {content}")
    first_line = header.source.strip()[:60]
    cause = f"expected a header with the columns {expected_columns}, not {first_line!r}"
    return make_line_error(grid.path, header.line, cause)


def read_rows(grid: Grid, header: Header, required: Sequence[int]) -> Iterator[Row]:
    """Return the rows below `header`, and warn of lines above it that are shaped like rows."""
    row_count = sum(
        other.line < header.line
        and other.separator == header.separator
        and is_complete(other.names, required)
        for other in grid.iter_headers()
    )
    if row_count:
        log.warning(
            "%s: ignoring %d row(s) above the header on line %d", grid.path, row_count, header.line
        )
    return grid.iter_rows(header, required)


def parse_names(cells: Sequence[str]) -> list[str]:
    """Return the column names in a header row, without trailing empty ones."""
    # In concatenated files, each header may start with a byte-order mark.
    names = [" ".join(cell.lstrip("\ufeff").strip().strip('"').split()) for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def is_complete(cells: Sequence[str], required: Sequence[int]) -> bool:
    """Return whether `cells` has a value at every index in `required`."""
    return len(cells) > max(required) and all(cells[index].strip() for index in required)


def check_cells(cells: Iterable[str]) -> None:
    """Raise `UserError` if one of `cells` is an `InvalidCell`."""
    for cell in cells:
        if isinstance(cell, InvalidCell):
            raise UserError(str(cell))


def check_row_width(cells: Sequence[str], header: Header) -> None:
    """Raise `UserError` if `cells` has a value beyond the last column of `header`."""
    if any(cells[len(header.names) :]):
        raise make_width_error(cells, header)


def make_width_error(cells: Sequence[str], header: Header) -> UserError:
    """Return the error for the row `cells`, which is wider than `header`."""
    advice = "name each column in the header, or remove its values"
    if header.separator:
        advice = f"put double quotes around a value that contains {header.separator!r}"
    return UserError(f"the row has {len(cells)} values for {len(header.names)} columns; {advice}")


def check_repeated_header(cells: Sequence[str], header: Header) -> None:
    """Raise `UserError` if the header row `cells` has other column names than `header`."""
    names = parse_names(cells)
    if [*map(normalize_name, names)] != [*map(normalize_name, header.names)]:
        raise UserError(
            f"this header ({', '.join(names)}) differs from the one on line {header.line}; "
            "give both the same columns, or save each table as its own file"
        )
