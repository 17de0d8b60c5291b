"""Computes each system's mean rating, its significance and the inter-rater agreement."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from g2t_core.errors import UserError
from g2t_core.metrics.significance import ItemStatistics, run_paired_bootstrap
from g2t_platform.ratings.answer_key import AnswerKey
from g2t_platform.ratings.sheet_reader import Ratings


@dataclass(frozen=True)
class RatingResult:
    """The result for one criterion. The field names are the keys of the `--json` output."""

    means: dict[str, float]
    """The mean rating of each system."""
    p: dict[str, float]
    """The p-value of the difference between the first system and each other system."""
    alpha: float | None
    """Krippendorff's alpha, or None if it is undefined."""
    graphs: int
    """The number of graphs whose texts were all rated by at least one rater."""


def compute_rating_result(
    key: AnswerKey, sheets: Sequence[Ratings], criterion: str
) -> RatingResult:
    """Return the result for `criterion` from `sheets`, which has one item per rater.

    Raises:
        UserError: No rater has rated all the texts of any graph.
    """
    graph_means = _compute_graph_means(key, sheets, criterion)
    if not graph_means:
        raise UserError(f"no rater has rated the {criterion} of all the texts of any graph")
    means_by_system = dict(zip(key.systems, np.array(graph_means).T, strict=True))
    first, *others = (
        ItemStatistics.from_item_scores(means[None]) for means in means_by_system.values()
    )
    p_values = [run_paired_bootstrap(first, other).p for other in others]
    cells = [(row_id, criterion) for row_id in key.entries]
    ratings_by_text = [[sheet[cell] for sheet in sheets if cell in sheet] for cell in cells]
    return RatingResult(
        means={system: fmean(means) for system, means in means_by_system.items()},
        p=dict(zip(list(key.systems)[1:], p_values, strict=True)),
        alpha=compute_krippendorff_alpha(ratings_by_text),
        graphs=len(graph_means),
    )


def compute_krippendorff_alpha(units: Sequence[Sequence[float]]) -> float | None:
    """Return Krippendorff's alpha on an interval scale. Each unit holds the ratings of one text.

    The result is None if the units with several ratings have fewer than two distinct values.

    >>> compute_krippendorff_alpha([[1, 1], [5, 5], [3]])
    1.0
    """
    pairable_units = [unit for unit in units if len(unit) > 1]
    values = [value for unit in pairable_units for value in unit]
    if len(set(values)) < 2:
        return None
    within_variance = sum(len(unit) * np.var(unit, ddof=1) for unit in pairable_units) / len(values)
    return float(1 - within_variance / np.var(values, ddof=1))


def _compute_graph_means(
    key: AnswerKey, sheets: Sequence[Ratings], criterion: str
) -> list[np.ndarray]:
    """Return, for each graph, every system's mean over the raters who rated all its texts.

    Other raters are excluded, because a strict rater who skipped a text would favour its system.
    """
    row_ids_by_graph: dict[int, dict[str, str]] = defaultdict(dict)
    for row_id, entry in key.entries.items():
        row_ids_by_graph[entry.graph] |= dict.fromkeys(entry.systems, row_id)
    means = []
    for row_id_by_system in row_ids_by_graph.values():
        cells = [(row_id_by_system[system], criterion) for system in key.systems]
        complete_ratings = [
            [sheet[cell] for cell in cells]
            for sheet in sheets
            if all(cell in sheet for cell in cells)
        ]
        if complete_ratings:
            means.append(np.mean(complete_ratings, axis=0))
    return means
