"""Distinct-n: the number of distinct n-grams as a percentage of all predicted n-grams."""

from collections import Counter
from collections.abc import Sequence

from g2t_core.metrics.config import MetricsConfig
from g2t_core.metrics.protocols import Item, Protocol
from g2t_core.metrics.result import Scores
from g2t_core.metrics.word_overlap import count_ngrams


def compute_distinct(items: Sequence[Item], protocol: Protocol, config: MetricsConfig) -> Scores:
    """Return Distinct-1 and Distinct-2 over all predictions."""
    values = {}
    for order in (1, 2):
        ngram_counts = Counter(
            ngram
            for item in items
            for ngram in count_ngrams(item.prediction.words, order).elements()
        )
        values[f"distinct_{order}"] = 100 * len(ngram_counts) / max(ngram_counts.total(), 1)
    return Scores(values, "level=corpus")
