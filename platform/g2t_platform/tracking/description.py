"""Formats a sweep's tables as the description of its MLflow run."""

import re
from collections.abc import Sequence
from dataclasses import replace

from g2t_platform.reports.markdown import render_markdown
from g2t_platform.reports.table import Table
from g2t_platform.tracking.expected_run import MAX_TAG_LENGTH

_REPORT_HINT = (
    "All tables and metrics, the signatures, significance tests, plots and examples are in "
    "report.html, under Artifacts."
)
# Wider content pushes MLflow's side panel out of a window of 1,440 pixels. In characters.
_MAX_WORD_LENGTH = 60
_MAX_TABLE_WIDTH = 94
# MLflow's table cells have no padding. These are no-break spaces.
_CELL_PADDING = "\u00a0" * 3
_MIN_SCORE_COLUMNS = 2


def format_description(tables: Sequence[Table]) -> str:
    """Return the results and then the searches as Markdown, without the tables that do not fit."""
    description = _REPORT_HINT
    sections = []
    for table in sorted(tables, key=lambda table: table.name != "results"):
        sections.append(_format_table(table))
        extended = "\n\n".join([*sections, _REPORT_HINT])
        if len(extended) > MAX_TAG_LENGTH:
            break
        description = extended
    return description


def _format_table(table: Table) -> str:
    """Return `table` as compact Markdown, because MLflow shows only its first lines by default."""
    notes = [note for note in table.notes if not note.startswith("Signature:")]
    notes = [re.sub(rf"(\S{{{_MAX_WORD_LENGTH}}})(?=\S)", "\\1\u200b", note) for note in notes]
    table = replace(table, columns=_select_columns(table), notes=notes, sweep_name="")
    heading, *lines = render_markdown([table]).splitlines()
    return "\n".join([f"**{heading.lstrip('# ')}**", *map(_pad_cells, lines)])


def _select_columns(table: Table) -> list[str]:
    """Return the columns of `table`, without the last numeric ones if it would be too wide."""
    widths = {
        column: max(
            len(table.get_heading(column)), *(len(str(row.get(column, ""))) for row in table.rows)
        )
        + len(_CELL_PADDING)
        for column in table.columns
    }
    numeric_columns = list(filter(table.numeric_columns.__contains__, table.columns))
    while sum(widths.values()) > _MAX_TABLE_WIDTH and len(numeric_columns) > _MIN_SCORE_COLUMNS:
        del widths[numeric_columns.pop()]
    return list(widths)


def _pad_cells(line: str) -> str:
    """Return `line` with padding between its cells, if it is a row of a Markdown table."""
    if not line.startswith("| "):
        return line
    cells = [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
    # The entity keeps the Markdown parser from stripping the padding.
    return "|" + "".join(f"{cell}{_CELL_PADDING[1:]}&nbsp;|" for cell in cells)
