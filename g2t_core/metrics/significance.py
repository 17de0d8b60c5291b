"""Significance tests for score differences, over the variance from examples and from seeds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from g2t_core.errors import look_up_name
from g2t_core.graph import Example
from g2t_core.metrics.bleu import bleu_from_statistics, bleu_statistics
from g2t_core.metrics.chrf import compute_chrf_statistics, score_chrf_statistics
from g2t_core.metrics.config import MetricsConfig
from g2t_core.metrics.protocols import PROTOCOLS
from g2t_core.metrics.scoring import METRICS

ALPHA = 0.05
RESAMPLE_COUNT = 2000
COMPARABLE_METRICS = ("bleu", "chrf++", "rouge_l", "parent")
"""The metrics that are a function of sums over items, and need no other program."""

_MAX_CHUNK_ELEMENTS = 2_000_000
"""The size limit of the (resamples, items) weight matrix that is in memory at one time."""


@dataclass(frozen=True)
class ItemStatistics:
    """Per-item statistics from which a system's score on any selection of items is computed."""

    rows: np.ndarray
    """(seeds, items, columns)"""
    score: Callable[[np.ndarray], float]
    """Maps the sum of one seed's rows to its score."""

    @staticmethod
    def from_item_scores(values: ArrayLike) -> "ItemStatistics":
        """Return the statistics of a score that is the mean of `values` (seeds, items)."""
        rows = np.stack([values, np.ones_like(values)], axis=-1)
        return ItemStatistics(rows, lambda total: total[0] / total[1])

    def compute_seed_scores(self) -> np.ndarray:
        """Return each seed's score on all items."""
        return np.array([self.score(total) for total in self.rows.sum(axis=1)])


@dataclass(frozen=True)
class Comparison:
    """The result of a significance test between the scores of systems `a` and `b`."""

    a: float
    b: float
    difference: float
    """`a` minus `b`, each the mean over its seeds."""
    interval: tuple[float, float]
    """The 95% confidence interval of `difference`."""
    p: float
    """The two-sided p-value."""
    t_test_p: float | None
    """The p-value from the seeds' scores alone; None unless both systems have several seeds."""


def compute_item_statistics(
    metric: str,
    seed_predictions: Sequence[Sequence[str]],
    examples: Sequence[Example],
    protocol: str,
    config: MetricsConfig | None = None,
) -> ItemStatistics:
    """Return one system's statistics for `metric`, which can be reused in several comparisons.

    Raise `UserError` if `protocol` is unknown, or `metric` is not in `COMPARABLE_METRICS`.
    """
    protocol_rules = look_up_name("protocol", protocol, PROTOCOLS)
    look_up_name("metric to compare", metric, dict.fromkeys(COMPARABLE_METRICS))
    if metric == "bleu":
        counts = [bleu_statistics(texts, examples, protocol) for texts in seed_predictions]
        return build_bleu_statistics(counts, protocol)
    seed_items = (protocol_rules.build_items(texts, examples) for texts in seed_predictions)
    if metric == "chrf++" and not protocol_rules.chrf_by_sentence:
        rows = np.array([compute_chrf_statistics(items) for items in seed_items])
        return ItemStatistics(rows, lambda total: score_chrf_statistics(total.tolist()))
    measure = METRICS[metric].compute
    config = config or MetricsConfig()
    values = [
        [measure([item], protocol_rules, config).values[metric] for item in items]
        for items in seed_items
    ]
    return ItemStatistics.from_item_scores(values)


def build_bleu_statistics(counts: Sequence[np.ndarray], protocol: str) -> ItemStatistics:
    """Return the `ItemStatistics` for BLEU, given each seed's `bleu_statistics` in `counts`."""
    return ItemStatistics(
        np.array(counts), lambda total: bleu_from_statistics(total[None], protocol)
    )


