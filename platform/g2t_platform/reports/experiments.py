"""Groups a sweep's rows into experiments, within which scores are comparable."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from g2t_platform.reports.origin import Origin, find_origin
from g2t_platform.results.evaluation_split import select_reported_split
from g2t_platform.results.seed_scores import SeedScores, collect_seed_scores
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import Candidate, SweepRow
from g2t_platform.results.trial_record import TrialRecord

_EVALUATION_KEYS = ("data", "eval.data", "metrics.protocol", "eval.limit", "eval.dev_limit")
"""The config keys that determine which graphs are scored, and how."""
MAX_FEATURED_ROWS = 8
"""A plot with more systems than this is not readable."""


@dataclass(eq=False)
class RowResult:
    """A sweep row with its best candidate and that candidate's finished trials."""

    name: str
    row: SweepRow
    best_candidate: Candidate | None
    """The best candidate on dev. None while the search is pending, or if all of it failed."""
    results: list[TrialRecord]
    origin: Origin

    @property
    def label(self) -> str:
        """The name with the mark of its origin, for a legend or a title."""
        return self.origin.format_label(self.name)

    def get_scores(self, split: str) -> dict[str, SeedScores]:
        """Return the per-seed scores on `split`, keyed by metric."""
        return collect_seed_scores(self.results, split)


@dataclass
class Experiment:
    """The rows of a sweep that were scored on the same graphs under the same protocol."""

    sweep: Sweep
    name: str
    """The settings that distinguish it from the sweep's other experiments, if there are any."""
    row_results: list[RowResult]
    """Imported rows come last, so that the baseline is a trained row if there is one."""

    @cached_property
    def finished_rows(self) -> list[RowResult]:
        """The rows that have at least one result. The first is the baseline."""
        return [row_result for row_result in self.row_results if row_result.results]

    @property
    def trained_rows(self) -> list[RowResult]:
        """The finished rows that are not imported."""
        return [entry for entry in self.finished_rows if not entry.origin.is_imported]

    @property
    def minimized_scores(self) -> set[str]:
        """The names of the scores for which lower is better."""
        trials = (trial for entry in self.finished_rows for trial in entry.results)
        return {name for trial in trials for name in trial.result.minimized_scores}

    @property
    def has_several_seeds(self) -> bool:
        return any(len(entry.results) > 1 for entry in self.finished_rows)

    @cached_property
    def featured_rows(self) -> list[RowResult]:
        """The rows that plots and examples show: the baseline and the best others on dev."""
        ranked_rows = sorted(self.finished_rows[1:], key=_compute_dev_rank, reverse=True)
        best = ranked_rows[: MAX_FEATURED_ROWS - 1]
        return [row for row in self.finished_rows if row in best or row is self.finished_rows[0]]

    @property
    def first_trial(self) -> TrialRecord:
        """A representative trial. All trials share its scored graphs of the reported split."""
        return self.finished_rows[0].results[0]

    @property
    def split(self) -> str | None:
        """The split that scores are reported on, or None if no trial was evaluated."""
        return select_reported_split(self.first_trial.graphs) if self.finished_rows else None

    def format_title(self, title: str) -> str:
        """Return `title` with the experiment's name, if it has one."""
        return f"{title} ({self.name})" if self.name else title

    def is_sample(self, split: str) -> bool:
        """Return whether only a subset of `split` was scored."""
        return self.first_trial.graphs[split] < self.first_trial.provenance.data.graphs[split]

    def format_scored_graphs(self, split: str) -> str:
        """Return how many graphs of `split` were scored, such as "all 50 dev graphs"."""
        trial = self.first_trial
        return format_graph_count(trial.graphs[split], trial.provenance.data.graphs[split], split)

    def get_context(self, split: str | None = None) -> dict[str, str]:
        """Return the profile, data, protocol and scored graphs, which accompany every score.

        `split` defaults to the reported split.
        """
        context = {"profile": self.sweep.record.profile}
        if self.finished_rows:
            data = self.first_trial.provenance.data
            context |= {"data": data.name, "protocol": data.protocol}
        if self.split:
            context["scored on"] = self.format_scored_graphs(split or self.split)
            if overlap := self.format_overlap(split or self.split):
                context["also in train"] = overlap
        return context

    def format_overlap(self, split: str) -> str | None:
        """Return how many scored graphs are also in train, if the trials recorded it."""
        count = self.first_trial.result.graphs_in_train.get(split)
        return None if count is None else f"{count:,} of {self.first_trial.graphs[split]:,}"


