"""Converts the rows of a worksheet to text cells."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries
from openpyxl.utils.datetime import from_ISO8601, to_excel

from g2t_core.data.readers.grid import CellGrid, InvalidCell, Row
from g2t_core.data.readers.xlsx.formats import GENERAL, ISO_DATE, format_number
from g2t_core.data.readers.xlsx.workbook import NAMESPACE, Sheet, Workbook, decode_text, get_text
from g2t_core.errors import UserError

_VALUE, _FORMULA, _INLINE_STRING = (NAMESPACE + tag for tag in ("v", "f", "is"))
_MERGED_RANGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""")
_COLUMN = re.compile(rb"<(?:\w+:)?col\s[^>]*>")
_CHUNK_SIZE = 1 << 18
log = logging.getLogger(__name__)


class _MergedRange(NamedTuple):
    """The column indexes and the last row number of merged cells."""

    columns: range
    last_line: int


def read_sheet(workbook: Workbook, sheet: Sheet) -> CellGrid:
    """Return the rows of `sheet`, which are parsed on demand. A row's line is its number."""
    with workbook.report_damage():
        merged_ranges, hidden_columns = _scan_layout(workbook, sheet)
    rows = _fill_merged_cells(workbook, _iter_rows(workbook, sheet), merged_ranges)
    return CellGrid(workbook.path, rows, hidden_columns)


def _scan_layout(workbook: Workbook, sheet: Sheet) -> tuple[dict[int, set[_MergedRange]], set[int]]:
    """Return the merged ranges by their first row number, and the indexes of hidden columns.

    The ranges follow the rows in the file, and a search is much faster than parsing those twice.
    """
    merged_ranges = defaultdict(set)
    hidden_columns: set[int] = set()
    with workbook.archive.open(sheet.part) as file:
        window = b""
        while chunk := file.read(_CHUNK_SIZE):
            window = window[-1024:] + chunk
            for reference in _MERGED_RANGE.findall(window):
                first_column, line, last_column, last_line = range_boundaries(reference.decode())
                merged_ranges[line].add(
                    _MergedRange(range(first_column - 1, last_column), last_line)
                )
            for tag in _COLUMN.findall(window) if b"hidden" in window else ():
                attributes = dict(re.findall(rb"""(\w+)=["'](\w+)""", tag))
                if attributes.get(b"hidden") in (b"1", b"true"):
                    hidden_columns.update(
                        range(int(attributes[b"min"]) - 1, int(attributes[b"max"]))
                    )
    return merged_ranges, hidden_columns


def _iter_rows(workbook: Workbook, sheet: Sheet) -> Iterator[Row]:
    """Yield the rows that the file contains, without their trailing empty cells."""
    line = 0
    with workbook.report_damage():
        for row in workbook.iter_elements(sheet.part, "sheetData", "row"):
            line = int(row.get("r", line + 1))
            cells: list[str] = []
            column = 0
            for cell in row:
                letters = cell.get("r", "").rstrip("0123456789")
                column = column_index_from_string(letters) if letters else column + 1
                try:
                    text = _format_cell(workbook, cell)
                except UserError as error:
                    text = InvalidCell(f"cell {get_column_letter(column)}{line} {error}")
                if text:
                    cells += [""] * (column - len(cells))
                    cells[column - 1] = text
            yield Row(line, cells)


def _format_cell(workbook: Workbook, cell: Element) -> str:
    """Return the text that `cell` shows.

    Raises:
        UserError: It has no usable value. The message continues the cell's coordinate.
    """
    cell_type = cell.get("t", "n")
    value = cell.findtext(_VALUE)
    if cell.find(_FORMULA) is not None:
        # Libraries that cannot calculate store no result, or 0 with a request to recalculate.
        is_missing = value is None or (not value and cell_type != "str")
        if is_missing or (value == "0" and cell_type == "n" and workbook.needs_recalculation):
            raise UserError(
                "has a formula without a stored result; open the file in a spreadsheet, "
                "recalculate and save it"
            )
    if (inline_string := cell.find(_INLINE_STRING)) is not None:
        return get_text(inline_string)
    if not value:
        return ""
    if cell_type == "s":
        return workbook.get_shared_string(int(value))
    if cell_type == "b":
        return "FALSE" if value in ("0", "false") else "TRUE"
    if cell_type == "e":
        raise UserError(f"has the error {value}; correct or clear the cell")
    if cell_type not in ("n", "d"):
        return decode_text(value)
    code = workbook.format_codes[int(cell.get("s", 0))] if workbook.format_codes else GENERAL
    if cell_type == "d":
        return format_number(to_excel(from_ISO8601(value)), ISO_DATE if code == GENERAL else code)
    return format_number(float(value), code, workbook.uses_1904_dates)


def _fill_merged_cells(
    workbook: Workbook, rows: Iterable[Row], merged_ranges: dict[int, set[_MergedRange]]
) -> Iterator[Row]:
    """Yield `rows` with a merged range's value in all its cells, and without merged titles."""
    values: dict[_MergedRange, str] = {}
    title_lines = []
    for row in rows:
        line, cells, _ = row
        values = {merged: value for merged, value in values.items() if line <= merged.last_line}
        new_values = {
            merged: cells[merged.columns.start]
            for merged in merged_ranges.pop(line, ())
            if merged.columns.start < len(cells) and cells[merged.columns.start]
        }
        is_title = any(len(merged.columns) > 1 for merged in new_values)
        if is_title and not values and len(set(cells) - {""}) == 1:
            title_lines.append(line)
            continue
        values |= new_values
        for (columns, _), value in values.items() if cells else ():
            cells += [""] * (columns.stop - len(cells))
            cells[columns.start : columns.stop] = [value] * len(columns)
        yield row
    if title_lines:
        message = "%s: skipping %d title(s) in merged cells, first on line %d"
        log.warning(message, workbook.path, len(title_lines), title_lines[0])
