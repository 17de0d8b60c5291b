"""Finds the files that are copies of one rater's sheet.

Each rater's sheet is exported in its own random row order, so the order identifies the sheet.
File names are used only if the order is inconclusive, such as after sorting.
"""

import logging
import math
import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from itertools import groupby, pairwise

from g2t_core.errors import UserError
from g2t_platform.ratings.answer_key import AnswerKey
from g2t_platform.ratings.sheet_reader import Ratings, Sheet

_MIN_PERMUTATION_COUNT = 1_000
"""With fewer possible row orders, two raters may have the same one by chance."""
_MAX_REVISED_FRACTION = 0.25
"""A file in which a larger fraction of the ratings differs is not treated as a revision."""
_MIN_SORTED_FRACTION = 0.9
"""Below 1, because spreadsheets collate punctuation and accents in their own ways."""
_MIN_SORTED_PAIR_COUNT = 4
_RATER_NAME = re.compile(r"rater-\d+")
log = logging.getLogger(__name__)


class _RowOrder(Enum):
    """The result of comparing the row orders of two sheets."""

    SAME = auto()
    DIFFERENT = auto()
    INCONCLUSIVE = auto()


def merge_copies(sheets: Sequence[Sheet], key: AnswerKey) -> list[Ratings]:
    """Return the ratings of each rater, counting the copies of a sheet once.

    Raises:
        UserError: Two files may be from one rater, and their content is inconclusive.
    """
    raters: list[Sheet] = []
    # A partly filled copy is compared with the most complete one.
    for sheet in sorted(sheets, key=lambda sheet: (-len(sheet.ratings), len(sheet.path.name))):
        if not sheet.ratings:
            continue
        original = next((other for other in raters if _is_copy(sheet, other, key)), None)
        if original:
            log.warning("%s is a copy of %s; they count as one rater", sheet.path, original.path)
            original.ratings.update(sheet.ratings)
        else:
            raters.append(sheet._replace(ratings=dict(sheet.ratings)))
    index_by_path = {sheet.path: index for index, sheet in enumerate(sheets)}
    return [sheet.ratings for sheet in sorted(raters, key=lambda sheet: index_by_path[sheet.path])]


def _is_copy(sheet: Sheet, other: Sheet, key: AnswerKey) -> bool:
    """Return whether `sheet` is a copy of `other`. Raise `UserError` if that is ambiguous."""
    order = _compare_row_orders(sheet, other, key)
    if order is _RowOrder.DIFFERENT:
        return False
    shared_cells = sheet.ratings.keys() & other.ratings.keys()
    conflict_count = sum(sheet.ratings[cell] != other.ratings[cell] for cell in shared_cells)
    if order is _RowOrder.SAME and not conflict_count:
        return True
    names = sorted((sheet.path.stem.lower(), other.path.stem.lower()), key=len)
    has_rater_names = names[0] != names[1] and all(map(_RATER_NAME.fullmatch, names))
    has_derived_name = bool(re.search(rf"(?<![^\W_]){re.escape(names[0])}(?![^\W_])", names[1]))
    is_similar = bool(shared_cells) and conflict_count <= _MAX_REVISED_FRACTION * len(shared_cells)
    if order is _RowOrder.SAME:
        if has_rater_names or not (is_similar or has_derived_name):
            log.warning(
                "%s and %s were filled from the same sheet, but differ in %d of %d ratings; "
                "they count as two raters",
                *(other.path, sheet.path, conflict_count, len(shared_cells)),
            )
            return False
    elif has_rater_names or not is_similar or (conflict_count and not has_derived_name):
        return False
    elif has_derived_name and not conflict_count:
        return True
    raise UserError(
        f"{sheet.path} seems to be a copy of {other.path}: {conflict_count} of their "
        f"{len(shared_cells)} shared ratings differ\n"
        "Remove one, or if they are from different raters, "
        "name each rater-N.csv with its own number N"
    )


def _compare_row_orders(sheet: Sheet, other: Sheet, key: AnswerKey) -> _RowOrder:
    """Compare the order of the rows that both sheets have."""
    if _is_reordered(sheet, key) or _is_reordered(other, key):
        return _RowOrder.INCONCLUSIVE
    ids = [row_id for row_id in sheet.graph_cells if row_id in other.graph_cells]
    other_ids = [row_id for row_id in other.graph_cells if row_id in sheet.graph_cells]
    if other_ids not in (ids, ids[::-1]):
        return _RowOrder.DIFFERENT
    text_counts = Counter(key.entries[row_id].graph for row_id in ids).values()
    # The logarithm of the number of row orders that the export could have produced.
    log_order_count = sum(math.lgamma(count + 1) for count in (len(text_counts), *text_counts))
    is_conclusive = log_order_count >= math.log(_MIN_PERMUTATION_COUNT)
    return _RowOrder.SAME if is_conclusive else _RowOrder.INCONCLUSIVE


def _is_reordered(sheet: Sheet, key: AnswerKey) -> bool:
    """Return whether the rows are no longer in the order in which they were exported."""
    entries = [key.entries[row_id] for row_id in sheet.graph_cells]
    graphs = [graph for graph, _ in groupby(entry.graph for entry in entries)]
    if len(graphs) > len(set(graphs)):  # The export keeps the texts of a graph adjacent.
        return True
    id_column = list(sheet.graph_cells)
    graph_column = list(sheet.graph_cells.values())
    text_column = [entry.text for entry in entries]
    return any(map(_is_sorted, (id_column, graph_column, text_column)))


def _is_sorted(values: Sequence[str]) -> bool:
    """Return whether `values` are in ascending or descending order."""
    for sort_keys in (values, [re.sub(r"\W+", "", value).casefold() for value in values]):
        directions = Counter(a < b for a, b in pairwise(sort_keys) if a != b)
        pair_count = directions.total()
        if pair_count >= _MIN_SORTED_PAIR_COUNT and (
            max(directions.values()) >= _MIN_SORTED_FRACTION * pair_count
        ):
            return True
    return False
