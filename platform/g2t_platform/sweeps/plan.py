"""Expands a spec into named trials, and validates them before any of them starts."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from g2t_core.data.corpus import Corpus
from g2t_core.errors import UserError
from g2t_core.serialization import to_dict
from g2t_core.training.trial import check_scoring, check_trial
from g2t_core.training.trial_config import TrialConfig
from g2t_platform import datasets
from g2t_platform.config.keys import Settings
from g2t_platform.config.stored import restore_trial_config
from g2t_platform.results.naming import compute_digest
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import Candidate, SweepRecord, SweepRow, load_sweep_records
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.storage import Storage
from g2t_platform.sweeps.reuse import StoredWork
from g2t_platform.sweeps.rows import build_candidate, build_rows, get_search_space
from g2t_platform.sweeps.spec import SweepSpec
from g2t_platform.sweeps.studies import Study, compute_study_name
from g2t_platform.trials.builder import TrialBuilder
from g2t_platform.trials.trial import Trial


@dataclass(frozen=True)
class PendingWork:
    """The first stage that a pending trial has to run, and why."""

    stage: str
    reason: str
    """Empty if nothing similar is stored."""


@dataclass
class Plan:
    """A sweep with everything that is needed to run its trials."""

    sweep: Sweep
    spec: SweepSpec
    trials: dict[str, Trial]
    """Every candidate with every seed, by name. `sweep` determines which of them are required."""
    work: dict[str, PendingWork] = field(default_factory=dict)
    """What each trial needed when the plan was made, for those that were pending."""
    studies: list[Study] = field(default_factory=list)
    """The Optuna search of each row that has one."""

    def load_candidate_results(self, candidate: Candidate, storage: Storage) -> None:
        """Store the sweep's record with the new `candidate`, and load what it has in storage."""
        self.sweep.record.save(storage)
        for name, model_name in zip(candidate.trials, candidate.models, strict=True):
            if record := TrialStore(storage, name).load_record():
                self.sweep.results[name] = record
            else:
                self.sweep.load_model(storage, name, model_name)


class TrialRegistry:
    """Names the trials of one plan, and keeps them by name."""

    def __init__(self, storage: Storage, builder: TrialBuilder, accept_other_code: bool) -> None:
        self.trials: dict[str, Trial] = {}
        self.other_code: dict[str, list[str]] = {}
        self.stored_work = StoredWork(storage)
        self._storage = storage
        self._builder = builder
        self._accept_other_code = accept_other_code

    def register_config(self, config: TrialConfig) -> tuple[str, str]:
        """Add the trial of `config`, and return its name and that of its model."""
        trial = self._builder.build_trial(config)
        name = trial.name
        if self._accept_other_code and not TrialStore(self._storage, name).load_record():
            trial, name, modules = self._find_result_of_other_code(trial)
            if modules:
                self.other_code[name] = modules
        self.trials[name] = trial
        return name, trial.model_name

    def _find_result_of_other_code(self, trial: Trial) -> tuple[Trial, str, list[str]]:
        """Return `trial` on the most similar stored model, its name, and the modules that differ.

        The name is that of a finished trial, if one has the same settings in all stages.
        """
        for model, difference in self.stored_work.compare_models(trial):
            if difference.settings:
                break
            reusing = (
                trial if model.name == trial.model_name else replace(trial, given_model=model.name)
            )
            for record, differences in self.stored_work.compare_trials(reusing):
                if not any(other.settings for other in differences.values()):
                    later_modules = (
                        name for other in differences.values() for name in other.modules
                    )
                    return reusing, record.name, sorted({*difference.modules, *later_modules})
            if reusing.find_next_stage(self._storage, model) != "train":
                return reusing, reusing.name, difference.modules
        return trial, trial.name, []


def make_plan(
    spec: SweepSpec,
    storage: Storage,
    command: str = "sweep",
    load_corpus: Callable[..., Corpus] = datasets.load_corpus,
) -> Plan:
    """Return the plan of `spec`, with the results that `storage` already holds.

    Args:
        command: `sweep` or `train`. It is stored in the record, and profile rules can test it.
        load_corpus: Replaces `datasets.load_corpus`, so that several plans can share a cache.

    Raises:
        UserError: If the data cannot be loaded or a pending trial cannot run.
    """
    options = spec.options
    builder = TrialBuilder(options.label, load_corpus)
    registry = TrialRegistry(storage, builder, options.accept_other_code)
    rows = build_rows(spec, command, registry.register_config)
    studies = [_open_study(row, spec, storage, registry) for row in rows if row.search_space]
    # The sweep is named before the stored candidates are added, so a continued search keeps it.
    record = build_sweep_record(spec, command, rows, registry.other_code, studies)
    for study in studies:
        study.load_candidates()
    _restore_halving_decisions(record, storage)
    plan = Plan(Sweep.load(storage, record), spec, registry.trials, studies=studies)
    _validate_searches(plan)
    if _skip_rejected_candidates_without_weights(plan, storage):
        plan.sweep = Sweep.load(storage, record)
    determine_pending_work(plan, storage, registry.stored_work)
    return plan


