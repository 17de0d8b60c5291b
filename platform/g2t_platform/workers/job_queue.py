"""Decides which waiting jobs a worker gets, and what happens to them if the worker fails."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from g2t_platform.workers.jobs import PoolEvents, TrialJob, TrialOutcome, WorkerFailure

GROUPING_DELAY_SECONDS = 3
"""How long after the latest submission an incomplete group waits for further members."""


def count_groups(jobs: Iterable[TrialJob]) -> int:
    """Return the number of groups that `jobs` form if each is as large as permitted."""
    counts = Counter((job.group_key, job.max_group_size if job.group_key else 1) for job in jobs)
    return sum(math.ceil(count / size) for (_, size), count in counts.items())


class JobQueue:
    """The waiting and the running jobs of a pool. A worker is identified by a number."""

    def __init__(self, retries: int) -> None:
        self.events = PoolEvents()
        self.failed_names: set[str] = set()
        self._retries = retries
        self._waiting: list[TrialJob] = []
        self._running: dict[int, list[TrialJob]] = {}
        self._failure_counts: Counter[str] = Counter()
        self._group_size_limits: dict[str | None, int] = {}
        self._last_submission_time = -math.inf

    @property
    def waiting_count(self) -> int:
        return len(self._waiting)

    def count_waiting_groups(self) -> int:
        """Return how many workers the waiting jobs could occupy at once."""
        return count_groups(self._waiting)

    def has_job(self, name: str) -> bool:
        """Return whether the job `name` is waiting or running."""
        return any(job.name == name for job in (*self._waiting, *self._list_running_jobs()))

    def submit_jobs(self, jobs: list[TrialJob], now: float) -> None:
        """Add `jobs` to the end of the queue."""
        self._waiting += jobs
        self._last_submission_time = now

    def assign_group(self, worker: int, now: float) -> list[TrialJob]:
        """Move the next group of jobs to `worker`, and return it. Empty if none is ready."""
        training_models = {
            job.model_name for job in self._list_running_jobs() if job.needs_training
        }
        ready_jobs = []
        for job in self._waiting:
            # A second trial of a model waits until the first has trained it.
            if job.model_name not in training_models:
                ready_jobs.append(job)
            if job.needs_training:
                training_models.add(job.model_name)
        if not ready_jobs:
            return []
        first = ready_jobs[0]
        size = self._get_group_size(first)
        group = [
            job
            for job in ready_jobs
            if job.group_key == first.group_key and self._get_group_size(job) >= size
        ][:size]
        if len(group) < size and now - self._last_submission_time < GROUPING_DELAY_SECONDS:
            return []
        names = {job.name for job in group}
        self._waiting = [job for job in self._waiting if job.name not in names]
        self._running[worker] = group
        return list(group)

    def end_job(self, worker: int, outcome: TrialOutcome, is_paused: bool = False) -> None:
        """Remove a job that `worker` has finished, failed for good, or paused."""
        jobs = self._running.get(worker, [])
        self._running[worker] = [job for job in jobs if job.name != outcome.trial_name]
        if not is_paused:
            self._record_outcome(outcome)

    def handle_failure(self, worker: int, failure: WorkerFailure, is_counted: bool = True) -> None:
        """Retry or fail the jobs of a `worker` that has ended.

        A failure in a group may be due to any member or to the group's size, so the group is halved
        and no member is blamed until it fails alone.

        Args:
            is_counted: Whether the failure counts towards the retries of a job that ran alone.
        """
        jobs = self._running.pop(worker, [])
        if len(jobs) > 1:
            size = math.ceil(len(jobs) / 2)
            if failure.is_out_of_memory:
                self._group_size_limits[jobs[0].group_key] = size
            self._waiting[:0] = [replace(job, max_group_size=size) for job in jobs]
            self.events.messages.append(
                f"{len(jobs)} trials are tried again in groups of {size}: {failure.message}"
            )
            return
        for job in jobs:
            self._failure_counts[job.name] += is_counted
            if failure.is_retryable and self._failure_counts[job.name] <= self._retries:
                self._waiting.insert(0, job)
                self.events.messages.append(f"{job.name} is tried again: {failure.message}")
            else:
                self._record_outcome(TrialOutcome(job.name, failure.message))

    def handle_startup_failure(self, worker: int, failure: WorkerFailure) -> None:
        """Count the failure of a `worker` that could not start against the first waiting job.

        Otherwise the pool would start such workers for ever.
        """
        self._running[worker] = self._waiting[:1]
        del self._waiting[:1]
        self.handle_failure(worker, failure)

    def list_jobs_on(self, worker: int) -> list[TrialJob]:
        """Return the jobs that `worker` is running."""
        return list(self._running.get(worker, ()))

    def pop_events(self) -> PoolEvents:
        """Return the events since the last call."""
        events = replace(self.events, queued_count=self.waiting_count)
        self.events = PoolEvents()
        return events

    def _get_group_size(self, job: TrialJob) -> int:
        """Return the size of the largest group that `job` may join."""
        if job.group_key is None:
            return 1
        return min(
            job.max_group_size, self._group_size_limits.get(job.group_key, job.max_group_size)
        )

    def _list_running_jobs(self) -> list[TrialJob]:
        """Return the jobs of all workers."""
        return [job for jobs in self._running.values() for job in jobs]

    def _record_outcome(self, outcome: TrialOutcome) -> None:
        """Add `outcome` to the events for the driver."""
        self.events.outcomes.append(outcome)
        if outcome.failure:
            self.failed_names.add(outcome.trial_name)
