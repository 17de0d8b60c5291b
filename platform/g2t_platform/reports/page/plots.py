"""Builds an experiment's charts of training and of slices."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from g2t_core.results import SelectionScore
from g2t_platform.reports.example_results import ExampleResults
from g2t_platform.reports.experiments import (
    MAX_FEATURED_ROWS,
    Experiment,
    RowResult,
    get_main_score_name,
)
from g2t_platform.reports.page.chart import SEED_RANGE, Chart, Point, Series
from g2t_platform.reports.page.glossary import describe_selection
from g2t_platform.reports.slices import Slicing
from g2t_platform.reports.table import get_dev_heading, get_metric_heading
from g2t_platform.results.seed_scores import SeedScores

_MAX_CURVE_POINTS = 150


def build_learning_curves(experiment: Experiment) -> Iterator[Chart]:
    """Yield a chart for each metric that was logged at more than one step."""
    entries = experiment.featured_rows
    caption = _format_seed_caption(
        experiment.trained_rows,
        f"a band from {SEED_RANGE}, up to the last step that every seed reached",
    )

    def build_chart(metric: str, title: str, y_label: str, members: list[RowResult]) -> Chart:
        """Return the chart of the curves of `metric` for the rows `members`."""
        all_series = [
            Series(entry.label, entries.index(entry), "curve", points)
            for entry in members
            if (points := _build_curve_points(entry, metric))
        ]
        return Chart(title, "step", y_label, all_series, caption)

    charts = [build_chart("loss", "Training loss", "loss per token", entries)]
    for selection, members in _group_by_dev_curve(entries).items():
        if selection:
            title = f"Dev {get_metric_heading(selection.metric)} during training"
            chart = build_chart(
                selection.curve_name, title, get_dev_heading(selection.metric), members
            )
            chart.caption += f" {describe_selection(selection)}"
        else:
            chart = build_chart("dev_bleu", "Dev BLEU during training", "sacreBLEU on dev", members)
        charts.append(chart)
    charts.append(
        build_chart("pruned_share", "Pruning during training", "fraction of nodes pruned", entries)
    )
    return (chart for chart in charts if any(len(series.points) > 1 for series in chart.series))


def build_time_chart(experiment: Experiment) -> Chart | None:
    """Return the chart of each seed's main score against its training time, if there are both."""
    split = experiment.split or ""
    entries = [entry for entry in experiment.featured_rows if not entry.origin.is_imported]
    metric = get_main_score_name(entries[0].results[0].scores.get(split, {})) if entries else None
    if not metric:
        return None
    max_seconds = max(trial.result.seconds for entry in entries for trial in entry.results)
    unit, unit_seconds = ("hours", 3600) if max_seconds > 7200 else ("minutes", 60)
    all_series = []
    for entry in entries:
        points = [
            Point.from_seed_scores(
                trial.result.seconds / unit_seconds, SeedScores([score]), f"seed {trial.seed}"
            )
            for trial in entry.results
            if (score := trial.scores.get(split, {}).get(metric)) is not None
        ]
        if points:
            colour_index = experiment.featured_rows.index(entry)
            all_series.append(Series(entry.label, colour_index, "dots", points))
    caption = "Each dot is a seed."
    if metric in experiment.minimized_scores:
        caption += " Lower is better."
    y_label = f"{split} {get_metric_heading(metric)}"
    return Chart(
        "Quality against training time", f"{unit} of training", y_label, all_series, caption
    )


def build_slice_chart(example_results: ExampleResults, slicing: Slicing) -> Chart:
    """Return the chart of each system's BLEU in each non-empty bin of `slicing`."""
    experiment = example_results.experiment
    all_series = []
    for colour_index, entry in enumerate(experiment.featured_rows):
        points = [
            Point.from_seed_scores(index, example_results.compute_bleu(entry, mask), label)
            for index, (label, mask) in enumerate(slicing.non_empty_bins.items())
        ]
        all_series.append(Series(entry.label, colour_index, "dots", points))
    caption = _format_seed_caption(experiment.featured_rows, f"whiskers from {SEED_RANGE}")
    y_label = f"{example_results.split} BLEU"
    return Chart("", slicing.subject, y_label, all_series, caption, list(slicing.non_empty_bins))


def build_size_chart(slicing: Slicing, size_slicing: Slicing) -> Chart:
    """Return the chart of how many graphs of each size the bins of `slicing` hold.

    As in the SACA paper's Figure 4, it shows whether a property's effect may be that of size.
    """
    all_series = []
    for shade_index, (label, size_mask) in enumerate(size_slicing.non_empty_bins.items()):
        counts = [int((size_mask & mask).sum()) for mask in slicing.non_empty_bins.values()]
        points = [
            Point(index, count, count, count, f"{count:,} graphs")
            for index, count in enumerate(counts)
        ]
        all_series.append(Series(f"size {label}", MAX_FEATURED_ROWS + shade_index, "bars", points))
    title = f"Graph sizes by {slicing.subject}"
    caption = "If the bins differ in graph size, that alone can explain a difference in BLEU."
    return Chart(
        title, slicing.subject, "graphs", all_series, caption, list(slicing.non_empty_bins)
    )


def _group_by_dev_curve(
    entries: Sequence[RowResult],
) -> dict[SelectionScore | None, list[RowResult]]:
    """Group `entries` by how their dev curves were measured, which a score of 0 describes.

    The key is None for a model of format version 1, whose curve is always sacreBLEU.
    """
    groups = defaultdict(list)
    for entry in entries:
        trial = entry.results[0]
        is_version_1 = trial.model and "train" not in trial.inputs
        selection = None if is_version_1 else trial.result.selection
        groups[selection and replace(selection, value=0)].append(entry)
    return groups


def _format_seed_caption(entries: Sequence[RowResult], range_description: str) -> str:
    """Return the caption that says how a chart shows the seeds of `entries`."""
    if all(len(entry.results) == 1 for entry in entries):
        return "One seed."
    return f"The mean, and {range_description}."


def _build_curve_points(entry: RowResult, metric: str) -> list[Point]:
    """Return the curve of `metric` over seeds, averaged into at most `_MAX_CURVE_POINTS`."""
    curves = [
        {point["step"]: point[metric] for point in trial.result.curves if metric in point}
        for trial in entry.results
    ]
    # Seeds stop at different steps, and a mean over the remaining seeds would be discontinuous.
    steps = sorted(set.intersection(*map(set, curves)))
    window_size = math.ceil(len(steps) / _MAX_CURVE_POINTS) or 1
    points = []
    for start in range(0, len(steps), window_size):
        window = steps[start : start + window_size]
        scores = SeedScores([fmean(curve[step] for step in window) for curve in curves])
        points.append(Point.from_seed_scores(window[-1], scores, f"step {window[-1]:,}"))
    return points
