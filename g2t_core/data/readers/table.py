"""CSV, TSV and xlsx: a triple, an entity or one of E2E's meaning representations on each row."""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from g2t_core.data.readers.config import ReadConfig
from g2t_core.data.readers.delimited import DelimitedGrid
from g2t_core.data.readers.e2e import E2EColumns, build_e2e_examples, match_e2e_columns
from g2t_core.data.readers.given_columns import describe_option
from g2t_core.data.readers.grid import (
    Grid,
    Header,
    Row,
    check_cells,
    check_repeated_header,
    check_row_width,
    find_columns,
    make_header_error,
    read_rows,
)
from g2t_core.data.readers.table_columns import TripleColumns, is_header_row, match_triple_columns
from g2t_core.data.readers.table_groups import RowGrouper
from g2t_core.data.readers.table_iris import convert_rdf_terms, parse_iri
from g2t_core.data.readers.table_shifts import find_split_value
from g2t_core.data.readers.text_io import add_error_location, make_line_error, read_numbered_lines
from g2t_core.data.readers.wide.columns import WideColumns, match_wide_columns, report_roles
from g2t_core.data.readers.wide.header import find_wide_header
from g2t_core.data.readers.wide.rows import iter_wide_examples
from g2t_core.errors import UserError
from g2t_core.graph import Example

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
Columns = TripleColumns | E2EColumns | WideColumns
_EXPECTED_COLUMNS = "head, relation, tail (or subject, predicate, object; or mr)"
log = logging.getLogger(__name__)


def read_examples(path: Path, config: ReadConfig) -> Iterator[Example]:
    """Yield the examples of a table, in the order of their first rows."""
    with _open_grid(path, config) as grid:
        yield from iter_examples(grid, match_columns(grid, config), config)


def record_columns(path: Path, config: ReadConfig) -> ReadConfig:
    """Return `config` with the columns of the training table at `path` and their roles."""
    with _open_grid(path, config) as grid:
        columns = match_columns(grid, config)
    if isinstance(columns, WideColumns):
        return columns.update_config(config)
    given_names = filter(None, (config.id_column, config.text_column))
    return replace(config, training_columns=tuple(given_names))


def match_columns(grid: Grid, config: ReadConfig) -> Columns:
    """Return the header and the column roles of a triple table, an E2E table or a wide table.

    Raises:
        UserError: The table is none of these, or the roles are ambiguous.
    """
    if columns := find_columns(grid, partial(_match_fixed_columns, grid, config)):
        return columns
    if header := find_wide_header(grid, config):
        with add_error_location(grid.path, header.line):
            wide_columns = match_wide_columns(grid, header, config)
        if wide_columns:
            report_roles(grid.path, wide_columns, config)
            return wide_columns
    error = make_header_error(grid, "graphs", _EXPECTED_COLUMNS, header)
    advice = f"; if each row is one entity, select its name with {describe_option('name')}"
    raise UserError(f"{error}{advice}") if header else error


def iter_examples(grid: Grid, columns: Columns, config: ReadConfig) -> Iterator[Example]:
    """Yield the examples of the rows below the header of `columns`."""
    if isinstance(columns, WideColumns):
        yield from iter_wide_examples(grid, columns, config)
        return
    rows = read_rows(grid, columns.header, columns.required)
    if not columns.header.separator:
        rows = _check_rows(grid.path, rows, {*columns.required, *columns.texts})
    if isinstance(columns, E2EColumns):
        examples = build_e2e_examples(grid.path, columns, rows)
        _warn_of_ignored_columns(grid.path, columns, [columns.mr], columns.mr)
        yield from examples
    else:
        yield from _build_triple_examples(grid.path, columns, rows, config)


@contextmanager
def _open_grid(path: Path, config: ReadConfig) -> Iterator[Grid]:
    """Yield the rows of a text file, or of the selected sheet of a workbook."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        from g2t_core.data.readers.xlsx import open_sheet

        advice = "select one with --sheet or read.sheet"
        with open_sheet(path, config.sheet, _has_table, advice) as grid:
            yield grid
    else:
        with closing(read_numbered_lines(path)) as lines:
            yield DelimitedGrid(path, lines)


def _has_table(grid: Grid) -> bool:
    """Return whether two rows of `grid` have several values, unlike a sheet of notes."""
    return sum(len([*filter(None, header.names)]) > 1 for header in grid.iter_headers()) > 1


def _match_fixed_columns(
    grid: Grid, config: ReadConfig, header: Header
) -> TripleColumns | E2EColumns | None:
    """Return the column roles of a triple table or an E2E table, or None for neither."""
    columns = match_triple_columns(header, config) or match_e2e_columns(header)
    if isinstance(columns, E2EColumns) and header.line > 1:
        # "Mr" may be a person's title in a row of a wide table.
        cells = (cell for row in grid.list_sample_rows(header) for cell in row[columns.mr :][:1])
        return columns if any("[" in cell for cell in cells) else None
    return columns


def _check_rows(path: Path, rows: Iterable[Row], indexes: Collection[int]) -> Iterator[Row]:
    """Yield `rows`, and raise `UserError` for an invalid cell in one of the columns `indexes`."""
    for row in rows:
        with add_error_location(path, row.line):
            check_cells(cell for index, cell in enumerate(row.cells) if index in indexes)
        yield row


def _build_triple_examples(
    path: Path, columns: TripleColumns, rows: Iterable[Row], config: ReadConfig
) -> Sequence[Example]:
    """Group `rows`, which have one triple each, into examples, and warn of suspect cells."""
    header = columns.header
    grouper = RowGrouper(path, columns)
    labels: dict[str, str] = {}
    used_indexes = set(columns.required)
    split_values: list[tuple[int, str]] = []
    for row in rows:
        line_number, cells, _ = row
        try:
            if is_header_row(cells, columns):
                check_repeated_header(cells, header)
                grouper.add_header()
                continue
            check_row_width(cells, header)
            if value := find_split_value(row, columns):
                split_values.append((line_number, value))
            cells += [""] * (len(header.names) - len(cells))
            grouper.add_row(cells, line_number)
        except UserError as error:
            raise make_line_error(path, line_number, error) from None
        for part_index, label_index in columns.labels:
            if cells[label_index] and parse_iri(cells[part_index]):
                labels.setdefault(cells[part_index], cells[label_index])
                used_indexes.add(label_index)
    examples = grouper.build_examples()
    _warn_of_ignored_columns(path, columns, used_indexes, columns.key)
    if split_values:
        log.warning(
            "%s: in %d row(s), two cells may be one value that needs double quotes, "
            "such as on line %d: %r",
            path,
            len(split_values),
            *split_values[0],
        )
    return convert_rdf_terms(path, examples, labels, config.language, header.is_sparql_tsv)


def _warn_of_ignored_columns(
    path: Path, columns: TripleColumns | E2EColumns, used_indexes: Collection[int], key_index: int
) -> None:
    """Log one warning that names the columns that are neither in `used_indexes` nor texts."""
    names = columns.header.names
    ignored = [
        repr(name) if name else f"number {index + 1} (unnamed)"
        for index, name in enumerate(names)
        if index not in used_indexes and index not in columns.texts
    ]
    if ignored:
        log.warning(
            "%s: ignoring the column(s) %s; rows are grouped by %r%s",
            path,
            ", ".join(ignored),
            names[key_index],
            "" if columns.texts else ", and references are read from a column named text",
        )
