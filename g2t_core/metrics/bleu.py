"""BLEU, computed from per-item counts so that items can be resampled."""

from collections.abc import Sequence
from importlib.metadata import version

import numpy as np

from g2t_core.errors import look_up_name
from g2t_core.graph import Example
from g2t_core.metrics.config import MetricsConfig
from g2t_core.metrics.protocols import PROTOCOLS, Item, Protocol
from g2t_core.metrics.result import Scores
from g2t_core.metrics.word_overlap import count_ngrams


def compute_corpus_bleu(predictions: Sequence[str], examples: Sequence[Example]) -> float:
    """Return corpus BLEU with sacreBLEU's default settings, over all references."""
    return bleu_from_statistics(bleu_statistics(predictions, examples, "sacrebleu"), "sacrebleu")


def bleu_statistics(
    predictions: Sequence[str], examples: Sequence[Example], protocol: str
) -> np.ndarray:
    """Return the counts that BLEU is computed from, as one row for each item.

    The columns are the length of the prediction, the length of the closest reference, the matched
    n-grams of orders 1 to 4, and the predicted n-grams of orders 1 to 4.
    """
    return _compute_statistics(
        look_up_name("protocol", protocol, PROTOCOLS).build_items(predictions, examples)
    )


def bleu_from_statistics(statistics: np.ndarray, protocol: str) -> float:
    """Return the corpus BLEU of any selection of rows of `bleu_statistics`."""
    return _score_statistics(statistics, look_up_name("protocol", protocol, PROTOCOLS))


def compute_bleu(items: Sequence[Item], protocol: Protocol, config: MetricsConfig) -> Scores:
    """Return the corpus BLEU of `items`, with the protocol's smoothing."""
    return Scores(
        {"bleu": _score_statistics(_compute_statistics(items), protocol)},
        f"order=4,smooth={protocol.bleu_smoothing},sacrebleu={version('sacrebleu')}",
    )


def _compute_statistics(items: Sequence[Item]) -> np.ndarray:
    """Return the `bleu_statistics` of items that are already tokenised."""
    return np.array([_compute_item_counts(item) for item in items])


def _compute_item_counts(item: Item) -> list[int]:
    """Return one item's row of `bleu_statistics`."""
    length = len(item.prediction.words)
    reference_lengths = sorted(len(reference.words) for reference in item.references)
    row = [length, min(reference_lengths, key=lambda other: abs(other - length))]
    for order in range(1, 5):
        predicted = count_ngrams(item.prediction.words, order)
        max_counts: dict[tuple[str, ...], int] = {}
        for reference in item.references:
            counts = count_ngrams(reference.words, order)
            for ngram in predicted.keys() & counts.keys():
                max_counts[ngram] = max(max_counts.get(ngram, 0), counts[ngram])
        row.append(sum(min(count, predicted[ngram]) for ngram, count in max_counts.items()))
    return row + [max(length - order + 1, 0) for order in range(1, 5)]


def _score_statistics(statistics: np.ndarray, protocol: Protocol) -> float:
    """Return the BLEU of the summed rows of `statistics`."""
    from sacrebleu import BLEU

    length, reference_length, *counts = statistics.sum(axis=0).tolist()
    matches, totals = counts[:4], counts[4:]
    smoothing = protocol.bleu_smoothing
    return BLEU.compute_bleu(matches, totals, length, reference_length, smoothing).score
