"""ROUGE-L as COCO defines it: precision and recall are each maximised over the references."""

from collections.abc import Sequence
from statistics import fmean

from g2t_core.metrics.config import MetricsConfig
from g2t_core.metrics.protocols import Item, Protocol
from g2t_core.metrics.result import Scores
from g2t_core.metrics.word_overlap import compute_f_score, compute_lcs_length

BETA = 1.2


def compute_rouge_l(items: Sequence[Item], protocol: Protocol, config: MetricsConfig) -> Scores:
    """Return the mean ROUGE-L F-score of `items`."""
    return Scores({"rouge_l": 100 * fmean(map(_score_item, items))}, f"beta={BETA}")


def _score_item(item: Item) -> float:
    """Return the F-score of the best precision and the best recall over the references."""
    precision = recall = 0.0
    for reference in item.references:
        if lcs_length := compute_lcs_length(reference.words, item.prediction.words):
            precision = max(precision, lcs_length / len(item.prediction.words))
            recall = max(recall, lcs_length / len(reference.words))
    return compute_f_score(precision, recall, BETA)
