"""The state, step, dev score and disk use of sweeps and trials. Field names are JSON keys."""

from collections import Counter
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from g2t_core.results import CurvePoint, SelectionScore
from g2t_platform.results.model_store import ModelStore
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.weights import get_manifest_key
from g2t_platform.runs.inventory import Inventory, list_trials
from g2t_platform.selection.runs import TrialSet


@dataclass
class DevScore:
    """A score on dev under the `select.*` settings."""

    metric: str
    value: float


@dataclass
class TrialSummary:
    """One trial, as `g2t runs show` prints it."""

    name: str
    state: str
    """running, pending, interrupted, failed, stopped, finished, weights deleted or imported."""
    step: int | None
    total_steps: int | None
    dev: DevScore | None
    """The score of the kept checkpoint, or the latest score if training has not finished."""
    bytes: int
    """The size of the trial and its model, which other trials may share."""
    model: str | None
    weights: str | None
    """The URI of the weights, if they are stored."""
    error: str | None
    other_code: list[str]
    scores: dict[str, dict[str, float]]
    """By split. A candidate that was not chosen has no test scores here."""
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int | None = None
    is_chosen: bool | None = None
    """Whether its candidate is the best on dev. None without a search, or while it is undecided."""


@dataclass
class SweepSummary:
    """One sweep, as `g2t runs list` prints it."""

    name: str
    command: str
    started: float
    state: str
    """running, failed, interrupted, finished or imported."""
    trial_counts: dict[str, int]
    """The number of trials in each state."""
    step: int | None
    """The sum of the steps of the running trials, or None if none is running."""
    total_steps: int | None
    dev: DevScore | None
    """The best mean over the seeds of a row's chosen candidate, if the rows are comparable."""
    bytes: int
    """The size of its trials, models and report. Other sweeps may share some of them."""
    arguments: list[str]


def summarize_sweep(inventory: Inventory, sweep: Sweep) -> SweepSummary:
    """Return the summary of `sweep`."""
    record = sweep.record
    names = list_trials(record.rows)
    trials = summarize_trials(inventory, TrialSet(record.name, names))
    counts = Counter(trial.state for trial in trials)
    if deferred_count := sweep.count_deferred_trials():
        counts["pending"] += deferred_count
    if inventory.is_running(sweep):
        state = "running"
    elif counts["pending"] or counts["interrupted"]:
        state = "interrupted"
    elif counts["failed"]:
        state = "failed"
    else:
        state = "imported" if record.is_import else "finished"
    running = {trial.model: trial for trial in trials if trial.state == "running"}.values()
    return SweepSummary(
        name=record.name,
        command=record.command,
        started=record.started,
        state=state,
        trial_counts=dict(counts),
        step=sum(trial.step or 0 for trial in running) if running else None,
        total_steps=sum(trial.total_steps or 0 for trial in running) or None,
        dev=_compute_best_row_score(sweep),
        bytes=inventory.count_bytes([*inventory.list_directories(names), record.report_prefix]),
        arguments=record.arguments,
    )


def summarize_trials(inventory: Inventory, trial_set: TrialSet) -> list[TrialSummary]:
    """Return the trials of `trial_set`, without the seeds that a rejected candidate never runs."""
    if not trial_set.sweep:
        return [_summarize_trial(inventory, None, name) for name in trial_set.names]
    sweep = inventory.sweeps[trial_set.sweep]
    names = set(trial_set.names)
    listed_names = names.intersection(sweep.list_required_trials()) or names
    summaries: dict[str, TrialSummary] = {}
    for row in sweep.record.rows:
        best = sweep.get_best_candidate(row)
        for candidate in row.candidates:
            for seed, name in zip(sweep.record.seeds, candidate.trials, strict=False):
                if name not in listed_names or name in summaries:
                    continue
                summary = summaries[name] = _summarize_trial(inventory, sweep, name)
                summary.settings = row.get_candidate_settings(candidate)
                summary.seed = seed
                summary.is_chosen = candidate is best if best and row.is_searched else None
                if candidate is not best:
                    summary.scores.pop("test", None)
    return list(summaries.values())


def _summarize_trial(inventory: Inventory, sweep: Sweep | None, name: str) -> TrialSummary:
    """Return the summary of the trial `name`, apart from its position in `sweep`."""
    storage = inventory.storage
    summary = TrialSummary(
        name=name,
        state=sweep.get_status(name) if sweep else "pending",
        step=None,
        total_steps=None,
        dev=None,
        bytes=inventory.count_bytes(inventory.list_directories([name])),
        model=inventory.get_model_name(name),
        weights=None,
        error=None,
        other_code=sweep.record.other_code.get(name, []) if sweep else [],
        scores={},
    )
    if sweep and summary.state == "stopped":
        stop = sweep.record.stopped[name]
        summary.step = int(stop["step"])
        summary.dev = _find_latest_dev_score([stop])
        return summary
    trial = inventory.load_trial(name)
    model = sweep.models.get(name) if sweep else ModelStore(storage, name).load_record()
    if trial:
        summary.scores = dict(trial.scores)
    if trial and trial.is_imported:
        summary.state, summary.model = "imported", None
        return summary
    weights_prefix = trial.model_prefix if trial else model.weights_prefix if model else None
    if weights_prefix and inventory.has_file(get_manifest_key(weights_prefix)):
        summary.weights = storage.get_uri(weights_prefix)
    if trained := trial or model:
        summary.step, summary.total_steps = trained.result.steps, trained.result.planned_steps
        score = trial.selection if trial else trained.result.selection
        summary.dev = DevScore(score.metric, score.value) if score else None
    elif status := inventory.load_status(name):
        summary.step, summary.total_steps = status.step, status.total_steps
        summary.dev = _find_latest_dev_score(status.curves)
    if trial:
        summary.state = "finished" if summary.weights else "weights deleted"
    elif inventory.is_training(name):
        summary.state = "running"
    elif sweep and summary.state == "failed":
        summary.error = sweep.record.failed[name]
    elif sweep and inventory.is_running(sweep):
        summary.state = "running" if model else "pending"  # A trained model is being evaluated.
    elif summary.bytes:
        summary.state = "interrupted"
    return summary


def _find_latest_dev_score(curves: list[CurvePoint]) -> DevScore | None:
    """Return the last score on dev in `curves`, or None if there is none."""
    scores = (
        DevScore(key.removeprefix("dev_"), value)
        for point in reversed(curves)
        for key, value in point.items()
        if key.startswith("dev_")
    )
    return next(scores, None)


def _compute_best_row_score(sweep: Sweep) -> DevScore | None:
    """Return the best mean dev score of a chosen candidate, or None if the rows' setups differ."""
    row_scores: list[list[SelectionScore]] = []
    setups = set()
    for row in sweep.record.rows:
        best = sweep.get_best_candidate(row)
        trials = sweep.get_results(best.trials) if best else []
        if scores := [trial.selection for trial in trials if trial.selection]:
            row_scores.append(scores)
            first = scores[0]
            setups.add((trials[0].config.get("data"), first.metric, first.protocol, first.graphs))
    if len(setups) != 1:
        return None
    first = row_scores[0][0]
    means = (fmean(score.value for score in scores) for scores in row_scores)
    return DevScore(first.metric, max(means, key=lambda mean: first.sign * mean))