def group_experiments(sweep: Sweep) -> list[Experiment]:
    """Return one experiment for each distinct combination of evaluation settings in `sweep`."""
    groups: dict[tuple[Any, ...], list[RowResult]] = defaultdict(list)
    entries = [_build_row_result(sweep, row) for row in sweep.record.rows]
    for entry in sorted(entries, key=lambda entry: entry.origin.is_imported):
        groups[_find_group_key(entry, groups)].append(entry)
    experiments = []
    for values, row_results in groups.items():
        distinguishing_settings = {
            key: values[index]
            for index, key in enumerate(_EVALUATION_KEYS)
            if any(other_values[index] != values[index] for other_values in groups)
        }
        experiments.append(Experiment(sweep, format_settings(distinguishing_settings), row_results))
    return experiments


def format_graph_count(scored_count: int, total_count: int, split: str) -> str:
    """Return how many graphs of `split` were scored.

    >>> format_graph_count(8, 50, "dev"), format_graph_count(50, 50, "dev")
    ('a sample of 8 of 50 dev graphs', 'all 50 dev graphs')
    """
    quantity = f"a sample of {scored_count:,} of" if scored_count < total_count else "all"
    return f"{quantity} {total_count:,} {split} graphs"


def get_main_score_name(scores: dict[str, float]) -> str | None:
    """Return the score to show where only one fits: `bleu`, or else the first of `scores`."""
    return "bleu" if "bleu" in scores else next(iter(scores), None)


def format_settings(settings: dict[str, Any]) -> str:
    """Return `settings` as a display name: `key=value` pairs, with the system by name only.

    >>> format_settings({"system": "saca_dgp", "dgp.lambda": 0.001, "input.markers": True})
    'saca_dgp dgp.lambda=0.001 input.markers=true'
    """
    return " ".join(
        value if key == "system" else f"{key}={format_setting_value(value)}"
        for key, value in settings.items()
    )


def format_setting_value(value: Any) -> str:
    """Return `value` in command-line syntax."""
    if isinstance(value, list):
        return ",".join(map(format_setting_value, value))
    if isinstance(value, bool):
        return str(value).lower()
    return "null" if value is None else str(value)


def get_row_settings(row: SweepRow) -> dict[str, Any]:
    """Return the settings that distinguish `row` from the other rows of its experiment."""
    return {key: value for key, value in row.settings.items() if key not in _EVALUATION_KEYS}


def get_backbone_name(trial: TrialRecord) -> str | None:
    """Return the backbone of `trial`, or None if its model has none.

    The parameter counts decide, because the config names a backbone in either case.
    """
    parameters = trial.result.parameters
    return None if parameters.added == parameters.total else trial.backbone


def _build_row_result(sweep: Sweep, row: SweepRow) -> RowResult:
    """Return `row` with its best candidate and that candidate's finished trials."""
    best_candidate = sweep.get_best_candidate(row)
    results = sweep.get_results(best_candidate.trials if best_candidate else [])
    origin = find_origin(sweep, (trial.name for trial in results))
    return RowResult(format_settings(get_row_settings(row)), row, best_candidate, results, origin)


def _find_group_key(
    entry: RowResult, groups: dict[tuple[Any, ...], list[RowResult]]
) -> tuple[Any, ...]:
    """Return the key of the experiment of `entry`. It starts with the `_EVALUATION_KEYS` values.

    An imported row joins one of `groups` that scored the same graphs, preferring equal settings.
    """
    config = (entry.best_candidate or entry.row.candidates[0]).config
    values = tuple(config.get(key) for key in _EVALUATION_KEYS)
    if not entry.origin.is_imported:
        return values
    scored_graphs = _identify_scored_graphs(entry.results[0])
    for key in sorted(groups, key=lambda key: key != values):
        trials = (trial for member in groups[key] for trial in member.results)
        if scored_graphs in map(_identify_scored_graphs, trials):
            return key
    return *values, scored_graphs


def _identify_scored_graphs(trial: TrialRecord) -> tuple[Any, ...]:
    """Return the corpus fingerprint, the protocol, the reported split and its scored indices."""
    data = trial.provenance.data
    split = select_reported_split(trial.graphs)
    return data.fingerprint, data.protocol, split, *trial.result.rows.get(split or "", ())


def _compute_dev_rank(row_result: RowResult) -> float:
    """Return the mean selection score of `row_result`, higher being better, or -inf without one."""
    scores = filter(None, (trial.selection for trial in row_result.results))
    return fmean([score.sign * score.value for score in scores] or [-math.inf])
