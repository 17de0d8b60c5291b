"""PARENT (Dhingra et al., 2019): n-gram overlap with both the reference and the graph."""

from collections.abc import Sequence
from functools import cache
from math import prod
from statistics import fmean

from g2t_core.metrics.config import MetricsConfig
from g2t_core.metrics.protocols import Item, Protocol, Text
from g2t_core.metrics.result import Scores
from g2t_core.metrics.word_overlap import compute_f_score, compute_lcs_lengths, count_ngrams

ORDERS = (1, 2, 3, 4)
SMOOTHING = 1e-5

Words = list[str]


def compute_parent(items: Sequence[Item], protocol: Protocol, config: MetricsConfig) -> Scores:
    """Return the mean PARENT F1. Each triple's head and tail form one row of the table."""
    tokenize_name = cache(lambda text: _lowercase_words(protocol.tokenize_text(text)))
    scores = (
        _score_item(
            _lowercase_words(item.prediction),
            [_lowercase_words(reference) for reference in item.references],
            [tokenize_name(head) + tokenize_name(tail) for head, _, tail in item.graph.triples],
            config.parent_lambda,
        )
        for item in items
    )
    return Scores({"parent": 100 * fmean(scores)}, f"lambda={config.parent_lambda:g}")


def _lowercase_words(text: Text) -> Words:
    """Return the words of `text` in lower case."""
    return [word.lower() for word in text.words]


def _score_item(
    prediction: Words, references: list[Words], table: list[Words], table_weight: float
) -> float:
    """Return the PARENT F1 of `prediction` against its best reference.

    `table_weight` is the paper's lambda: the weight of table recall against reference recall.
    """
    lcs_lengths = compute_lcs_lengths(table, prediction)
    row_recalls = [length / len(row) for row, length in zip(table, lcs_lengths, strict=True) if row]
    table_recall = (fmean(row_recalls) or SMOOTHING) if row_recalls else 1.0
    table_words = {word for row in table for word in row}
    predicted = [count_ngrams(prediction, order) for order in ORDERS]
    predicted_weights = _sum_ngram_weights(prediction, table_words)
    best_score = 0.0
    for reference in references:
        precisions, recalls = [], []
        reference_weights = _sum_ngram_weights(reference, table_words)
        for order, predicted_ngrams, weight, reference_weight in zip(
            ORDERS, predicted, predicted_weights, reference_weights, strict=True
        ):
            # `&` iterates over its left operand, which must not be the prediction each time.
            shared = count_ngrams(reference, order) & predicted_ngrams
            table_word_count = sum(
                count * sum(map(table_words.__contains__, ngram)) for ngram, count in shared.items()
            )
            shared_weight = table_word_count / order
            # An n-gram counts as 1 if the reference has it, and otherwise as its weight.
            credit = shared.total() + weight - shared_weight
            precisions.append(credit / (len(prediction) - order + 1) if predicted_ngrams else 0.0)
            recalls.append(shared_weight / reference_weight if reference_weight else 1.0)
        reference_recall = _compute_geometric_mean(recalls) or SMOOTHING
        recall = reference_recall ** (1 - table_weight) * table_recall**table_weight
        best_score = max(best_score, compute_f_score(_compute_geometric_mean(precisions), recall))
    return best_score


def _sum_ngram_weights(words: Words, table_words: set[str]) -> list[float]:
    """Return the summed n-gram weights of `words` for each order.

    An n-gram's weight is the fraction of its words that are in `table_words`.
    """
    is_in_table = [word in table_words for word in words]
    return [
        sum(
            sum(is_in_table[start : max(len(is_in_table) - order + 1, 0) + start])
            for start in range(order)
        )
        / order
        for order in ORDERS
    ]


def _compute_geometric_mean(by_order: list[float]) -> float:
    """Return the geometric mean over the orders, with zeros smoothed except for unigrams."""
    return (by_order[0] * prod(value or SMOOTHING for value in by_order[1:])) ** (1 / len(ORDERS))
