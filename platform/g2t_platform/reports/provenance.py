"""Reports what a rerun of a sweep needs: its command, code, data, hardware and trials."""

import shlex
from collections import Counter, defaultdict
from dataclasses import asdict

from g2t_core.serialization import flatten_dict
from g2t_platform.reports.experiments import (
    RowResult,
    format_setting_value,
    format_settings,
    get_main_score_name,
)
from g2t_platform.reports.origin import ORIGIN_COLUMN, Origin, find_origin
from g2t_platform.reports.table import Cells, Number, Table, get_metric_heading
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import SweepRecord
from g2t_platform.results.trial_record import TrialRecord

_COMMANDS_WITH_PROFILE = ("sweep", "train", "evaluate", "reproduce")


def format_sweep_command(record: SweepRecord) -> str | None:
    """Return the shell command that ran the sweep, or None if `record` does not have it.

    A command that takes `profile` always states it, because its default depends on the machine.
    """
    if not record.arguments:
        return None
    arguments = list(record.arguments)
    has_profile = any(argument.replace(" ", "").startswith("profile=") for argument in arguments)
    if arguments[0] in _COMMANDS_WITH_PROFILE and not has_profile:
        arguments.append(f"profile={record.profile}")
    return shlex.join(["g2t", *arguments])


def format_trial_command(sweep: Sweep, entry: RowResult) -> str:
    """Return the shell command that trains the first finished seed of `entry`.

    It states every key, so its meaning does not change when a default does.
    """
    trial = entry.results[0]
    label = {"label": trial.provenance.label} if trial.provenance.label else {}
    settings = {"profile": sweep.record.profile} | label | flatten_dict(trial.config)
    arguments = [f"{key}={format_setting_value(value)}" for key, value in settings.items()]
    return shlex.join(["g2t", "train", *arguments])


def build_provenance_table(sweep: Sweep) -> Table:
    """Build the table of each provenance field's values, with the number of trials of each."""
    value_counts: dict[str, Counter[str | Origin]] = defaultdict(Counter)
    trials = sweep.get_results(sweep.list_required_trials())
    for trial in trials:
        if origin := find_origin(sweep, [trial.name]):
            value_counts[ORIGIN_COLUMN][origin] += 1
        provenance = asdict(trial.provenance)
        data = dict(provenance.pop("data"))
        for key, value in flatten_dict({data.pop("name"): data, **provenance}).items():
            if value != "":
                value_counts[key]["unknown" if value is None else format_setting_value(value)] += 1
    if set(value_counts["hardware.group_size"]) <= {"1"}:
        del value_counts["hardware.group_size"]
    rows: list[Cells] = [
        {"fact": key, "value": value, "trials": "all" if count == len(trials) else str(count)}
        for key, counts in value_counts.items()
        for value, count in counts.items()
    ]
    return Table("provenance", "Code, data and machines", rows, ["fact", "value", "trials"])


def build_trials_table(sweep: Sweep) -> Table:
    """Build the table of each trial's settings, status and main score."""
    grouped_rows: list[list[Cells]] = []
    for row in sweep.record.rows:
        best_candidate = sweep.get_best_candidate(row)
        for candidate in row.candidates:
            settings = format_settings(row.get_candidate_settings(candidate))
            is_chosen = candidate is best_candidate
            names = candidate.trials if is_chosen else sweep.list_candidate_search_trials(candidate)
            grouped_rows += [
                [
                    {"trial": name, "settings": settings},
                    *_build_trial_cells(sweep, name, index, is_chosen),
                ]
                for index, name in enumerate(names)
            ]
    notes = ["A candidate that lost on dev shows no test score."]
    context = {"profile": sweep.record.profile}
    table = Table.from_cell_groups("trials", "Trials", grouped_rows, notes, context)
    table.minimized_columns = {
        f"{split} {get_metric_heading(metric)}"
        for trial in sweep.results.values()
        for split in trial.scores
        for metric in trial.result.minimized_scores
    }
    return table


def _build_trial_cells(sweep: Sweep, name: str, index: int, is_chosen: bool) -> list[Cells]:
    """Return the cell groups of the trial `name`, which is at `index` among its candidate's."""
    trial = sweep.results.get(name)
    record = trial or sweep.models.get(name)
    origin = find_origin(sweep, [name])
    status = sweep.get_status(name)
    seeds = sweep.record.seeds
    state_cells: Cells = {
        "seed": str(trial.seed if trial else seeds[index] if index < len(seeds) else ""),
        "state": "trained" if record and status == "pending" else status,
    }
    if record and not origin.is_imported:
        state_cells["steps"] = Number(record.result.steps)
        state_cells["best step"] = Number(record.result.best_step)
    return [
        {**origin.build_cells()},
        state_cells,
        _build_score_cells(trial, "dev") if trial else {},
        _build_score_cells(trial, "test") if trial and is_chosen else {},
        {"protocol": trial.provenance.data.protocol} if trial else {},
    ]


def _build_score_cells(trial: TrialRecord, split: str) -> Cells:
    """Return the main score of `trial` on `split` and its number of graphs, if it was scored."""
    scores = trial.scores.get(split, {})
    if not (metric := get_main_score_name(scores)):
        return {}
    return {
        f"{split} {get_metric_heading(metric)}": Number(scores[metric], ".2f"),
        f"{split} graphs": Number(trial.graphs[split]),
    }
