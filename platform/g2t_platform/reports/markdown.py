"""Renders tables as Markdown with aligned columns, which is also readable in a terminal."""

import re
from collections.abc import Iterable

from tabulate import tabulate

from g2t_platform.reports.table import Cell, Table

# An underscore inside a word, as in most system names, is not markup.
_MARKUP_PATTERN = re.compile(r"[\\`*<\[&~$]|(?<![^\W_])_|_(?![^\W_])")


def render_markdown(tables: Iterable[Table]) -> str:
    """Return `tables` as Markdown, each with its title, context and notes."""
    return "\n\n".join(map(_render_table, tables))


def _render_table(table: Table) -> str:
    """Return one table as a Markdown section."""
    title = f"{table.title} of {table.sweep_name}" if table.sweep_name else table.title
    numeric_columns = table.numeric_columns
    grid = tabulate(
        [[_render_cell(row.get(column, "")) for column in table.columns] for row in table.rows],
        headers=[_render_cell(table.get_heading(column)) for column in table.columns],
        tablefmt="pipe",
        colalign=["right" if column in numeric_columns else "left" for column in table.columns],
        disable_numparse=True,
    )
    notes = filter(None, [table.format_context(), *table.list_notes()])
    note_list = "\n".join(f"- {_escape_markdown(note)}" for note in notes)
    return "\n\n".join(filter(None, [f"## {_escape_markdown(title)}", grid, note_list]))


def _render_cell(cell: Cell) -> str:
    """Return the text of `cell`, escaped so that it stays in its column."""
    return _escape_markdown(str(cell)).replace("|", r"\|")


def _escape_markdown(text: str) -> str:
    r"""Return `text` on one line, with its markup characters escaped.

    >>> print(_escape_markdown("sa_rgcn <b> _x_"))
    sa_rgcn \<b> \_x\_
    """
    return _MARKUP_PATTERN.sub(r"\\\g<0>", " ".join(text.splitlines()))
