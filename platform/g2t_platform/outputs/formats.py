"""The formats of an output file, by suffix."""

import csv
import json
import logging
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from g2t_core.decoding.output_records import OutputRecord
from g2t_core.errors import UserError
from g2t_platform.outputs import xlsx
from g2t_platform.outputs.input_snapshot import InputSnapshot
from g2t_platform.outputs.table_rows import COLUMNS, build_row
from g2t_platform.reports.csv_format import escape_formula

_REFORMATTED_ID = re.compile(r"0\d+|\+\d+|\d{12,}|\d+\.\d*0|\d+[eE]\d+|\d{1,4}([-/]\d{1,2}){1,2}")
"""An id that a spreadsheet reads from CSV as a number or a date, and then displays differently."""
log = logging.getLogger(__name__)


class OutputFormat(NamedTuple):
    """How records are written to one kind of file."""

    write_records: Callable[[Path, Iterable[OutputRecord]], None]
    """Creates a file, and may create temporary files beside it."""
    check_inputs: Callable[[InputSnapshot], None] = lambda snapshot: None
    """Reports, before generation starts, the inputs whose records the format cannot hold."""
    check_record: Callable[[OutputRecord], None] = lambda record: None
    """Raises `UserError` if the format cannot hold a record."""


def get_output_format(path: Path) -> OutputFormat:
    """Return the format that the suffix of `path` names, or raise `UserError`."""
    if (suffix := path.suffix.lower()) not in FORMATS:
        raise UserError(f"--output must end in one of {', '.join(FORMATS)}, not {str(path)!r}")
    return FORMATS[suffix]


def write_json_lines(path: Path, records: Iterable[OutputRecord]) -> None:
    """Write one JSON object on each line."""
    with path.open("w", encoding="utf-8", newline="") as file:
        for record in records:
            line = json.dumps(record, ensure_ascii=False)
            # JSON allows these characters in a string, but `str.splitlines` splits at them.
            line = re.sub("[\x85\u2028\u2029]", lambda match: json.dumps(match[0])[1:-1], line)
            file.write(f"{line}\n")


def write_csv(path: Path, records: Iterable[OutputRecord]) -> None:
    """Write a header and one row for each record, in which no cell is a formula."""
    # Excel reads a CSV file as UTF-8 only if it has a byte order mark.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerow(COLUMNS)
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(
            [escape_formula(cell) if isinstance(cell, str) else cell for cell in build_row(record)]
            for record in records
        )


def warn_about_csv_ids(snapshot: InputSnapshot) -> None:
    """Log a warning for the first id that a spreadsheet would not display as it was given."""
    for example in snapshot.iter_examples():
        input_id = example.id or ""
        if _REFORMATTED_ID.fullmatch(input_id):
            message = "CSV has no text type, so a spreadsheet will reformat ids such as %r"
        elif escape_formula(input_id) != input_id:
            message = "ids such as %r get an apostrophe in CSV, so that no spreadsheet runs them"
        else:
            continue
        log.warning(f"{message}; .xlsx and .jsonl keep every id exactly", input_id)
        return


FORMATS = {
    ".csv": OutputFormat(write_csv, warn_about_csv_ids),
    ".jsonl": OutputFormat(write_json_lines),
    ".xlsx": OutputFormat(xlsx.write_workbook, xlsx.check_inputs, xlsx.check_record),
}
