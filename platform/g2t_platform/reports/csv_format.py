"""Renders tables as CSV for programs and spreadsheets: one header, unrounded numbers, no notes."""

import csv
import io
import re

from g2t_platform.reports.origin import Origin
from g2t_platform.reports.table import Cell, Number, Table, has_published_value
from g2t_platform.results.seed_scores import SeedScores

# A spreadsheet that expects `;` or a tab as its separator also starts a cell after those.
_FORMULA_START_PATTERN = re.compile(r"""(?:^|(?<=[;\t\r]))(?=[ "]*[=+@-])""", re.MULTILINE)
_NUMBER_PATTERN = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]?\d+)?")


def render_csv(table: Table) -> str:
    """Return `table` as CSV. The context is repeated in every row, so a copied row keeps it."""
    split_rows = [
        {column: _split_cell(row[column]) for column in table.columns if column in row}
        for row in table.rows
    ]
    fields = [
        (column, suffix)
        for column in table.columns
        for suffix in ("", " sd", " mark")
        if not suffix or any(row.get(column, {}).get(suffix, "") != "" for row in split_rows)
    ]
    context = {key: value for key, value in table.context.items() if key not in table.columns}
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(escape_formula(name) for name in (*map("".join, fields), *context))
    for row, split_row in zip(table.rows, split_rows, strict=True):
        values = [split_row.get(column, {}).get(suffix, "") for column, suffix in fields]
        row_context = dict(context)
        if "profile" in context and has_published_value(row):
            row_context["profile"] = ""  # A paper's value was not measured with a g2t profile.
        writer.writerow([*values, *map(escape_formula, row_context.values())])
    return output.getvalue()


def escape_formula(text: str) -> str:
    """Return `text` with an apostrophe before anything that a spreadsheet would run as a formula.

    >>> [escape_formula(text) for text in ("=SUM(A1)", "-0.5", "a-b")]
    ["'=SUM(A1)", '-0.5', 'a-b']
    """
    return text if _NUMBER_PATTERN.fullmatch(text) else _FORMULA_START_PATTERN.sub("'", text)


def _split_cell(cell: Cell) -> dict[str, str | float]:
    """Return the CSV fields of `cell`, by the suffix of their column names."""
    if isinstance(cell, str):
        return {"": escape_formula(cell)}
    if isinstance(cell, Origin):
        return {"": escape_formula(cell.format_with_modules())}
    if isinstance(cell, Number):
        return {"": cell.value}
    mark = cell.mark if isinstance(cell, SeedScores) else ""
    return {"": cell.mean, " sd": "" if cell.sd is None else cell.sd, " mark": mark}
