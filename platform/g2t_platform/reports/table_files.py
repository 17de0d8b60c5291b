"""The files of a single table, which are both stored and embedded in the page."""

from typing import NamedTuple

from g2t_platform.reports.csv_format import render_csv
from g2t_platform.reports.latex import render_latex_table
from g2t_platform.reports.table import Table


class TableFile(NamedTuple):
    """A table in one format."""

    format: str
    name: str
    text: str


def render_table_files(table: Table) -> list[TableFile]:
    """Return the LaTeX and CSV files of `table`."""
    return [
        TableFile("LaTeX", f"{table.name}.tex", render_latex_table(table)),
        TableFile("CSV", f"{table.name}.csv", render_csv(table)),
    ]
