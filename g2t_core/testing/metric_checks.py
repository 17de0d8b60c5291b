"""The requirements on every metric. Each check raises an exception if one is not met."""

import math
from collections.abc import Callable, Sequence

from g2t_core.metrics import METRICS, PROTOCOLS, MetricsConfig
from g2t_core.testing.examples import EXAMPLES, TEXTS


def check_repeatability(name: str, config: MetricsConfig) -> None:
    """Check that the metric `name` gives the same predictions the same finite score."""
    predictions = [*TEXTS[:2], *reversed(TEXTS[2:])]
    first, second = (_compute_main_score(name, config, predictions) for _ in range(2))
    if not math.isclose(first, second, rel_tol=1e-6):
        raise AssertionError(f"the same predictions scored {first} and then {second}")


def check_empty_predictions(name: str, config: MetricsConfig) -> None:
    """Check that the metric `name` can score empty texts, which an untrained model writes."""
    _compute_main_score(name, config, [""] * len(TEXTS))


METRIC_CHECKS: dict[str, Callable[[str, MetricsConfig], None]] = {
    "gives a finite, repeatable score": check_repeatability,
    "scores empty predictions": check_empty_predictions,
}


def _compute_main_score(name: str, config: MetricsConfig, predictions: Sequence[str]) -> float:
    """Return the score of `predictions` for `EXAMPLES`. Raise `AssertionError` unless finite."""
    metric = METRICS[name]
    protocol = PROTOCOLS["sacrebleu"]
    scores = metric.compute(protocol.build_items(predictions, EXAMPLES), protocol, config)
    value = scores.values[metric.main_score or name]
    if not math.isfinite(value):
        raise AssertionError(f"the score is {value}")
    return value
