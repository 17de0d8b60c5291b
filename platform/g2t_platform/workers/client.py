"""The driver's side of the worker pool."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import ray
from ray._common.constants import HEAD_NODE_RESOURCE_NAME

from g2t_core.data.corpus import Corpus
from g2t_platform.storage import Storage
from g2t_platform.trials.trial import Trial
from g2t_platform.workers.group_sizing import compute_max_group_size, get_group_name
from g2t_platform.workers.jobs import PoolEvents, TrialJob
from g2t_platform.workers.node_checks import write_storage_marker
from g2t_platform.workers.pool import WorkerPool
from g2t_platform.workers.resources import ResourceAllocation

# The pool and the Tune trials only wait for workers, so they reserve no CPU, which could starve
# those. They run on the head node, so that the failure of another node affects only workers.
HEAD_NODE_RESOURCES = {HEAD_NODE_RESOURCE_NAME: 0.001}
_MAX_CONCURRENT_CALLS = 10_000


class PoolClient:
    """Turns trials into jobs of a `WorkerPool`, and reads its events."""

    def __init__(self, pool: Any, storage: Storage, allocation: ResourceAllocation) -> None:
        self.pool = pool
        self.storage = storage
        self.allocation = allocation
        self._corpora: dict[int, tuple[Corpus, ray.ObjectRef[Any]]] = {}
        """Each corpus with its copy in the object store, by `id`, which the corpus keeps valid."""
        self._group_sizes: dict[str | None, int] = {}

    def register_trials(self, trials: Sequence[Trial], total_count: int) -> list[list[TrialJob]]:
        """Register a job for each of `trials`, and return them in groups that train together.

        Args:
            total_count: The number of trials that will run at about the same time. Groups are no
                larger than it takes to occupy every worker with that many.
        """
        fair_size = math.ceil(total_count / self.allocation.concurrency)
        jobs_by_key = defaultdict(list)
        for trial in trials:
            job = self._build_job(trial, fair_size)
            jobs_by_key[job.group_key or job.name].append(job)
        groups = [
            jobs[start : start + jobs[0].max_group_size]
            for jobs in jobs_by_key.values()
            for start in range(0, len(jobs), jobs[0].max_group_size)
        ]
        if len(trials) == total_count:  # No further member will arrive, so none is waited for.
            groups = [[replace(job, max_group_size=len(jobs)) for job in jobs] for jobs in groups]
        ray.get(self.pool.register_jobs.remote([job for jobs in groups for job in jobs]))
        return groups

    def get_max_group_size(self, trial: Trial) -> int:
        """Return how many trials like `trial` one worker trains at once."""
        name = get_group_name(trial)
        if name not in self._group_sizes:
            self._group_sizes[name] = compute_max_group_size(trial, self.allocation)
        return self._group_sizes[name]

    def pop_events(self) -> PoolEvents:
        """Return what has happened in the pool since the last call."""
        events: PoolEvents = ray.get(self.pool.pop_events.remote())
        return events

    def _build_job(self, trial: Trial, fair_size: int) -> TrialJob:
        """Put `trial` into the object store, and return its job."""
        corpus = trial.corpus
        if id(corpus) not in self._corpora:
            self._corpora[id(corpus)] = corpus, ray.put(corpus)
        needs_training = trial.load_next_stage(self.storage) == "train"
        group_size = min(fair_size, self.get_max_group_size(trial)) if needs_training else 1
        return TrialJob(
            name=trial.name,
            model_name=trial.model_name,
            trial_ref=ray.put(replace(trial, corpus=replace(corpus, splits={}))),
            corpus_ref=self._corpora[id(corpus)][1],
            needs_training=needs_training,
            group_key=get_group_name(trial) if group_size > 1 else None,
            max_group_size=group_size,
        )


@contextmanager
def open_pool(
    storage: Storage, allocation: ResourceAllocation, retries: int
) -> Iterator[PoolClient]:
    """Run a `WorkerPool` on the connected cluster for the duration of the block."""
    actor_class = ray.remote(WorkerPool).options(
        num_cpus=0, resources=HEAD_NODE_RESOURCES, max_concurrency=_MAX_CONCURRENT_CALLS
    )
    with write_storage_marker(storage) as marker_key:
        pool: Any = actor_class.remote(allocation, storage.root, marker_key, retries)
        try:
            yield PoolClient(pool, storage, allocation)
            ray.get(pool.close.remote())
        finally:
            ray.kill(pool)
