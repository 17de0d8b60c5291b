"""The function that each Ray Tune trial runs. It submits jobs to the worker pool and waits."""

from typing import Any

import ray
from ray import tune

from g2t_platform.results.model_store import ModelStore
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.storage import open_storage


def run_tune_trial(config: dict[str, Any], pool: Any, storage_root: str, rungs: list[int]) -> None:
    """Run the trials of one group, and for a single trial report its dev score at each rung.

    Args:
        config: Under `group`, a list of (trial name, model name) pairs.
        pool: The handle of the `WorkerPool` actor, where the trials' jobs are registered.
        rungs: The numbers of dev evaluations after which Tune's scheduler may stop the trial.
    """
    storage = open_storage(storage_root, was_reachable=True)

    def run_unfinished_trials(pause_after: int | None = None) -> bool:
        """Run the trials that have no result, and return whether none of them failed."""
        names = [name for name, _ in config["group"] if not TrialStore(storage, name).load_record()]
        return bool(ray.get(pool.run_jobs.remote(names, pause_after)))

    # Tune can stop a trial only at a report, when it is paused and holds no worker. Scores from
    # before an interruption are reported again, so that the scheduler can compare others to them.
    for rung in rungs:
        ((_, model_name),) = config["group"]
        store = ModelStore(storage, model_name)
        if len(store.load_evaluations()) < rung and not run_unfinished_trials(rung):
            return
        evaluations = store.load_evaluations()[:rung]
        if len(evaluations) == rung:
            best = max(evaluations, key=lambda item: item.sign * item.value)
            stop = {"step": evaluations[-1].step, best.curve_name: best.value}
            tune.report({"rung": rung, "objective": best.sign * best.value, "stop": stop})
    run_unfinished_trials()
