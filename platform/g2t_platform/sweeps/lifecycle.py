"""The setup and cleanup around the trials of `g2t train`, `g2t sweep` and `g2t reproduce`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from g2t_platform.results.evaluation_split import store_evaluation_splits
from g2t_platform.results.model_store import ModelStore
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.storage import Storage
from g2t_platform.sweeps.plan import Plan
from g2t_platform.tracking.tracker import Tracker, track_sweeps


@contextmanager
def manage_sweep_lifecycle(plans: Sequence[Plan], storage: Storage) -> Iterator[Tracker]:
    """Store the sweeps' records and evaluation splits, and yield their MLflow tracker.

    If the block succeeds, the temporary files of all finished trials are deleted.
    """
    sweeps = [plan.sweep for plan in plans]
    for sweep in sweeps:
        sweep.record.save(storage)
    store_evaluation_splits(
        storage, (trial.corpus for plan in plans for trial in plan.trials.values())
    )
    has_pending_trials = any(sweep.has_pending_work() for sweep in sweeps)
    with track_sweeps(storage, *sweeps, is_running=has_pending_trials) as tracker:
        yield tracker
        # A process may have been killed after it stored its result but before its cleanup.
        results = {name: trial for sweep in sweeps for name, trial in sweep.results.items()}
        for name, trial in results.items():
            TrialStore(storage, name).delete_temporary_files()
            ModelStore(storage, trial.model_name).delete_temporary_files()
