"""Formats the plain-text tables that commands print."""

from collections.abc import Sequence
from typing import Literal


def format_table(
    rows: Sequence[Sequence[str]], alignment: Literal["left", "right"] = "right"
) -> str:
    """Return `rows`, of which the first is the header, as aligned columns.

    The first column holds labels and is left-aligned; `alignment` applies to the others.

    >>> print(format_table([["", "A"], ["bleu", "9.50"], ["chrf++", "41.00"]]))
                A
    bleu     9.50
    chrf++  41.00
    """
    from tabulate import tabulate

    return tabulate(
        rows, tablefmt="plain", stralign=alignment, colalign=["left"], disable_numparse=True
    )


def format_p_value(p_value: float | None) -> str:
    """Return `p_value` with four decimal places, or "-" if it is None.

    >>> format_p_value(0.04321), format_p_value(1e-9)
    ('0.0432', '<0.0001')
    """
    if p_value is None:
        return "-"
    return "<0.0001" if p_value < 1e-4 else f"{p_value:.4f}"
