"""Writes output records to an Excel workbook, in constant memory, with every string as text."""

import reprlib
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from g2t_core.decoding.output_records import OutputRecord
from g2t_core.errors import UserError
from g2t_platform.outputs.input_snapshot import InputSnapshot
from g2t_platform.outputs.table_rows import COLUMNS, build_row

MAX_ROWS = 1_048_576
MAX_CELL_LENGTH = 32_767
"""In UTF-16 code units."""

_COLUMN_WIDTHS = (16, 100, 40, 8, 40)
_CREATION_TIME = datetime(2000, 1, 1)
"""A constant, so that equal records give equal files."""
_ADVICE = "write .csv or .jsonl instead"


def check_inputs(snapshot: InputSnapshot) -> None:
    """Raise `UserError` if a sheet cannot hold a row for each input, or a cell its id or values."""
    if snapshot.input_count >= MAX_ROWS:
        raise UserError(
            f"an xlsx sheet holds {MAX_ROWS - 1:,} rows below its header, but there are "
            f"{snapshot.input_count:,} inputs; {_ADVICE}"
        )
    for example in snapshot.iter_examples():
        _check_cell(example.id or "", "id", example.id)
        _check_cell(" ".join(example.graph.names), "values", example.id)


def check_record(record: OutputRecord) -> None:
    """Raise `UserError` if a cell cannot hold the text of `record`."""
    _check_cell(record["text"], "text", record["id"])


def write_workbook(path: Path, records: Iterable[OutputRecord]) -> None:
    """Write one sheet with a header and a row for each record. Raise `OSError` on failure."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    workbook = Workbook(str(path), options)
    workbook.set_properties({"created": _CREATION_TIME})
    sheet = workbook.add_worksheet("Texts")
    sheet.freeze_panes(1, 0)
    for column, width in enumerate(_COLUMN_WIDTHS):
        sheet.set_column(column, column, width)
    sheet.write_row(0, 0, COLUMNS, workbook.add_format({"bold": True}))
    # The format keeps 007 and =A1 as text when the user edits the cell.
    text_format = workbook.add_format({"quote_prefix": True})
    for row, record in enumerate(records, start=1):
        for column, cell in enumerate(build_row(record)):
            if isinstance(cell, int | float):
                sheet.write_number(row, column, cell)
            elif cell:
                _write_text(sheet, row, column, _shorten_cell(cell), text_format)
    try:
        workbook.close()
    except FileCreateError as error:
        raise error.args[0] from None


def _write_text(sheet: Any, row: int, column: int, text: str, text_format: Any) -> None:
    """Write `text` to a cell as a string."""
    if text.startswith("<r>") and text.endswith("</r>"):
        # `write_string` would copy such a text into the sheet as XML.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], text_format)
    else:
        sheet.write_string(row, column, text, text_format)


def _shorten_cell(text: str) -> str:
    """Return `text`, ending in an ellipsis if it is too long. Only a list of findings can be."""
    if _measure_length(text) <= MAX_CELL_LENGTH:
        return text
    return text.encode("utf-16-le")[: 2 * MAX_CELL_LENGTH - 2].decode("utf-16-le", "ignore") + "…"


def _check_cell(text: str, description: str, input_id: str | None) -> None:
    """Raise `UserError` if `text`, which is the `description` of an input, exceeds a cell."""
    if (length := _measure_length(text)) > MAX_CELL_LENGTH:
        raise UserError(
            f"an xlsx cell holds {MAX_CELL_LENGTH:,} characters, but the input "
            f"{reprlib.repr(input_id)} needs {length:,} for its {description}; {_ADVICE}"
        )


def _measure_length(text: str) -> int:
    """Return the length of `text` as Excel counts it, in UTF-16 code units."""
    return len(text.encode("utf-16-le")) // 2
