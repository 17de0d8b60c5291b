"""Adds a plugin's metric to `METRICS`."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from g2t_core.errors import UserError, validate_setting
from g2t_core.metrics.config import MetricsConfig
from g2t_core.metrics.plugin_metric import adapt_metric_function
from g2t_core.metrics.registry import METRICS, Metric
from g2t_core.plugins.registry import add_registration
from g2t_core.plugins.settings import validate_settings_class

_RESERVED_NAMES = (
    # The scores of built-in metrics that are not named after their metric.
    *("sacrebleu", "distinct_1", "distinct_2", "bertscore_p", "bertscore_r", "bertscore_f1"),
    # These appear beside the scores in `g2t score` and in tables.
    *("signature", "overlap", "system", "seeds"),
    *(field.name for field in fields(MetricsConfig)),
)


def register_metric(
    name: str,
    function: Callable[..., Any],
    higher_is_better: bool,
    settings_class: type | None,
    runs_model: bool,
) -> None:
    """Implement `g2t_core.register_metric`."""
    validate_setting(callable(function), f"the metric {name!r}", function, "a function")
    is_boolean = isinstance(higher_is_better, bool)
    validate_setting(is_boolean, "higher_is_better", higher_is_better, "True or False")
    keywords = {}
    if settings_class is not None:
        validate_settings_class(settings_class)
        keywords = {"settings": None}
    try:
        inspect.signature(function).bind([], [], **keywords)
    except TypeError:
        parameters = ", ".join(["predictions", "examples", *keywords])
        raise UserError(f"the function of the metric {name!r} must take ({parameters})") from None
    compute = adapt_metric_function(name, function, higher_is_better)
    metric = Metric(compute, higher_is_better=higher_is_better, runs_model=runs_model)
    add_registration("metric", name, settings_class, [(METRICS, metric)], _RESERVED_NAMES)
