"""Runs a plan's pending trials: the searches, then the chosen candidates' other seeds."""

import gc
from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from g2t_platform.cluster import connect_to_ray
from g2t_platform.reports.files import write_report
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.storage import Storage
from g2t_platform.sweeps.driver_trials import run_in_driver, select_driver_trials
from g2t_platform.sweeps.lifecycle import manage_sweep_lifecycle
from g2t_platform.sweeps.outcomes import record_outcome
from g2t_platform.sweeps.plan import Plan
from g2t_platform.sweeps.studies import Study
from g2t_platform.tracking.tracker import Tracker
from g2t_platform.utils.progress import ProgressBar, print_status
from g2t_platform.utils.temp_directories import delete_abandoned_directories
from g2t_platform.workers.gpus import choose_allocation
from g2t_platform.workers.jobs import TrialOutcome

if TYPE_CHECKING:
    from g2t_platform.sweeps.tuner import TrialTuner

# The approximate fraction of a trial's time spent training, without startup and final evaluation.
_TRAINING_TIME_FRACTION = 0.75
_MIN_OPTUNA_ROUNDS = 4


def run_sweep(plan: Plan, storage: Storage) -> str:
    """Run `plan` until each required trial is finished, stopped or failed.

    Returns:
        The summary of the sweep's report.
    """
    (summary,) = run_sweeps([plan], storage)
    return summary


def run_sweeps(plans: Sequence[Plan], storage: Storage) -> list[str]:
    """Run `plans`, which must have the same options, and return each report's summary.

    Their trials form one pool, so that no sweep waits for another's slowest trial.
    """
    with manage_sweep_lifecycle(plans, storage) as tracker:
        if any(plan.sweep.has_pending_work() for plan in plans):
            # `ray job stop` allows only seconds, so MLflow is updated before Ray is shut down.
            with (
                ExitStack() as ray_stack,
                tracker.close_on_error(),
                closing(ProgressBar()) as progress_bar,
            ):
                _SweepRunner(plans, storage, tracker, progress_bar, ray_stack).run_trials()
        return [write_report(storage, plan.sweep) for plan in plans]


@contextmanager
def _manage_ray_connection() -> Iterator[None]:
    """Connect to Ray for the block, and disable garbage collection during the disconnect.

    Ray would exit the process if the tracker's thread collected a Ray handle during shutdown.
    """
    try:
        with connect_to_ray():
            try:
                yield
            finally:
                gc.collect()
                gc.disable()
    finally:
        gc.enable()
        delete_abandoned_directories()  # Workers that exited with Ray leave theirs behind.


