"""Reads the sheets of an xlsx workbook as a spreadsheet shows them, in bounded memory.

openpyxl locates the sheets. Its streaming mode is not used for their rows, because it omits merged
cells, reads a formula without a stored result as an empty cell, and holds all strings in memory.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from g2t_core.data.readers.grid import Grid
from g2t_core.data.readers.xlsx.sheet import read_sheet
from g2t_core.data.readers.xlsx.workbook import Workbook
from g2t_core.errors import UserError

log = logging.getLogger(__name__)


@contextmanager
def open_sheet(
    path: Path, sheet_name: str | None, is_table: Callable[[Grid], bool], advice: str
) -> Iterator[Grid]:
    """Yield the sheet `sheet_name`, or else the only visible sheet that `is_table` accepts.

    Raises:
        UserError: The workbook is damaged, or several sheets have a table. The message for the
            latter ends with `advice`.
    """
    with closing(Workbook(path)) as workbook:
        yield _select_sheet(workbook, sheet_name, is_table, advice)


def _select_sheet(
    workbook: Workbook, sheet_name: str | None, is_table: Callable[[Grid], bool], advice: str
) -> Grid:
    """Return the sheet that `open_sheet` yields, and report the choice if there is one."""
    for sheet in workbook.sheets:
        if sheet_name and sheet.name.casefold() == sheet_name.casefold():
            return read_sheet(workbook, sheet)
    grids = {
        sheet.name: read_sheet(workbook, sheet) for sheet in workbook.sheets if sheet.is_visible
    }
    if not grids:
        raise UserError(f"{workbook.path}: the workbook has no visible sheet")
    names = [name for name, grid in grids.items() if is_table(grid)] or list(grids)[:1]
    missing = f"no sheet is named {sheet_name!r}; " if sheet_name else ""
    if len(names) > 1:
        raise UserError(
            f"{workbook.path}: {missing}the sheets {', '.join(map(repr, names))} "
            f"each have a table; {advice}"
        )
    if missing or len(workbook.sheets) > 1:
        log.warning("%s: %sreading only the sheet %r", workbook.path, missing, names[0])
    return grids[names[0]]
