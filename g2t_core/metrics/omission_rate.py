"""The omission rate: the percentage of facts that the predictions do not state, by the rules."""

from collections.abc import Sequence

from g2t_core.checking import REVISION
from g2t_core.checking.rules import check_rules
from g2t_core.metrics.config import MetricsConfig
from g2t_core.metrics.protocols import Item, Protocol
from g2t_core.metrics.result import Scores


def compute_omission_rate(
    items: Sequence[Item], protocol: Protocol, config: MetricsConfig
) -> Scores:
    """Return the omitted triples as a percentage of the distinct triples of all graphs."""
    omitted_count = sum(
        len(check_rules(item.graph, item.prediction.raw).omitted_facts) for item in items
    )
    fact_count = sum(len(set(item.graph.triples)) for item in items if not item.graph.amr)
    return Scores(
        {"omission_rate": 100 * omitted_count / max(fact_count, 1)}, f"checker={REVISION}"
    )