class _SweepRunner:
    """Runs the trials of several sweeps, and records their progress and outcomes."""

    def __init__(
        self,
        plans: Sequence[Plan],
        storage: Storage,
        tracker: Tracker,
        progress_bar: ProgressBar,
        ray_stack: ExitStack,
    ) -> None:
        """`ray_stack` receives the connection to Ray, if a trial needs one."""
        self._ray_stack = ray_stack
        self._plans = plans
        self._sweeps = [plan.sweep for plan in plans]
        # A view, because a search adds trials to its plan.
        self._trials = ChainMap(*(plan.trials for plan in plans))
        self._options = plans[0].spec.options
        self._storage = storage
        self._tracker = tracker
        self._progress_bar = progress_bar
        self._total_count = len(self._list_pending_trials()) + self._count_deferred_trials()
        self._ended_count = 0
        self._fraction_by_trial: dict[str, float] = {}

    def run_trials(self) -> None:
        """Run trials until none is pending."""
        for plan in self._plans:
            for study in plan.studies:
                self._run_study(plan, study)
        if self._options.rungs:
            self._run_halving_searches()
        while pending_trials := self._list_pending_trials():
            stages = {
                name: self._trials[name].load_next_stage(self._storage) for name in pending_trials
            }
            if batch := select_driver_trials(self._trials, stages):
                trials = [self._trials[name] for name in batch]
                run_in_driver(trials, self._storage, self._options.resources, self._on_trial_end)
            else:
                batch = pending_trials
                self._tuner.run_trials([self._trials[name] for name in batch])
            if skipped_trials := list(filter(self._list_waiting_sweeps, batch)):
                raise RuntimeError(f"Ray Tune returned without running {skipped_trials[0]}")

    @cached_property
    def _tuner(self) -> "TrialTuner":
        """The tuner. Its first use connects to Ray and allocates resources."""
        self._ray_stack.enter_context(_manage_ray_connection())
        from g2t_platform.sweeps.tuner import TrialTuner
        from g2t_platform.workers.client import open_pool

        # Finished trials count too, so that a resumed trial keeps its thread count.
        required_trials = {name for sweep in self._sweeps for name in sweep.list_required_trials()}
        trial_count = len(required_trials) + self._count_deferred_trials()
        first_names = (
            row.candidates[0].trials[0] for sweep in self._sweeps for row in sweep.record.rows
        )
        sample_trials = [self._trials[name] for name in first_names]
        allocation = choose_allocation(self._options.resources, trial_count, sample_trials)
        pool = open_pool(self._storage, allocation, self._options.retries)
        client = self._ray_stack.enter_context(pool)
        group_size = max(map(client.get_max_group_size, sample_trials))
        groups = f", in groups of up to {group_size} trials" if group_size > 1 else ""
        print_status(f"Running {allocation}{groups}.")
        return TrialTuner(client, self._on_progress, self._on_trial_end)

    def _run_study(self, plan: Plan, study: Study) -> None:
        """Run the Optuna search of one row, unless all its candidates have their dev scores."""
        row = study.row
        known_count = len(row.candidates)
        study.load_candidates()  # Another row may have run the same search.
        for candidate in row.candidates[known_count:]:
            plan.load_candidate_results(candidate, self._storage)
        if not plan.sweep.is_search_pending(row):
            return
        tuner = self._tuner
        from g2t_platform.sweeps.optuna_searcher import CandidateSearcher

        allocation = tuner.client.allocation
        group_size = tuner.client.get_max_group_size(plan.trials[row.candidates[0].trials[0]])
        # Optuna learns only from candidates that have ended, so groups must leave several rounds.
        concurrency = min(
            tuner.get_search_concurrency(group_size),
            max(allocation.concurrency, row.candidate_target // _MIN_OPTUNA_ROUNDS),
        )
        searcher = CandidateSearcher(study, plan, tuner, concurrency)
        tuner.run_searcher(
            searcher, concurrency, self._options.halving if self._options.rungs else None
        )

    def _run_halving_searches(self) -> None:
        """Run each row's search with a separate scheduler, so candidates compete within a row."""
        for sweep in self._sweeps:
            for row in sweep.record.rows:
                names = [
                    name
                    for name in sweep.list_row_search_trials(row)
                    if sweep.get_status(name) != "stopped"
                ]
                trained_names = {*sweep.results, *sweep.models}
                if any(
                    sweep.get_status(name) == "pending" and name not in trained_names
                    for name in names
                ):
                    # Trained models go first, so that the scheduler has their scores to compare.
                    names.sort(key=lambda name: name not in trained_names)
                    trials = [self._trials[name] for name in self._keep_first_of_each_model(names)]
                    self._tuner.run_trials(trials, self._options.halving)

    def _keep_first_of_each_model(self, names: list[str]) -> list[str]:
        """Return `names` with one trial for each model, so that no model is trained twice."""
        first_names: dict[str, str] = {}
        for name in names:
            first_names.setdefault(self._trials[name].model_name, name)
        return list(first_names.values())

    def _list_pending_trials(self) -> list[str]:
        """Return the distinct names of the trials that are pending in any sweep."""
        names = (
            name for sweep in self._sweeps for name in sweep.list_trials_with_status("pending")
        )
        return list(dict.fromkeys(names))

    def _count_deferred_trials(self) -> int:
        """Return how many more trials the unfinished searches will require."""
        return sum(sweep.count_deferred_trials() for sweep in self._sweeps)

    def _list_waiting_sweeps(self, trial_name: str) -> list[Sweep]:
        """Return the sweeps in which the trial is pending."""
        sweeps = (plan.sweep for plan in self._plans if trial_name in plan.trials)
        return [sweep for sweep in sweeps if sweep.get_status(trial_name) == "pending"]

    def _on_progress(self, fraction_by_trial: dict[str, float], waiting_count: int) -> None:
        """Update the progress bar. `waiting_count` trials are waiting for cluster resources."""
        self._fraction_by_trial |= {
            name: fraction
            for name, fraction in fraction_by_trial.items()
            if self._list_waiting_sweeps(name)
        }
        partial_count = _TRAINING_TIME_FRACTION * sum(self._fraction_by_trial.values())
        total_fraction = (self._ended_count + partial_count) / max(1, self._total_count)
        status = f"{self._ended_count} of {self._total_count} trials"
        if waiting_count:
            status += f", {waiting_count} waiting for resources"
        self._progress_bar.update(min(1, total_fraction), status)

    def _on_trial_end(self, outcome: TrialOutcome) -> None:
        """Record `outcome` in each sweep that waits for the trial, and print it."""
        name = outcome.trial_name
        waiting_sweeps = self._list_waiting_sweeps(name)
        # Halving also compares the models that are trained already, but cannot stop them.
        if not waiting_sweeps or (outcome.stopped_at and name in waiting_sweeps[0].models):
            return
        # A trial is finished only if its record is in storage, whatever Tune reports.
        trial_record = TrialStore(self._storage, name).load_record()
        for sweep in waiting_sweeps:
            message = record_outcome(sweep, outcome, trial_record)
            if not trial_record:
                sweep.record.save(self._storage)
            self._refresh_models(sweep, self._trials[name].model_name)
            self._tracker.queue_update(sweep)
        self._ended_count += 1
        self._fraction_by_trial.pop(name, None)
        print_status(f"[{self._ended_count}/{self._total_count}] {name} {message}")

    def _refresh_models(self, sweep: Sweep, model_name: str) -> None:
        """Load the record of `model_name` for each trial of `sweep` that still needs it."""
        for name, other_model_name in sweep.record.model_names.items():
            if other_model_name == model_name and sweep.get_status(name) in ("pending", "failed"):
                sweep.load_model(self._storage, name, model_name)
