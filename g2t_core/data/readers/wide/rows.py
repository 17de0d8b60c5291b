"""Converts each row of a wide table to an example, in bounded memory."""

import logging
import reprlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from statistics import multimode

from g2t_core.data.readers.config import ReadConfig
from g2t_core.data.readers.disk_map import DiskMap
from g2t_core.data.readers.given_columns import describe_option
from g2t_core.data.readers.grid import (
    Grid,
    check_cells,
    check_repeated_header,
    check_row_width,
    make_width_error,
    read_rows,
)
from g2t_core.data.readers.predicates import PredicateFilter
from g2t_core.data.readers.text_io import make_line_error
from g2t_core.data.readers.wide.columns import WideColumns
from g2t_core.data.records import check_graph_size
from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph

_ERROR_VALUES = frozenset(
    ("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!")
)
"""What a spreadsheet writes to a CSV file for a formula that failed."""
_MISSING_VALUES = frozenset(("NaN", "nan", "NaT", "<NA>", "NULL", "null", "\\N", "N/A", "n/a"))
"""What programs and people write for no value. `NA` and `None` are often real values."""
log = logging.getLogger(__name__)


def iter_wide_examples(grid: Grid, columns: WideColumns, config: ReadConfig) -> Iterator[Example]:
    """Yield one example for each row, with a triple for each non-empty attribute cell.

    Raises:
        UserError: A row lacks its id or name, repeats an id, or has an invalid cell.
    """
    parser = _RowParser(grid, columns, config)
    repeated_name_count = bare_row_count = 0
    with closing(DiskMap()) as lines_by_key:
        for line, cells, _ in read_rows(grid, columns.header, parser.required):
            try:
                example = parser.parse_row(cells)
            except UserError as error:
                raise make_line_error(grid.path, line, error) from None
            if not example:
                continue
            first_line = lines_by_key.setdefault(example.id or cells[columns.name], line)
            if first_line != line and example.id:
                raise make_line_error(
                    grid.path,
                    line,
                    f"the id {example.id!r} was already used on line {first_line}; give each row "
                    f"its own id, or select another column with {describe_option('id')}",
                )
            repeated_name_count += first_line != line
            bare_row_count += not example.graph.triples
            yield example
    for count, problem in (
        (repeated_name_count, "repeat an earlier name, and are read as separate graphs"),
        (bare_row_count, "have a name but no attribute"),
        (parser.placeholder_row_count, "have a cell such as NaN, NULL or n/a, which is skipped"),
    ):
        if count:
            log.warning("%s: %d row(s) %s", grid.path, count, problem)


class _RowParser:
    """Validates the rows of one table, and converts them to examples."""

    def __init__(self, grid: Grid, columns: WideColumns, config: ReadConfig) -> None:
        self.placeholder_row_count = 0
        self._columns = columns
        header = self._header = columns.header
        self._keys = [index for index in (columns.id, columns.name) if index is not None]
        self.required = [*self._keys, *list(columns.relations)[:2]]
        # A filter removes the triples later, so an error in such a column has no effect.
        predicates = PredicateFilter(config)
        selected = [
            index for index, name in columns.relations.items() if predicates.is_selected(name)
        ]
        if columns.relations and not selected:
            predicates.report_result(grid.path, graph_count=0)
        self._selected_indexes = selected
        self._used_indexes = [*self._keys, *columns.texts, *selected]
        self._unnamed_indexes = [index for index, name in enumerate(header.names) if not name]
        self._header_names = {name.casefold() for name in header.names if name}
        row_widths = multimode(map(len, grid.list_sample_rows(header)))
        self._max_width = max(len(header.names), min(row_widths, default=0))

    def parse_row(self, cells: list[str]) -> Example | None:
        """Return the example in `cells`, or None if they repeat the header."""
        columns = self._columns
        if self._is_header_row(cells):
            check_repeated_header(cells, self._header)
            return None
        self._check_width(cells)
        cells += [""] * (len(self._header.names) - len(cells))
        if not _MISSING_VALUES.isdisjoint(cells):
            self.placeholder_row_count += 1
            cells = [
                "" if cell in _MISSING_VALUES and index not in self._keys else cell
                for index, cell in enumerate(cells)
            ]
        self._check_values(cells)
        name = cells[columns.name]
        triples = tuple(
            (name, relation, cells[index])
            for index, relation in columns.relations.items()
            if cells[index]
        )
        # Every row gives a graph, so that the texts stay aligned with the rows.
        has_facts = any(cells[index] for index in self._selected_indexes)
        graph = Graph(triples) if has_facts else Graph((), (name,))
        check_graph_size(graph)
        texts = tuple(dict.fromkeys(cells[index] for index in columns.texts if cells[index]))
        return Example(graph, texts, None if columns.id is None else cells[columns.id])

    def _is_header_row(self, cells: Sequence[str]) -> bool:
        """Return whether `cells` are column names, as in concatenated files."""
        names = self._header_names.intersection(map(str.casefold, cells))
        return len(names) > 1 and self._header.names[self._columns.name].casefold() in names

    def _check_width(self, cells: Sequence[str]) -> None:
        """Raise `UserError` if `cells` extend beyond the header."""
        check_row_width(cells, self._header)
        # An unquoted separator may have moved an empty cell beyond the last column.
        if self._header.separator and len(cells) > self._max_width:
            raise make_width_error(cells, self._header)

    def _check_values(self, cells: Sequence[str]) -> None:
        """Raise `UserError` for an invalid value, one in no column, or a missing id or name."""
        names = self._header.names
        values = [cells[index] for index in self._used_indexes]
        check_cells(values)
        if errors := _ERROR_VALUES.intersection(values):
            column = names[self._used_indexes[values.index(min(errors))]]
            raise UserError(f"{column!r} has the error {min(errors)}; correct or clear the cell")
        for index in self._keys:
            if not cells[index]:
                raise UserError(f"the row has no {names[index]!r}: {reprlib.repr(cells)}")
        for index in self._unnamed_indexes:
            is_row_number = index == 0 and cells[0].isdigit()  # pandas and R write these.
            if cells[index] and not is_row_number:
                raise UserError(
                    f"column {index + 1} has the value {reprlib.repr(cells[index])}, but no name "
                    f"in the header on line {self._header.line}"
                )
