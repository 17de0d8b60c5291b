"""Reads completed rating sheets, as xlsx or in any CSV dialect that a spreadsheet saves."""

import reprlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from g2t_core.data.readers.delimited import DelimitedGrid
from g2t_core.data.readers.grid import (
    Grid,
    Header,
    check_cells,
    find_columns,
    make_header_error,
    parse_names,
    read_rows,
)
from g2t_core.data.readers.table import WORKBOOK_SUFFIXES
from g2t_core.data.readers.text_io import add_error_location, iter_numbered_lines
from g2t_core.errors import UserError
from g2t_platform.ratings.answer_key import CRITERIA, MAX_RATING, MIN_RATING, AnswerKey

Ratings = dict[tuple[str, str], float]
"""One rater's ratings, by row id and criterion."""

_UNSUPPORTED_SUFFIXES = {".xls", ".ods", ".numbers"}
_REQUIRED_NAMES = ("id", *CRITERIA)


class Sheet(NamedTuple):
    """The content of one completed sheet."""

    path: Path
    ratings: Ratings
    graph_cells: dict[str, str]
    """The content of the graph column by row id, in row order, including unrated rows."""


@dataclass(frozen=True)
class _Columns:
    """The header of a sheet, and its column names in lower case."""

    header: Header
    names: list[str]

    @property
    def required(self) -> list[int]:
        """Return the indexes of the columns that a completely rated row fills."""
        return [self.names.index(name) for name in _REQUIRED_NAMES]


def list_sheet_files(paths: Sequence[Path]) -> list[Path]:
    """Return the distinct files that `paths` name or contain.

    Hidden files and the lock files that editors leave in a directory are skipped.
    """
    files: list[Path] = []
    for path in paths:
        files += sorted(path.glob("[!.~]*")) if path.is_dir() else [path]
    return list({file.resolve(): file for file in files}.values())


def read_sheet(path: Path, key: AnswerKey) -> Sheet:
    """Return the ratings and the row order of the sheet at `path`."""
    if path.suffix.lower() in _UNSUPPORTED_SUFFIXES:
        raise UserError(f"{path} cannot be read; replace it with a CSV or xlsx copy")
    sheet = Sheet(path, {}, {})
    try:
        with _open_grid(path) as grid:
            columns = find_columns(grid, _match_columns)
            if not columns:
                raise make_header_error(grid, "ratings", ", ".join(_REQUIRED_NAMES))
            for line_number, cells, _ in read_rows(grid, columns.header, columns.required):
                # Concatenated files repeat their header.
                if [name.lower() for name in parse_names(cells)] != columns.names:
                    with add_error_location(path, line_number):
                        _add_row(sheet, columns, cells, key)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    return sheet


@contextmanager
def _open_grid(path: Path) -> Iterator[Grid]:
    """Yield the rows of a text file, or of the one sheet of a workbook that has ratings."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        from g2t_core.data.readers.xlsx import open_sheet

        with open_sheet(path, None, _has_ratings, "use a separate file for each rater") as grid:
            yield grid
    else:
        # Only ids and digits are read, so a sheet in an old Windows encoding loses nothing.
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            yield DelimitedGrid(path, iter_numbered_lines(path, file))


def _has_ratings(grid: Grid) -> bool:
    """Return whether `grid` has the columns of a rating sheet."""
    return bool(find_columns(grid, _match_columns))


def _match_columns(header: Header) -> _Columns | None:
    """Return the columns of `header`, or None if it lacks a required column."""
    names = [name.lower() for name in header.names]
    if not set(_REQUIRED_NAMES) <= set(names):
        return None
    for name in _REQUIRED_NAMES:
        if names.count(name) > 1:
            raise UserError(f"two columns are named {name}; use a separate file for each rater")
    return _Columns(header, names)


def _add_row(sheet: Sheet, columns: _Columns, cells: list[str], key: AnswerKey) -> None:
    """Validate the row `cells`, and add its ratings to `sheet`."""
    column_count = len(columns.names)
    # Text after the last column is a comment, but a number there is a misaligned rating.
    if any(cell.isdigit() for cell in cells[column_count:]):
        raise UserError(f"the row has {len(cells)} values for {column_count} columns")
    row = dict(zip(columns.names, cells, strict=False))
    check_cells(row.get(name, "") for name in _REQUIRED_NAMES)
    row_id = row.get("id", "").lower()
    if row_id not in key.entries:
        cause = f"the id {reprlib.repr(row_id)} is not in this study's key"
        raise UserError(
            f"{cause if row_id else 'the row has no id'}; remove the row, or restore its id"
        )
    sheet.graph_cells.setdefault(row_id, row.get("graph", ""))
    for criterion in CRITERIA:
        if cell := row.get(criterion):
            value = _parse_rating(cell, criterion)
            if sheet.ratings.setdefault((row_id, criterion), value) != value:
                raise UserError(f"{row_id} is rated twice; use a separate file for each rater")


def _parse_rating(cell: str, criterion: str) -> float:
    """Return the rating in `cell`. Raise `UserError` if it is not a number on the scale.

    >>> [_parse_rating(cell, "grammar") for cell in ("4", "4.00E+00", "3,5")]
    [4.0, 4.0, 3.5]
    """
    with suppress(ValueError):
        if MIN_RATING <= (rating := float(cell.replace(",", "."))) <= MAX_RATING:
            return rating
    raise UserError(
        f"{criterion} must be {MIN_RATING} to {MAX_RATING} or empty, not {reprlib.repr(cell)}"
    )