def build_sweep_record(
    spec: SweepSpec,
    command: str,
    rows: list[SweepRow],
    other_code: dict[str, list[str]],
    studies: Sequence[Study] = (),
) -> SweepRecord:
    """Return the record of a sweep, named by a hash of its trials, its search and its profile."""
    options = spec.options
    trial_names = [[candidate.trials for candidate in row.candidates] for row in rows]
    rungs = options.rungs
    study_names = [study.name for study in studies]
    # A sweep that accepts other code must not replace the record of the sweep that it reuses.
    digest = compute_digest(
        [trial_names, options.search, rungs, options.profile, other_code, study_names]
    )
    searched_models = {
        candidate.models[0] for row in rows if row.is_searched for candidate in row.candidates
    }
    return SweepRecord(
        name=f"{spec.name}-{digest}",
        command=command,
        profile=options.profile,
        search=options.search,
        seeds=options.seeds,
        rows=rows,
        started=time.time(),
        arguments=list(spec.arguments),
        other_code=other_code,
        halving_digest=compute_digest([sorted(searched_models), rungs, study_names])
        if rungs
        else "",
    )


def _open_study(row: SweepRow, spec: SweepSpec, storage: Storage, registry: TrialRegistry) -> Study:
    """Return the Optuna search of `row`, which so far has only its first candidate."""
    first_config = registry.trials[row.candidates[0].trials[0]].config

    def build_study_candidate(values: Settings) -> Candidate:
        config = restore_trial_config(to_dict(first_config), values)
        return build_candidate(config, values, spec.options.seeds, registry.register_config)

    space = get_search_space(row, spec)
    name = compute_study_name(row, space, [spec.options.optuna.seed, spec.options.rungs])
    return Study(storage, name, space, row, build_study_candidate)


def determine_pending_work(plan: Plan, storage: Storage, stored_work: StoredWork) -> None:
    """Fill `plan.work`, and raise `UserError` if a pending trial cannot run."""
    sweep = plan.sweep
    training_models = set()
    for name in sweep.list_trials_with_status("pending"):
        trial = plan.trials[name]
        stage = trial.find_next_stage(storage, sweep.models.get(name))
        if stage == "train" and trial.model_name in training_models:
            plan.work[name] = PendingWork("decode", "another trial trains the same model")
            continue
        if stage == "train" and trial.given_model:
            raise UserError(
                f"the weights of {trial.given_model} were deleted, so it cannot decode again; "
                "only metrics.* can change"
            )
        if stage == "train":
            training_models.add(trial.model_name)
        plan.work[name] = PendingWork(stage, stored_work.explain_stage(trial, stage))
    for row in sweep.record.rows:
        for candidate in row.candidates:
            if pending_names := [name for name in candidate.trials if name in plan.work]:
                trial = plan.trials[pending_names[0]]
                check = check_scoring if trial.given_model else check_trial
                check(trial.config, trial.corpus)


def _restore_halving_decisions(record: SweepRecord, storage: Storage) -> None:
    """Mark the trials as stopped whose models an equal halving search has stopped."""
    if not record.halving_digest:
        return
    for previous in load_sweep_records(storage):
        if previous.halving_digest == record.halving_digest:
            model_names = previous.model_names
            for name, stop in previous.stopped.items():
                record.stop_model(model_names[name], stop)
            return


def _skip_rejected_candidates_without_weights(plan: Plan, storage: Storage) -> bool:
    """Turn off the evaluation of rejected candidates that would have to be trained again for it.

    Their stored dev scores still rank them. Return whether there was such a candidate.
    """
    sweep = plan.sweep
    has_changed = False
    for row in sweep.record.rows:
        best = sweep.get_best_candidate(row)
        rejected = [candidate for candidate in row.candidates if best and candidate is not best]
        for candidate in rejected:
            for index, name in enumerate(sweep.list_candidate_search_trials(candidate)):
                trial = plan.trials[name]
                model = sweep.models.get(name)
                if model and trial.find_next_stage(storage, model) == "train":
                    config = replace(trial.config, eval=replace(trial.config.eval, limit=0))
                    unevaluated = replace(trial, config=config)
                    plan.trials[unevaluated.name] = unevaluated
                    candidate.trials[index] = unevaluated.name
                    has_changed = True
    return has_changed


def _validate_searches(plan: Plan) -> None:
    """Raise a `UserError` if the candidates of a row would have no comparable dev scores."""
    for row in filter(lambda row: row.is_searched, plan.sweep.record.rows):
        keys = ", ".join(row.candidates[0].values)
        trials = [plan.trials[candidate.trials[0]] for candidate in row.candidates]
        if (
            len({(trial.config.select.metric, trial.config.select.protocol) for trial in trials})
            > 1
        ):
            raise UserError(
                "candidates cannot be ranked on different select.metric or select.protocol; "
                "move that key to the grid"
            )
        for trial in trials:
            config = trial.config
            metric = config.select.metric
            if config.selection_limit == 0 or "dev" not in trial.corpus.splits:
                requirement = "a dev split and select.limit above 0"
            elif row.is_ranked_on_final_scores and not (
                trial.rows and metric in config.metrics.names
            ):
                requirement = f"eval.limit above 0 and {metric} in metrics.names"
            else:
                continue
            raise UserError(
                f"choosing {keys} needs a dev score: {requirement}; or give it a single value"
            )