def run_paired_bootstrap(
    a: ItemStatistics, b: ItemStatistics, resample_count: int = RESAMPLE_COUNT
) -> Comparison:
    """Test whether the scores of `a` and `b` differ, with a paired bootstrap over the items.

    The variance between seeds is added to the bootstrap's. Resampling the seeds too would treat a
    few seeds as the whole population, and give far too many false positives. Student's t accounts
    for the uncertainty of a variance that is estimated from so few.

    >>> from g2t_core.graph import Graph
    >>> texts = [f"Ship {number} is in port." for number in range(30)]
    >>> examples = [Example(Graph(()), (text,)) for text in texts]
    >>> exact = compute_item_statistics("bleu", [texts], examples, "sacrebleu")
    >>> constant = compute_item_statistics("bleu", [[texts[0]] * 30], examples, "sacrebleu")
    >>> comparison = run_paired_bootstrap(exact, constant)
    >>> round(comparison.difference), comparison.p < 0.001
    (45, True)
    """
    a_scores, b_scores = a.compute_seed_scores(), b.compute_seed_scores()
    difference = float(a_scores.mean() - b_scores.mean())
    item_count = a.rows.shape[1]
    # Only items on which the systems differ are evidence for either of them.
    is_different = ~np.isclose(a.rows.mean(axis=0), b.rows.mean(axis=0))
    differing_count = int(is_different.any(axis=1).sum())
    differences = _resample_differences(a, b, resample_count)
    item_variance = differences.var(ddof=1) * item_count / max(item_count - 1, 1)
    seed_components = _estimate_seed_variances(a_scores, b_scores)
    # Each component is a variance and its degrees of freedom.
    components = [(item_variance, max(differing_count - 1, 1)), *seed_components]
    variance = sum(component for component, _ in components)
    if item_count == 1:
        margin = np.inf
        p = 1.0
    elif variance < 1e-18:
        margin = 0.0
        p = float(abs(difference) < 1e-9)
    else:
        # The Welch-Satterthwaite approximation.
        degrees_of_freedom = variance**2 / sum(
            component**2 / degrees for component, degrees in components
        )
        if len(seed_components) == 1:
            # One system's seeds estimate the variance of both, and may be close by chance.
            degrees_of_freedom = min(degrees_of_freedom, seed_components[0][1])
        margin = stats.t.isf(ALPHA / 2, degrees_of_freedom) * variance**0.5
        p = 2 * stats.t.sf(abs(difference) / variance**0.5, degrees_of_freedom)
    # The lower bound is the sign test's p-value if all differing items favour one system.
    p = min(1.0, max(float(p), 2.0 ** (1 - differing_count)))
    interval = max(difference - float(margin), -100.0), min(difference + float(margin), 100.0)
    t_test_p = run_t_test(a_scores.tolist(), b_scores.tolist())
    a_mean, b_mean = float(a_scores.mean()), float(b_scores.mean())
    return Comparison(a_mean, b_mean, difference, interval, p, t_test_p)


def run_t_test(a: Sequence[float], b: Sequence[float]) -> float | None:
    """Return the two-sided p-value of Welch's t-test on two systems' scores by seed.

    Return None if a system has fewer than two seeds, or if neither system's scores vary.

    >>> round(run_t_test([48.1, 48.4, 48.2, 48.5], [47.9, 48.0, 48.2, 47.7]), 3)
    0.045
    """
    if min(len(a), len(b)) < 2 or np.ptp(a) == np.ptp(b) == 0:
        return None
    summaries = [(np.mean(scores), np.std(scores, ddof=1), len(scores)) for scores in (a, b)]
    return float(stats.ttest_ind_from_stats(*summaries[0], *summaries[1], equal_var=False).pvalue)


def apply_holm_correction(p_values: Sequence[float]) -> list[float]:
    """Return `p_values` adjusted by Holm's method, which bounds the family-wise error rate.

    >>> apply_holm_correction([0.04, 0.01, 0.03])
    [0.06, 0.03, 0.06]
    """
    adjusted = list(p_values)
    running_max = 0.0
    for rank, index in enumerate(np.argsort(p_values)):
        running_max = max(running_max, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = running_max
    return adjusted


def _resample_differences(a: ItemStatistics, b: ItemStatistics, resample_count: int) -> np.ndarray:
    """Return the score of `a` minus the score of `b` on each bootstrap resample.

    A resample is a row of item counts, so its summed statistics are a matrix product.
    """
    random = np.random.default_rng(0)
    item_count = a.rows.shape[1]
    chunk_size = max(_MAX_CHUNK_ELEMENTS // item_count, 1)
    differences = []
    for start in range(0, resample_count, chunk_size):
        draws = random.integers(
            item_count, size=(min(chunk_size, resample_count - start), item_count)
        )
        weights = np.array([np.bincount(draw, minlength=item_count) for draw in draws], dtype=float)
        differences.append(
            _compute_weighted_scores(a, weights) - _compute_weighted_scores(b, weights)
        )
    return np.concatenate(differences)


def _compute_weighted_scores(system: ItemStatistics, weights: np.ndarray) -> np.ndarray:
    """Return the mean score over the seeds for each row of item `weights`."""
    # Floats multiply far faster than integers, and hold these counts exactly.
    totals = (weights @ system.rows.astype(float)).astype(system.rows.dtype)
    return np.mean([[system.score(total) for total in seed] for seed in totals], axis=0)


def _estimate_seed_variances(a_scores: np.ndarray, b_scores: np.ndarray) -> list[tuple[float, int]]:
    """Return the variance of each multi-seed system's mean, with its degrees of freedom."""
    multi_seed = [scores for scores in (a_scores, b_scores) if len(scores) > 1]
    if len(multi_seed) == 1:  # The single-seed system is assumed to have the same variance.
        (scores,) = multi_seed
        return [(scores.var(ddof=1) * (1 + 1 / len(scores)), len(scores) - 1)]
    return [(scores.var(ddof=1) / len(scores), len(scores) - 1) for scores in multi_seed]
