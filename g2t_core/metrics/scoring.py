"""Checks and computes the configured metrics."""

from collections.abc import Sequence
from importlib.metadata import version

from g2t_core.errors import UserError, look_up_name
from g2t_core.graph import Example
from g2t_core.metrics.bleu import compute_corpus_bleu
from g2t_core.metrics.config import MetricsConfig
from g2t_core.metrics.protocols import PROTOCOLS, check_references
from g2t_core.metrics.registry import METRICS, Metric
from g2t_core.metrics.result import Scores

REVISION = 1
"""Increment it with any change that alters a score. It is part of every signature."""


def check_metrics(config: MetricsConfig, protocol: str, examples: Sequence[Example]) -> None:
    """Raise `UserError` if predictions for `examples` could not be scored with `config`.

    It is called before training, so that a run does not fail at its end.
    """
    look_up_name("protocol", config.protocol or protocol, PROTOCOLS)
    check_references(examples)
    if config.amr_parses:
        raise UserError(
            "metrics.amr_parses cannot hold the parses of texts that are yet to be generated; "
            "set metrics.amr_parser instead"
        )
    _select_metrics(config, examples)


def score(
    predictions: Sequence[str], examples: Sequence[Example], config: MetricsConfig, protocol: str
) -> Scores:
    """Return the scores of the metrics in `config.names`, and always the default sacreBLEU.

    `protocol` is the dataset's protocol, which `config.protocol` overrides.

    A metric that does not apply to the data is omitted.

    >>> from g2t_core.graph import Graph
    >>> example = Example(Graph((("Ada", "born in", "Oslo"),)), ("Ada was born in Oslo.",))
    >>> scores = score(["ada was born in oslo"], [example], MetricsConfig(names=["bleu"]), "coco")
    >>> {name: round(value, 1) for name, value in scores.values.items()}
    {'bleu': 100.0, 'sacrebleu': 32.6}
    """
    protocol = config.protocol or protocol
    protocol_rules = look_up_name("protocol", protocol, PROTOCOLS)
    items = protocol_rules.build_items(predictions, examples)
    values: dict[str, float] = {}
    signature = [f"protocol:{protocol}", f"items:{len(items)}", f"revision:{REVISION}"]
    for name, metric in _select_metrics(config, examples).items():
        scores = metric.compute(items, protocol_rules, config)
        values |= scores.values
        signature.append(f"{name}:{scores.signature}")
    has_sacrebleu = protocol == "sacrebleu" and "bleu" in values
    values["sacrebleu"] = (
        values["bleu"] if has_sacrebleu else compute_corpus_bleu(predictions, examples)
    )
    signature.append(f"sacrebleu:case=mixed,tok=13a,smooth=exp,version={version('sacrebleu')}")
    return Scores(values, "|".join(signature))


def list_minimized_scores(config: MetricsConfig) -> list[str]:
    """Return the names of the configured scores for which lower is better."""
    return [
        METRICS[name].main_score or name
        for name in config.names
        if not METRICS[name].higher_is_better
    ]


def _select_metrics(config: MetricsConfig, examples: Sequence[Example]) -> dict[str, Metric]:
    """Return the configured metrics that apply to `examples`, after checking each one."""
    graphs = [example.graph for example in examples]
    selected = {
        name: metric
        for name, metric in METRICS.items()
        if name in config.names and not metric.get_skip_reason(graphs)
    }
    for metric in selected.values():
        metric.check(config)
    return selected
