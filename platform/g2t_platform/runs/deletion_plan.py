"""Decides what `g2t runs delete` may delete, so that every other result keeps its files."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from g2t_core.errors import UserError
from g2t_platform.reports.imported_rows import find_matching_imports
from g2t_platform.results.model_store import ModelStore
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import SweepRecord
from g2t_platform.runs.inventory import Inventory, list_trials
from g2t_platform.selection.runs import TrialSet
from g2t_platform.tracking.sync_markers import LEASE_SECONDS


@dataclass
class DeletionPlan:
    """The changes of one deletion."""

    description: str
    directories: list[str] = field(default_factory=list)
    """The storage prefixes to delete."""
    freed_bytes: int = 0
    notes: list[str] = field(default_factory=list)
    """What is kept, and why."""
    deleted_sweep: str | None = None
    edited_record: SweepRecord | None = None
    """The new record of a sweep that loses only some of its trials."""
    stale_reports: list[str] = field(default_factory=list)
    """The remaining sweeps whose stored reports show a deleted result."""

    @property
    def is_empty(self) -> bool:
        return not (self.directories or self.deleted_sweep or self.edited_record)


def plan_deletion(inventory: Inventory, trial_set: TrialSet) -> DeletionPlan:
    """Return the plan that deletes `trial_set`, apart from what other results use.

    A row whose trials are all in `trial_set` leaves its sweep, and a sweep without rows is deleted.
    Any other deleted trial becomes pending.

    Raises:
        UserError: The sweep or one of the trials is running.
    """
    names = set(trial_set.names)
    sweep = inventory.sweeps[trial_set.sweep] if trial_set.sweep else None
    _check_not_running(inventory, sweep, names)
    plan = DeletionPlan(f"the trial {trial_set.names[0]}")
    candidates = inventory.list_directories(names)
    used_directories = set()
    for other in inventory.sweeps.values():
        if other is sweep:
            used_directories |= inventory.list_directories(set(_list_used_trials(other)) - names)
        elif shared := candidates & inventory.list_directories(_list_used_trials(other)):
            used_directories |= shared
            plan.notes.append(f"Keeps {_count_contents(shared)} that {other.record.name} uses.")
    directories = candidates - used_directories
    directories |= _find_dependent_trials(inventory, directories)
    if sweep:
        _plan_sweep_changes(inventory, plan, sweep, names, directories)
    directories |= _find_unused_corpora(inventory, plan, names, directories)
    plan.directories = sorted(directories)
    plan.freed_bytes = inventory.count_bytes(directories)
    plan.stale_reports = [
        name for name in plan.stale_reports if inventory.list_keys(f"reports/{name}")
    ]
    return plan


def plan_weights_deletion(inventory: Inventory, trial_set: TrialSet) -> DeletionPlan:
    """Return the plan that deletes the weights and checkpoints of rejected candidates.

    Raises:
        UserError: The sweep is running, or `trial_set` belongs to no sweep.
    """
    if not trial_set.sweep:
        raise UserError(f"{trial_set.names[0]} belongs to no sweep, so no search has rejected it")
    sweep = inventory.sweeps[trial_set.sweep]
    _check_not_running(inventory, sweep, trial_set.names)
    rejected_trials = _list_rejected_trials(sweep).intersection(trial_set.names)
    directories_by_model = {
        model: directories
        for model in map(inventory.get_model_name, rejected_trials)
        if (directories := _list_weight_directories(inventory, model))
    }
    notes = []
    for other in inventory.sweeps.values():
        needed_trials = set(list_trials(other.record.rows))
        if not inventory.is_running(other):
            needed_trials = set(_list_used_trials(other)) - _list_rejected_trials(other)
        if kept_models := directories_by_model.keys() & map(
            inventory.get_model_name, needed_trials
        ):
            notes.append(f"Keeps {len(kept_models)} model(s) that {other.record.name} needs.")
            for model in kept_models:
                del directories_by_model[model]
    if any(row.is_ranked_on_final_scores for row in sweep.record.rows):
        notes.append("Keeps the models of a search over decode.* keys, which ranks by decoding.")
    directories = sorted(name for names in directories_by_model.values() for name in names)
    description = (
        f"the weights of {len(directories_by_model)} rejected model(s) of {trial_set.sweep}"
    )
    return DeletionPlan(description, directories, inventory.count_bytes(directories), notes)


def _check_not_running(inventory: Inventory, sweep: Sweep | None, trials: Iterable[str]) -> None:
    """Raise `UserError` if `sweep` is running or, without a sweep, one of `trials` is."""
    if sweep:
        running_name = sweep.record.name if inventory.is_running(sweep) else None
    else:
        running_name = next(filter(inventory.is_training, trials), None)
    if running_name:
        raise UserError(
            f"{running_name} is running; stop it first. A killed run counts as running for up to "
            f"{LEASE_SECONDS} seconds"
        )


def _list_used_trials(sweep: Sweep) -> list[str]:
    """Return the trials that are results of `sweep`, or that it may still run."""
    undecided_rows = filter(sweep.is_search_pending, sweep.record.rows)
    names = [*sweep.list_required_trials(), *list_trials(undecided_rows)]
    return [name for name in names if name not in sweep.record.stopped]


def _list_rejected_trials(sweep: Sweep) -> set[str]:
    """Return the trials of the candidates that no rerun of `sweep` can choose.

    Candidates that are ranked on final scores are ranked anew by each decoding, and a failed
    trial can still change its candidate's rank.
    """
    rejected: set[str] = set()
    eligible: set[str] = set()
    for row in sweep.record.rows:
        best = None if row.is_ranked_on_final_scores else sweep.get_best_candidate(row)
        for candidate in row.candidates:
            search_trials = sweep.list_candidate_search_trials(candidate)
            has_failed = "failed" in map(sweep.get_status, search_trials)
            is_rejected = best and candidate is not best and not has_failed
            (rejected if is_rejected else eligible).update(candidate.trials)
    return rejected - eligible


def _list_weight_directories(inventory: Inventory, model_name: str) -> list[str]:
    """Return the stored directories of a model's weights and checkpoints."""
    # Format version 1 kept checkpoints in the trial.
    directories = [f"{parent}/{model_name}/checkpoints" for parent in ("models", "trials")]
    if model := ModelStore(inventory.storage, model_name).load_record():
        directories.append(model.weights_prefix)
    return list(filter(inventory.list_keys, directories))


