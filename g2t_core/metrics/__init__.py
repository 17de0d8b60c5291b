"""Evaluation metrics under named protocols. Each score has a signature of its settings."""

from g2t_core.metrics.bleu import bleu_from_statistics, bleu_statistics, compute_corpus_bleu
from g2t_core.metrics.config import MetricsConfig
from g2t_core.metrics.protocols import PROTOCOLS
from g2t_core.metrics.registry import METRICS
from g2t_core.metrics.result import Scores
from g2t_core.metrics.scoring import check_metrics, score

__all__ = [
    "METRICS",
    "PROTOCOLS",
    "MetricsConfig",
    "Scores",
    "bleu_from_statistics",
    "bleu_statistics",
    "check_metrics",
    "compute_corpus_bleu",
    "score",
]
