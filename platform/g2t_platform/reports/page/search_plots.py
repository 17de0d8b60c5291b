"""Builds the charts of a search: the dev score that ranked the candidates, against each key."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from g2t_core.results import SelectionScore
from g2t_platform.reports.display_names import LAMBDA_KEY
from g2t_platform.reports.experiments import (
    MAX_FEATURED_ROWS,
    Experiment,
    RowResult,
    format_setting_value,
    format_settings,
    get_row_settings,
)
from g2t_platform.reports.origin import Origin, find_origin, merge_origins
from g2t_platform.reports.page.chart import SEED_RANGE, Chart, Point, Series
from g2t_platform.reports.page.glossary import LAMBDA_DEFINITION, describe_selection
from g2t_platform.reports.search_table import build_value_cells, is_sampled_search
from g2t_platform.reports.table import deduplicate, get_dev_heading, get_metric_heading
from g2t_platform.results.seed_scores import SeedScores

_MIN_LOG_RATIO = 20
"""An axis is logarithmic if its highest value is at least this multiple of its lowest."""


@dataclass
class _ScoredCandidate:
    """A candidate that has a search score."""

    entry: RowResult
    values: dict[str, Any]
    """The searched values. Empty in a row that is not searched."""
    scores: SeedScores
    selection: SelectionScore
    """How `scores` were measured. Its value is 0, so that comparable candidates have equal ones."""
    is_chosen: bool
    origin: Origin

    @property
    def settings(self) -> dict[str, Any]:
        return get_row_settings(self.entry.row) | self.values


def build_search_charts(experiment: Experiment) -> Iterator[Chart]:
    """Yield a chart of the search score against each searched key, and against λ if rows differ.

    Scores of different metrics, protocols or graphs never share a chart.
    """
    rows = [entry.row for entry in experiment.row_results]
    keys = deduplicate(
        key
        for row in rows
        for candidate in row.candidates
        for key in row.get_candidate_settings(candidate)
        if key == LAMBDA_KEY or (row.is_searched and key in candidate.values)
    )
    groups = defaultdict(list)
    for candidate in _list_scored_candidates(experiment):
        groups[candidate.selection].append(candidate)
    charts = (_build_chart(experiment, key, group) for key in keys for group in groups.values())
    return filter(None, charts)


def _list_scored_candidates(experiment: Experiment) -> Iterator[_ScoredCandidate]:
    """Yield each candidate of `experiment` that has a search score."""
    sweep = experiment.sweep
    has_search = any(entry.row.is_searched for entry in experiment.row_results)
    for entry in experiment.row_results:
        row = entry.row
        for candidate in row.candidates:
            # A row that is not searched has more seeds, but is plotted with those of the search.
            names = (
                sweep.list_candidate_search_trials(candidate) if has_search else candidate.trials
            )
            scores = list(filter(None, (sweep.get_search_score(row, name) for name in names)))
            if scores:
                yield _ScoredCandidate(
                    entry,
                    candidate.values if row.is_searched else {},
                    SeedScores([score.value for score in scores]),
                    replace(scores[0], value=0),
                    row.is_searched and candidate is entry.best_candidate,
                    find_origin(sweep, names),
                )


def _build_chart(
    experiment: Experiment, key: str, candidates: Sequence[_ScoredCandidate]
) -> Chart | None:
    """Return the chart of `candidates` against `key`, or None if they have under two values."""
    values = [candidate.settings[key] for candidate in candidates if key in candidate.settings]
    categories = sorted(deduplicate(map(format_setting_value, values)), key=_parse_sort_key)
    if len(categories) < 2:
        return None
    is_sampled = is_sampled_search(experiment.sweep)
    selection = candidates[0].selection
    label = "λ" if key == LAMBDA_KEY else key
    title = f"Dev {get_metric_heading(selection.metric)} against {label}"
    chart = Chart(title, label, get_dev_heading(selection.metric), [])
    if is_sampled and all(type(value) in (int, float) for value in values):
        chart.x_scale = "log" if 0 < _MIN_LOG_RATIO * min(values) <= max(values) else "linear"
    else:
        chart.categories = categories

    groups = defaultdict(list)
    for candidate in candidates:
        # Sampled candidates differ in every key, so each would otherwise have its own series.
        settings = get_row_settings(candidate.entry.row) if is_sampled else candidate.settings
        if is_sampled and key not in candidate.settings and not _is_reported(candidate):
            continue
        other_settings = {name: value for name, value in settings.items() if name != key}
        groups[format_settings(other_settings)].append(candidate)
    for name, colour_index in _assign_colours(experiment, groups).items():
        group = [candidate for candidate in groups[name] if key in candidate.settings]
        series = Series(
            merge_origins(candidate.origin for candidate in groups[name]).format_label(name),
            colour_index,
            "level" if not group else "dots" if is_sampled else "line",
            [_build_point(experiment, chart, key, member) for member in group or groups[name]],
        )
        series.points.sort(key=lambda point: point.x)
        chart.series.append(series)
    chart.caption = " ".join(_list_caption_sentences(experiment, chart, key, candidates))
    return chart


def _is_reported(candidate: _ScoredCandidate) -> bool:
    """Return whether the results table shows `candidate`."""
    return candidate.is_chosen or not candidate.entry.row.is_searched


def _build_point(
    experiment: Experiment, chart: Chart, key: str, candidate: _ScoredCandidate
) -> Point:
    """Return the point of `candidate` in `chart`. Its tooltip has every searched value."""
    if key not in candidate.settings:
        return Point.from_seed_scores(0, candidate.scores, f"no {key}")
    value = candidate.settings[key]
    x = chart.categories.index(format_setting_value(value)) if chart.categories else value
    cells = build_value_cells(experiment.sweep, {key: value} | candidate.values)
    label = " ".join(f"{name}={cell}" for name, cell in cells.items())
    point = Point.from_seed_scores(x, candidate.scores, label)
    return replace(point, is_chosen=candidate.is_chosen)


def _list_caption_sentences(
    experiment: Experiment, chart: Chart, key: str, candidates: Sequence[_ScoredCandidate]
) -> Iterator[str]:
    """Yield the sentences that explain `chart`."""
    if key == LAMBDA_KEY:
        yield LAMBDA_DEFINITION
    if any(series.style == "level" for series in chart.series):
        yield f"A dashed line is a system without {chart.x_label}."
    if any(len(candidate.values) > 1 for candidate in candidates) and not chart.categories:
        yield "Each dot is a candidate, and the other searched keys also vary between dots."
    has_seeds = any(len(candidate.scores.values) > 1 for candidate in candidates)
    yield f"Whiskers run from {SEED_RANGE}." if has_seeds else "One seed each."
    yield describe_selection(candidates[0].selection)
    if experiment.sweep.record.stopped:
        yield "Candidates that halving stopped are only in the table."


def _assign_colours(
    experiment: Experiment, groups: dict[str, list[_ScoredCandidate]]
) -> dict[str, int]:
    """Return the colour index of each series to plot. A featured row keeps its usual colour.

    If there are too many series, featured rows and those with a chosen point are kept first.
    """
    featured = {entry.name: index for index, entry in enumerate(experiment.featured_rows)}

    def compute_rank(name: str) -> tuple[bool, bool]:
        """Return the sort key of a series."""
        return name not in featured, not any(candidate.is_chosen for candidate in groups[name])

    kept_names = sorted(groups, key=compute_rank)[:MAX_FEATURED_ROWS]
    names = [name for name in groups if name in kept_names]
    used_indices = {featured[name] for name in names if name in featured}
    free_indices = (index for index in range(MAX_FEATURED_ROWS) if index not in used_indices)
    return {name: featured[name] if name in featured else next(free_indices) for name in names}


def _parse_sort_key(value: str) -> float:
    """Return `value` as a number, or infinity so that text sorts after numbers."""
    try:
        return float(value)
    except ValueError:
        return math.inf
