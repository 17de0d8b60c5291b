"""Renders tables as LaTeX for a paper. pdflatex needs only booktabs and graphicx for them."""

import re
import unicodedata
from collections.abc import Iterable

from anyascii import anyascii

from g2t_platform.reports.display_names import apply_display_names
from g2t_platform.reports.table import Cell, Table, has_published_value
from g2t_platform.results.seed_scores import SeedScores

ROWS_PER_FLOAT = 36
MAX_CELL_LENGTH = 200
"""Longer text is truncated, because TeX cannot measure a box wider than 5.7 metres."""
_BOLD_NOTE = "Bold marks the {} mean in a column, not a significant difference."
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx}
\makeatletter\setlength{\@fptop}{0pt}\makeatother
"""
_ESCAPES = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    # At the start of a row, these two would be read as options of the preceding `\\`.
    **{char: f"{{{char}}}" for char in "[*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}\allowbreak{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "\0": "{}",  # Separates two hyphens, which would otherwise join into a dash.
    "–": "--",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "↓": r"$\downarrow$",
    "λ": r"$\lambda$",
}


def render_latex_document(tables: Iterable[Table]) -> str:
    """Return a complete LaTeX document with one float on each page."""
    body = "\n".join(map(render_latex_table, tables))
    # Without `\clearpage`, the number of unplaced floats would exceed LaTeX's limit.
    body = body.replace("\\end{table*}\n", "\\end{table*}\n\\clearpage\n")
    return f"{_PREAMBLE}\\begin{{document}}\n\n{body}\n\\end{{document}}\n"


def render_latex_table(table: Table) -> str:
    r"""Return `table` for `\input`, with display names and its best scores in bold.

    A float cannot span pages, so a long table becomes several floats.
    """
    best_means = _find_best_means(table)
    starts = range(0, len(table.rows), ROWS_PER_FLOAT)
    floats = (_render_float(table, start, best_means) for start in starts)
    return "% Needs \\usepackage{booktabs,graphicx}\n" + "".join(floats)


def escape_latex(text: str) -> str:
    r"""Return LaTeX that prints `text` on one line.

    Letters that the standard fonts lack would stop pdflatex, so they are transliterated.

    >>> print(escape_latex("50% & _x --y Łódź"))
    50\% \& \_x -{}-y Lódz
    """
    text = "".join(char if _is_supported(char) else anyascii(char) for char in text)
    text = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    return "".join(_ESCAPES.get(char, char) for char in re.sub("(?<=-)(?=-)", "\0", text))


def _find_best_means(table: Table) -> dict[str, str]:
    """Return the best mean, as printed, of each score column whose means differ.

    A table with published values has none, because its rows differ in backbone and training.
    """
    if any(map(has_published_value, table.rows)):
        return {}
    best_means = {}
    for column in table.score_columns:
        cells = [row.get(column) for row in table.rows]
        means = {_format_mean(cell) for cell in cells if isinstance(cell, SeedScores)}
        if len(means) > 1:
            select_best = min if column in table.minimized_columns else max
            best_means[column] = select_best(means, key=float)
    return best_means


def _format_mean(scores: SeedScores) -> str:
    """Return the mean of `scores` as a cell prints it."""
    return str(SeedScores([scores.mean]))


def _render_float(table: Table, start: int, best_means: dict[str, str]) -> str:
    """Return the float with the rows from index `start`. The last float has the notes."""
    end = start + ROWS_PER_FLOAT
    numeric_columns = table.numeric_columns
    alignment = "".join("r" if column in numeric_columns else "l" for column in table.columns)
    title = f"{table.title} (continued)" if start else table.title
    caption = _render_text(f"{title}. {table.format_context()}", table)
    notes = table.list_notes()
    if best_means:
        notes.append(_BOLD_NOTE.format("best" if table.minimized_columns else "highest"))
    sentences = " ".join(f"{note.removesuffix('.')}." for note in notes)
    footer = _render_text(sentences, table) if end >= len(table.rows) else ""
    headings = [_render_cell(table.get_heading(column), table) for column in table.columns]
    rows = [
        [_render_cell(row.get(key, ""), table, best_means.get(key)) for key in table.columns]
        for row in table.rows[start:end]
    ]
    lines = [
        r"\begin{table*}[t]",
        r"\centering",
        rf"\caption{{{caption}}}",
        *([] if start else [rf"\label{{tab:{table.name.replace('_', '-')}}}"]),
        r"\medskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _join_cells(headings),
        r"\midrule",
        *map(_join_cells, rows),
        r"\bottomrule",
        r"\end{tabular}}",
        *([rf"\par\smallskip{{\footnotesize\raggedright {footer}\par}}"] if footer else []),
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _join_cells(cells: list[str]) -> str:
    """Return one row of a `tabular`."""
    return " & ".join(cells) + r" \\"


def _render_text(text: str, table: Table) -> str:
    """Return `text` with display names, escaped."""
    return escape_latex(apply_display_names(text, table.path_names))


def _render_cell(cell: Cell, table: Table, best_mean: str | None = None) -> str:
    """Return `cell` as LaTeX, with its mean in bold if that equals `best_mean`."""
    if isinstance(cell, str):
        text = apply_display_names(cell, table.path_names)
        return escape_latex(f"{text[:MAX_CELL_LENGTH]}..." if len(text) > MAX_CELL_LENGTH else text)
    latex = _render_number(str(cell))
    if best_mean and isinstance(cell, SeedScores) and _format_mean(cell) == best_mean:
        mean = _render_number(best_mean)
        return latex.replace(mean, rf"\textbf{{{mean}}}", 1)
    return latex


def _render_number(text: str) -> str:
    """Return `text` escaped, with a leading hyphen as a minus sign."""
    return re.sub("^-", "$-$", escape_latex(text))


def _is_supported(char: str) -> bool:
    """Return whether `char` has an escape, or pdflatex's standard fonts can print it."""
    return char in _ESCAPES or (char <= "ÿ" and unicodedata.normalize("NFD", char)[0].isascii())
