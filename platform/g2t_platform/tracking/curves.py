"""A trial's learning curves, downsampled for MLflow. Storage keeps every point."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

MAX_CURVE_POINTS = 500
CURVE_PREFIX = "curve/"
"""Separates the curves from the scores, which belong to the best step."""

CurveValues = dict[tuple[str, int], float]
"""Values by metric name and step."""


@dataclass(frozen=True)
class Curves:
    """The metrics that a trial logged during training."""

    version: str
    """Changes whenever `points` change, so that the points need not be hashed or compared."""
    points: list[dict[str, float]]
    """Each point has a `step`, and the metrics that were logged at that step."""
    is_complete: bool = True
    """False for the points of an unfinished model, which its worker has already downsampled."""

    def sample_metrics(self) -> list[tuple[str, float, int]]:
        """Return (name, value, step) for every dev evaluation and for evenly spaced points.

        At most `MAX_CURVE_POINTS` of complete curves are sampled, including the first and last.

        >>> Curves("v1", [{"step": 10, "loss": 2.5, "dev_chrf++": 30.0}]).sample_metrics()
        [('curve/loss', 2.5, 10), ('curve/dev_chrfpp', 30.0, 10)]
        """
        last_index = len(self.points) - 1
        interval_count = MAX_CURVE_POINTS - 1
        sampled_indices = {
            index * last_index // interval_count for index in range(MAX_CURVE_POINTS)
        }
        return [
            (CURVE_PREFIX + format_metric_name(name), value, int(point["step"]))
            for index, point in enumerate(self.points)
            for name, value in point.items()
            if (name.startswith("dev_") or index in sampled_indices or not self.is_complete)
            and self._is_loggable(name, value)
        ]

    def contradicts(self, logged_values: Mapping[tuple[str, int], float]) -> bool:
        """Return whether any of `logged_values` is not a point of these curves.

        A resumed trial repeats the steps since its checkpoint, on a GPU with other values.

        >>> Curves("v1", [{"step": 10, "loss": 2.5}]).contradicts({("curve/loss", 10): 2.4})
        True
        """
        logged_steps = {step for _, step in logged_values}
        values = {
            (CURVE_PREFIX + format_metric_name(name), int(point["step"])): value
            for point in self.points
            if point["step"] in logged_steps
            for name, value in point.items()
        }
        return any(
            not math.isclose(values[key], value) if key in values else self.is_complete
            for key, value in logged_values.items()
        )

    def _is_loggable(self, name: str, value: float) -> bool:
        """Return whether the entry `name` of a point is logged as a metric."""
        # A resumed trial measures `seconds` again, so only its final values are logged.
        is_provisional = name == "seconds" and not self.is_complete
        return name != "step" and not is_provisional and math.isfinite(value)


def format_metric_name(*parts: str) -> str:
    """Join `parts` into a metric name that contains only characters that MLflow allows.

    >>> format_metric_name("test", "chrf++", "mean")
    'test_chrfpp_mean'
    """
    return re.sub(r"\W", "_", "_".join(parts).replace("+", "p"))
