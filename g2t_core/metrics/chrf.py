"""chrF++: the F2 score of character 6-grams and word bigrams, against the best reference."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from statistics import fmean
from typing import Any

from g2t_core.metrics.config import MetricsConfig
from g2t_core.metrics.protocols import Item, Protocol
from g2t_core.metrics.result import Scores


def compute_chrf(items: Sequence[Item], protocol: Protocol, config: MetricsConfig) -> Scores:
    """Return chrF++ of the corpus or, if the protocol requires it, the mean over sentences."""
    rows = compute_chrf_statistics(items)
    if protocol.chrf_by_sentence:
        value = fmean(map(score_chrf_statistics, rows))
    else:
        value = score_chrf_statistics([sum(column) for column in zip(*rows, strict=True)])
    level = "sentence" if protocol.chrf_by_sentence else "corpus"
    return Scores(
        {"chrf++": value}, f"chars=6,words=2,beta=2,level={level},sacrebleu={version('sacrebleu')}"
    )


def compute_chrf_statistics(items: Sequence[Item]) -> list[list[int]]:
    """Return the n-gram counts that chrF++ is computed from, as one row for each item."""
    # Item by item: for a corpus, sacreBLEU holds the n-grams of all references, 50 KB a text.
    return [
        _load_metric()._extract_corpus_statistics(
            [item.prediction.normalized], [[text.normalized] for text in item.references]
        )[0]
        for item in items
    ]


def score_chrf_statistics(counts: list[int]) -> float:
    """Return the chrF++ of one row of `compute_chrf_statistics`, or of a sum of rows."""
    return float(_load_metric()._compute_f_score(counts))


@cache
def _load_metric() -> Any:
    """Return sacreBLEU's chrF++. Its significance tests use the same two private methods."""
    from sacrebleu import CHRF

    return CHRF(word_order=2)
