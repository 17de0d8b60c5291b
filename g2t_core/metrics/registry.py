"""The table of metrics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from g2t_core.graph import Graph
from g2t_core.metrics.bertscore import check_bertscore, compute_bertscore
from g2t_core.metrics.bleu import compute_bleu
from g2t_core.metrics.chrf import compute_chrf
from g2t_core.metrics.config import MetricsConfig
from g2t_core.metrics.distinct import compute_distinct
from g2t_core.metrics.faithfulness import check_faithfulness, compute_faithfulness
from g2t_core.metrics.m_score import check_m_score, compute_m_score
from g2t_core.metrics.meteor import check_meteor, compute_meteor
from g2t_core.metrics.omission_rate import compute_omission_rate
from g2t_core.metrics.parent import compute_parent
from g2t_core.metrics.protocols import Item, Protocol
from g2t_core.metrics.result import Scores
from g2t_core.metrics.rouge import compute_rouge_l


@dataclass(frozen=True)
class Metric:
    """The functions that compute one metric and check its preconditions."""

    compute: Callable[[Sequence[Item], Protocol, MetricsConfig], Scores]
    check: Callable[[MetricsConfig], None] = lambda config: None
    """Raises `UserError` if a required program or model is missing."""
    get_skip_reason: Callable[[Sequence[Graph]], str] = lambda graphs: ""
    """Returns why the metric does not apply to the graphs, or "" if it applies."""
    setting_keys: tuple[str, ...] = ()
    """The keys that `compute` reads, apart from the protocol."""
    main_score: str | None = None
    """The score that selects checkpoints. None: the score that has the metric's name."""
    higher_is_better: bool = True
    runs_model: bool = False
    """Whether it runs a neural model, and so belongs on a worker and not in a sweep's driver."""

    @property
    def module(self) -> str:
        """The module that implements the metric."""
        return self.compute.__module__


def _get_triples_skip_reason(metric: str, graphs: Sequence[Graph]) -> str:
    """Return why `metric` does not apply, or "" if any graph has knowledge-graph triples."""
    has_triples = any(graph.triples and not graph.amr for graph in graphs)
    return "" if has_triples else f"{metric} needs knowledge-graph triples, and this data has none"


def _get_m_skip_reason(graphs: Sequence[Graph]) -> str:
    """Return why M does not apply, or "" if every graph is an AMR."""
    is_amr = all(graph.amr for graph in graphs)
    return "" if is_amr else "M needs AMR graphs, and this data is not AMR"


METRICS = {
    "bleu": Metric(compute_bleu),
    "chrf++": Metric(compute_chrf),
    "meteor": Metric(compute_meteor, check_meteor),
    "rouge_l": Metric(compute_rouge_l),
    "parent": Metric(
        compute_parent,
        get_skip_reason=partial(_get_triples_skip_reason, "PARENT"),
        setting_keys=("metrics.parent_lambda",),
    ),
    "bertscore": Metric(
        compute_bertscore,
        check_bertscore,
        setting_keys=(
            "metrics.bertscore_model",
            "metrics.bertscore_layer",
            "metrics.bertscore_leading_space",
        ),
        main_score="bertscore_f1",
        runs_model=True,
    ),
    "distinct": Metric(compute_distinct, main_score="distinct_2"),
    "m": Metric(
        compute_m_score,
        check_m_score,
        _get_m_skip_reason,
        setting_keys=("metrics.amr_parser", "metrics.amr_parses"),
        runs_model=True,
    ),
    "faithfulness": Metric(
        compute_faithfulness,
        check_faithfulness,
        partial(_get_triples_skip_reason, "faithfulness"),
        setting_keys=("metrics.entailment_model",),
        runs_model=True,
    ),
    "omission_rate": Metric(
        compute_omission_rate,
        get_skip_reason=partial(_get_triples_skip_reason, "omission_rate"),
        higher_is_better=False,
    ),
}
