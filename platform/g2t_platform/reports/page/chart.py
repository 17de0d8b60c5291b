"""A chart's data and its coordinates on the canvas. The template `chart.svg` draws it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Literal

from g2t_platform.results.seed_scores import SeedScores

SEED_RANGE = "the lowest to the highest seed"
_MAX_CATEGORY_TICKS = 8


@dataclass(frozen=True)
class Point:
    """A value `y` with its range, from `low` to `high`."""

    x: float
    """On a categorical axis, the category's index."""
    y: float
    low: float
    high: float
    tooltip: str = ""
    is_chosen: bool = False
    """Whether a search chose this candidate."""

    @staticmethod
    def from_seed_scores(x: float, scores: SeedScores, label: str) -> "Point":
        """Return a point at the mean of `scores`, with their range."""
        return Point(x, scores.mean, min(scores.values), max(scores.values), f"{label}: {scores}")


@dataclass
class Series:
    """The points that share a legend entry."""

    name: str
    colour_index: int
    style: Literal["curve", "line", "dots", "bars", "level"]
    """A `curve` has a band, `line` and `dots` have whiskers, and a `level` is a dashed line."""
    points: list[Point]


@dataclass(frozen=True)
class Axis:
    """A map from the values `low` to `high` onto the coordinates `start` to `end`."""

    low: float
    high: float
    start: float
    end: float
    ticks: list[tuple[float, str]]
    """The value and label of each tick."""
    is_logarithmic: bool = False

    def __call__(self, value: float) -> float:
        """Return the canvas coordinate of `value`."""
        if self.is_logarithmic:
            fraction = math.log(value / self.low) / math.log(self.high / self.low)
        else:
            fraction = (value - self.low) / (self.high - self.low)
        return round(self.start + fraction * (self.end - self.start), 1)


@dataclass
class Chart:
    """A plot of some series. With `categories`, its x axis is categorical."""

    title: str
    x_label: str
    y_label: str
    series: list[Series]
    caption: str = ""
    categories: list[str] = field(default_factory=list)
    x_scale: Literal["from zero", "linear", "log"] = "from zero"

    WIDTH: ClassVar = 480
    HEIGHT: ClassVar = 280

    @cached_property
    def x_axis(self) -> Axis:
        """The horizontal axis."""
        start = 56
        end = self.WIDTH - 16
        if not self.categories:
            plotted_series = (series for series in self.series if series.style != "level")
            values = [point.x for series in plotted_series for point in series.points]
            if self.x_scale == "log":
                return _build_log_axis(values, start, end - 8)
            return _build_axis([0, *values] if self.x_scale == "from zero" else values, start, end)
        stride = math.ceil(len(self.categories) / _MAX_CATEGORY_TICKS)
        ticks = [(float(index), label) for index, label in enumerate(self.categories)][::stride]
        return Axis(-0.5, len(self.categories) - 0.5, start, end, ticks)

    @cached_property
    def y_axis(self) -> Axis:
        """The vertical axis. It includes zero if there are bars."""
        points = [point for series in self.series for point in series.points]
        values = [value for point in points for value in (point.low, point.high)]
        if any(series.style == "bars" for series in self.series):
            values.append(0)
        # The top margin has room for the label of a chosen point.
        return _build_axis(values, self.HEIGHT - 44, 26)

    @property
    def series_width(self) -> float:
        """The fraction of a category's width that each series has."""
        return min(0.7 / len(self.series), 0.25)

    def compute_x(self, series: Series, point: Point) -> float:
        """Return the x coordinate of `point`. Dots and bars in one category are side by side."""
        if not self.categories or series.style not in ("dots", "bars"):
            return self.x_axis(point.x)
        offset = self.series.index(series) - (len(self.series) - 1) / 2
        return self.x_axis(point.x + offset * self.series_width)


def _build_axis(values: Sequence[float], start: float, end: float) -> Axis:
    """Return an axis that covers `values`, with ticks 1, 2 or 5 times a power of ten apart.

    >>> [label for _, label in _build_axis([31.2, 33.9], 0, 1).ticks]
    ['31', '32', '33', '34']
    >>> _build_axis([9, 100.00000000000004], 0, 1).high
    100
    """
    low, high = min(values), max(values)
    if high - low < 1e-9:
        low = low - 0.5 if low < 0 else max(low - 0.5, 0)
        high += 0.5
    min_step = (high - low) / 5
    power = 10 ** math.floor(math.log10(min_step))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= min_step)
    # Rounded, because a perfect BLEU of 100.00000000000004 would otherwise add a tick.
    first_index = math.floor(round(low / step, 6))
    last_index = math.ceil(round(high / step, 6))
    ticks = [index * step for index in range(first_index, last_index + 1)]
    return Axis(ticks[0], ticks[-1], start, end, [(tick, f"{tick:,.10g}") for tick in ticks])


def _build_log_axis(values: Sequence[float], start: float, end: float) -> Axis:
    """Return a logarithmic axis that covers the positive `values`, with ticks at powers of ten.

    >>> [label for _, label in _build_log_axis([3e-5, 0.008], 0, 1).ticks]
    ['1e-05', '0.0001', '0.001', '0.01']
    """
    first = math.floor(round(math.log10(min(values)), 6))
    last = max(math.ceil(round(math.log10(max(values)), 6)), first + 1)
    stride = math.ceil((last - first + 1) / _MAX_CATEGORY_TICKS)
    ticks = [(10.0**power, f"{10.0**power:g}") for power in range(first, last + 1, stride)]
    return Axis(10.0**first, 10.0**last, start, end, ticks, is_logarithmic=True)
