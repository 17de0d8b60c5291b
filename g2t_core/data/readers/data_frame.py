"""Reads a pandas DataFrame like a table in a file."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from g2t_core.data.readers.config import ReadConfig
from g2t_core.data.readers.grid import CellGrid, InvalidCell, Row
from g2t_core.data.readers.predicates import filter_examples
from g2t_core.data.readers.table import iter_examples, match_columns
from g2t_core.data.readers.table_columns import TripleColumns
from g2t_core.data.records import build_graph, coerce_string
from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph


def read_data_frame(frame: pd.DataFrame, config: ReadConfig) -> Iterator[Example]:
    """Yield the examples of `frame`, which is a table of any kind, in order."""
    grid = _build_grid(frame)
    examples = iter_examples(grid, match_columns(grid, config), config)
    return filter_examples(grid.path, examples, config)


def read_single_graph(frame: pd.DataFrame, config: ReadConfig) -> Graph:
    """Return the only graph in `frame`. Triples without ids form one, whatever their heads.

    Raises:
        UserError: `frame` has no graph, or several.
    """
    grid = _build_grid(frame)
    columns = match_columns(grid, config)
    examples = filter_examples(grid.path, iter_examples(grid, columns, config), config)
    graphs = [example.graph for example in examples]
    if isinstance(columns, TripleColumns) and columns.graph_id is None:
        return build_graph(triple for graph in graphs for triple in graph.triples)
    if len(graphs) != 1:
        raise UserError(
            f"an item of a list is one graph, but this DataFrame has {len(graphs):,}; "
            "write generate(frame) for one text per graph"
        )
    return graphs[0]


def _build_grid(frame: pd.DataFrame) -> CellGrid:
    """Return `frame` with its named index levels as columns. Line 1 is its first row."""
    levels = [level for level in frame.index.names if level is not None and level not in frame]
    frame = frame.reset_index(levels) if levels else frame
    return CellGrid(Path("DataFrame"), _iter_rows(frame), max_header_line=0)


def _iter_rows(frame: pd.DataFrame) -> Iterator[Row]:
    """Yield the column labels as line 0, and then the rows."""
    yield Row(0, [*map(_format_label, frame.columns)])
    columns = [_iter_cells(column) for _, column in frame.items()]
    for line, cells in enumerate(zip(*columns, strict=True), 1):
        yield Row(line, list(cells))


def _format_label(label: object) -> str:
    """Return a column's name, without the placeholder that pandas gives an unnamed column."""
    parts = map(str, label if isinstance(label, tuple) else [label])
    return " ".join(part for part in parts if not re.fullmatch(r"Unnamed: \d+\w*", part))


def _iter_cells(column: pd.Series) -> Iterator[str]:
    """Yield the values of `column` as text."""
    # pandas converts a column of integers to floats if a value is missing.
    has_integers = column.dtype.kind == "f" and bool((column.dropna() % 1 == 0).all())
    for value in column.array:
        try:
            yield _format_value(value, repr(column.name), has_integers)
        except UserError as error:
            yield InvalidCell(error)


def _format_value(value: object, description: str, has_integers: bool) -> str:
    """Return `value` as a spreadsheet would show it. `description` names it in errors."""
    if pd.isna(value) is True:
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    if isinstance(value, float | np.floating) and np.isfinite(value):
        return np.format_float_positional(
            value, precision=15, fractional=False, trim="-" if has_integers else "0"
        )
    if isinstance(value, datetime) and value.time() == time.min:
        return value.date().isoformat()
    if isinstance(value, date | time | timedelta | pd.Period):
        return str(value)
    return coerce_string(value, description)
