"""Adapts a plugin's function of predictions and examples to the interface of `Metric.compute`."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from g2t_core.errors import UserError
from g2t_core.graph import Example
from g2t_core.metrics.config import MetricsConfig
from g2t_core.metrics.protocols import Item, Protocol
from g2t_core.metrics.result import Scores
from g2t_core.plugins.bundle import describe_plugin_error
from g2t_core.plugins.registry import REGISTRATIONS
from g2t_core.plugins.settings import build_settings
from g2t_core.serialization import to_dict


def adapt_metric_function(
    name: str, function: Callable[..., Any], higher_is_better: bool
) -> Callable[[Sequence[Item], Protocol, MetricsConfig], Scores]:
    """Return the `compute` function of the registered metric `name`."""

    def compute_scores(items: Sequence[Item], protocol: Protocol, config: MetricsConfig) -> Scores:
        """Call `function` on the untokenised texts. Raise `UserError` if it fails."""
        registration = REGISTRATIONS["metric", name]
        direction = "higher" if higher_is_better else "lower"
        signature = [f"better={direction}", f"code={registration.compute_code_digest()}"]
        arguments = {}
        if registration.settings_class:
            arguments["settings"] = build_settings(registration, config.plugin_settings)
            signature += [f"{key}={text}" for key, text in to_dict(arguments["settings"]).items()]
        predictions = [item.prediction.raw for item in items]
        examples = [
            Example(item.graph, tuple(text.raw for text in item.references)) for item in items
        ]
        try:
            value = function(predictions, examples, **arguments)
        except Exception as error:
            raise UserError(f"the metric {name} failed: {describe_plugin_error(error)}") from error
        return Scores({name: _convert_score(name, value)}, ",".join(signature))

    return compute_scores


def _convert_score(name: str, value: Any) -> float:
    """Return the result of the metric `name` as a float. Raise `UserError` unless it is finite."""
    try:
        if math.isfinite(value):
            return float(value)
    except (TypeError, ValueError, RuntimeError):  # torch raises these for several elements.
        pass
    raise UserError(f"the metric {name} must return one finite number, not {value!r:.60}")