def _find_dependent_trials(inventory: Inventory, directories: set[str]) -> set[str]:
    """Return the directories of all trials whose model is in `directories`.

    No sweep uses them, or the model would be kept. A trial's name has its model's system and seed.
    """
    models = {directory.split("/")[1] for directory in directories}
    prefixes = {name.rpartition("-")[0] for name in models}
    return {
        f"trials/{name}"
        for name in inventory.list_names("trials")
        if name.rpartition("-")[0] in prefixes and inventory.get_model_name(name) in models
    }


def _plan_sweep_changes(
    inventory: Inventory, plan: DeletionPlan, sweep: Sweep, names: set[str], directories: set[str]
) -> None:
    """Add to `plan` how `sweep` changes without the trials `names`, and the reports that do.

    If the whole sweep is deleted, its report is added to `directories`.
    """
    record = sweep.record
    contents = _count_contents(directories)
    rows = [row for row in record.rows if not names.issuperset(list_trials([row]))]
    if not rows:
        plan.description = f"{record.name}, with {contents}"
        plan.deleted_sweep = record.name
        directories.add(record.report_prefix)
    elif directories or len(rows) < len(record.rows):
        removed_count = len(record.rows) - len(rows)
        removed_rows = f"{removed_count} row(s), " if removed_count else ""
        plan.description = f"{removed_rows}{contents} of {record.name}"
        failed = {name: error for name, error in record.failed.items() if name not in names}
        remaining_names = set(list_trials(rows))
        stopped = {name: stop for name, stop in record.stopped.items() if name in remaining_names}
        plan.edited_record = replace(record, rows=rows, failed=failed, stopped=stopped)
        plan.stale_reports.append(record.name)
        if names & remaining_names:
            plan.notes.append("The sweep lists these trials as pending, until it runs them again.")
    if record.is_import:
        plan.stale_reports += [
            name
            for name, other in inventory.sweeps.items()
            if any(find_matching_imports(inventory.storage, other, [sweep]))
        ]


def _find_unused_corpora(
    inventory: Inventory, plan: DeletionPlan, names: set[str], directories: set[str]
) -> set[str]:
    """Return the directories of the stored evaluation splits that only deleted trials use."""
    remaining_sweeps = [
        sweep for name, sweep in inventory.sweeps.items() if name != plan.deleted_sweep
    ]
    # A running sweep has stored its split before any of its trials names it.
    if not plan.deleted_sweep or any(map(inventory.is_running, remaining_sweeps)):
        return set()
    used = {
        trial.provenance.data.fingerprint
        for sweep in remaining_sweeps
        for name, trial in sweep.results.items()
        if f"trials/{name}" not in directories
    }
    trials = filter(None, map(inventory.load_trial, names))
    unused = {trial.provenance.data.fingerprint for trial in trials} - used
    return {f"corpora/{fingerprint}" for fingerprint in unused}


def _count_contents(directories: set[str]) -> str:
    """Return the numbers of trials and models in `directories`, as a phrase.

    >>> _count_contents({"trials/a", "trials/b", "models/c"}), _count_contents({"models/c"})
    ('2 trial(s) and 1 model(s)', '1 model(s)')
    """
    counts = {
        kind: sum(directory.startswith(f"{kind}s/") for directory in directories)
        for kind in ("trial", "model")
    }
    return (
        " and ".join(f"{count} {kind}(s)" for kind, count in counts.items() if count) or "0 trials"
    )
