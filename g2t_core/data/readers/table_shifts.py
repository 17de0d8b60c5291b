"""Detects a value that an unquoted separator has split, in a row that still fits the header."""

import re

from g2t_core.data.readers.grid import Row
from g2t_core.data.readers.table_columns import TripleColumns
from g2t_core.errors import UserError

_QUOTED_VALUE = re.compile(r'"[^"]*"')
_LEADING_DIGITS = re.compile(r"(?<![\d.])\d{1,3}$")
_THOUSANDS_GROUP = re.compile(r"\d{3}(?!\d)")


def find_split_value(row: Row, columns: TripleColumns) -> str | None:
    """Return two adjacent cells of `row`, joined, if they may be one value.

    Raises:
        UserError: They evidently are one value, because a fragment has moved into the text column.
    """
    cells = row.cells
    separator = columns.header.separator
    last_required = max(columns.required)
    # A split moves the last value to the right, so without an optional value there was none.
    if separator not in (",", ";") or not any(cells[last_required + 1 :]):
        return None
    if columns.texts == [last_required + 1] == [len(cells) - 1] and _is_sentence(cells[-1]):
        return None  # The usual row, which needs no further analysis.
    text_index = next((index for index in columns.texts if index > last_required), None)
    text = cells[text_index] if text_index is not None and text_index < len(cells) else ""
    for index, joined in _list_suspect_boundaries(row, columns, last_required):
        if text_index is None or not text or index > text_index:
            if index > last_required or len(cells) > len(columns.header.names):
                return joined
        elif not _is_sentence(text):
            raise UserError(
                f"{joined!r} seems to be one value, which leaves {text!r} as the text; "
                f"put double quotes around a value that contains {separator!r}"
            )
    return None


def _list_suspect_boundaries(
    row: Row, columns: TripleColumns, last_required: int
) -> list[tuple[int, str]]:
    """Return the index of each cell that seems to continue the previous one, and both joined."""
    cells = row.cells
    separator = columns.header.separator
    raw_cells = _QUOTED_VALUE.sub('"', row.source).split(separator)
    if len(raw_cells) != len(cells):
        return []
    is_uniformly_padded = columns.header.is_padded or all(
        cell.startswith(" ") for cell in raw_cells[1:] if cell.strip()
    )
    boundaries = []
    for index in range(1, len(cells)):
        left, right = raw_cells[index - 1], raw_cells[index]
        is_prose = right[:1] == " " and not is_uniformly_padded and left[-1:] not in '" '
        is_number = (
            index > last_required
            and separator == ","
            and _THOUSANDS_GROUP.match(right)
            and _LEADING_DIGITS.search(left)
        )
        if (is_prose or is_number) and cells[index] and '"' not in right:
            boundaries.append((index, f"{left}{separator}{right}".strip()))
    return boundaries


def _is_sentence(text: str) -> bool:
    """Return whether `text` resembles a sentence, by its word count and final punctuation."""
    word_count = len(text.split(maxsplit=3))
    return word_count > 3 or (word_count > 1 and text[-1] in ".?!") or text[-1] in "。？！"
