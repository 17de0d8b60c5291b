"""Faithfulness: the mean score that `g2t check` gives the predictions, without references."""

from collections.abc import Sequence
from importlib.metadata import version
from statistics import fmean

from g2t_core.auto_models import check_model_available, load_tokenizer
from g2t_core.checking import REVISION
from g2t_core.checking.classifier import find_entailment_label
from g2t_core.checking.entailment import EntailmentChecker
from g2t_core.metrics.config import MetricsConfig
from g2t_core.metrics.protocols import Item, Protocol
from g2t_core.metrics.result import Scores


def check_faithfulness(config: MetricsConfig) -> None:
    """Raise `UserError` unless the configured model exists and is an entailment model."""
    check_model_available("Faithfulness", config.entailment_model)
    find_entailment_label(config.entailment_model)
    load_tokenizer(config.entailment_model)


def compute_faithfulness(
    items: Sequence[Item], protocol: Protocol, config: MetricsConfig
) -> Scores:
    """Return the mean score of the rules and the entailment model, on the untokenised texts."""
    from tqdm import tqdm

    checker = EntailmentChecker(config.entailment_model)
    findings = checker.iter_findings((item.graph, item.prediction.raw) for item in items)
    progress = tqdm(findings, "Faithfulness", len(items), disable=None, leave=False)
    return Scores(
        {"faithfulness": 100 * fmean(each.score for each in progress)},
        f"checker={REVISION},model={config.entailment_model},"
        f"transformers={version('transformers')}",
    )
