"""The actor that keeps Ray Train workers running from one trial to the next.

Starting a worker and importing torch take longer than a short trial. So each worker here is one
Ray Train run whose training function asks the pool for jobs until there are none left.
"""

import asyncio
import itertools
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import ray

from g2t_platform.workers.job_queue import JobQueue, count_groups
from g2t_platform.workers.jobs import PoolEvents, TrialJob, TrialOutcome, WorkerFailure
from g2t_platform.workers.resources import ResourceAllocation
from g2t_platform.workers.trainer import WorkerContext, run_trainer

IDLE_TIMEOUT_SECONDS = 60
"""After this long without a job a worker exits, so that an autoscaler can release its node."""
_CLOSE_TIMEOUT_SECONDS = 2
_RECHECK_INTERVAL_SECONDS = 0.5


@dataclass
class _Worker:
    """One Ray Train run, which has a process for each rank."""

    allocation: ResourceAllocation
    has_started: bool = False
    assignments: list[list[TrialJob]] = field(default_factory=list)
    """Each group of jobs that rank 0 has received. An empty one tells the ranks to exit."""


class WorkerPool:
    """Runs submitted jobs on up to `allocation.concurrency` workers, and retries failed ones.

    It runs as an asynchronous Ray actor. The workers exit when it does.
    """

    def __init__(
        self, allocation: ResourceAllocation, storage_root: str, marker_key: str, retries: int
    ) -> None:
        self._allocation = allocation
        self._storage_root = storage_root
        self._marker_key = marker_key
        self._queue = JobQueue(retries)
        self._jobs: dict[str, TrialJob] = {}
        self._workers: dict[int, _Worker] = {}
        self._worker_numbers = itertools.count()
        self._change = asyncio.Event()
        self._is_closed = False

    async def register_jobs(self, jobs: list[TrialJob]) -> None:
        """Make `jobs` available to `run_jobs`, and start workers so that they are ready by then."""
        self._jobs |= {job.name: job for job in jobs}
        self._start_workers(count_groups(jobs))

    async def run_jobs(self, names: list[str], pause_after: int | None = None) -> bool:
        """Run the registered jobs `names`, and return whether all of them ended without failure."""
        jobs = [replace(self._jobs[name], pause_after=pause_after) for name in names]
        self._queue.submit_jobs(jobs, time.monotonic())
        self._handle_change()
        await self._wait_until(lambda: not any(map(self._queue.has_job, names)))
        return self._queue.failed_names.isdisjoint(names)

    async def pop_events(self) -> PoolEvents:
        """Return what has happened since the last call."""
        return self._queue.pop_events()

    async def close(self) -> None:
        """Let the idle workers exit, so that Ray Train records their runs as finished."""
        self._is_closed = True
        self._handle_change()
        workers = self._workers.values()
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_TIMEOUT_SECONDS):
                await self._wait_until(lambda: not any(worker.has_started for worker in workers))

    async def get_assignment(self, number: int, rank: int, index: int) -> list[TrialJob]:
        """Wait for the group of jobs with `index` for worker `number`. Empty: exit."""
        worker = self._workers[number]
        if rank == 0:
            worker.has_started = True
            worker.assignments.append(await self._wait_for_group(number))
            self._handle_change()
        await self._wait_until(lambda: len(worker.assignments) > index)
        return worker.assignments[index]

    async def end_job(self, number: int, outcome: TrialOutcome, is_paused: bool) -> None:
        """Record that worker `number` is done with a job."""
        self._queue.end_job(number, outcome, is_paused)
        self._handle_change()

    async def record_progress(self, name: str, fraction: float) -> None:
        """Record the completed `fraction` of the steps of the trial `name`."""
        self._queue.events.fraction_by_trial[name] = fraction

    async def _wait_for_group(self, number: int) -> list[TrialJob]:
        """Return the next jobs for worker `number`, or none if it should exit."""
        deadline = time.monotonic() + IDLE_TIMEOUT_SECONDS
        while not self._is_closed and time.monotonic() < deadline:
            worker = self._workers.get(number)
            if not worker or worker.allocation != self._allocation:
                break
            if group := self._queue.assign_group(number, time.monotonic()):
                return group
            await self._wait_for_change()
        return []

    def _start_workers(self, required_count: int) -> None:
        """Start workers until there are `required_count`, or as many as the allocation permits."""
        loop = asyncio.get_running_loop()
        pool = ray.get_runtime_context().current_actor
        while len(self._workers) < min(required_count, self._allocation.concurrency):
            number = next(self._worker_numbers)
            self._workers[number] = _Worker(self._allocation)
            context = WorkerContext(
                pool, number, self._allocation, self._storage_root, self._marker_key
            )
            threading.Thread(target=self._run_worker, args=(context, loop), daemon=True).start()

    def _run_worker(self, context: WorkerContext, loop: asyncio.AbstractEventLoop) -> None:
        """Run one worker to its end. This blocks, so it runs in its own thread."""
        failure = run_trainer(context)
        loop.call_soon_threadsafe(self._remove_worker, context.number, failure)

    def _remove_worker(self, number: int, failure: WorkerFailure | None) -> None:
        """Forget a worker that has ended, and retry or fail the jobs that it held."""
        worker = self._workers.pop(number)
        if failure and not worker.has_started:
            self._queue.handle_startup_failure(number, failure)
        elif failure:
            shares_gpu = 0 < worker.allocation.gpus_per_worker < 1
            is_alone = len(self._queue.list_jobs_on(number)) == 1
            needs_more_memory = failure.is_out_of_memory and shares_gpu and is_alone
            if needs_more_memory and worker.allocation == self._allocation:
                self._allocation = self._allocation.halve_workers_per_gpu()
                self._queue.events.messages.append(f"Now running {self._allocation}.")
            self._queue.handle_failure(number, failure, is_counted=not needs_more_memory)
        self._handle_change()

    def _handle_change(self) -> None:
        """Start the workers that the waiting jobs need, and wake every waiting call."""
        if not self._is_closed and self._queue.waiting_count:
            busy_count = sum(bool(self._queue.list_jobs_on(number)) for number in self._workers)
            self._start_workers(busy_count + self._queue.count_waiting_groups())
        self._change.set()
        self._change = asyncio.Event()

    async def _wait_for_change(self) -> None:
        """Return after the next change, or after a short time, in which a delay may have passed."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._change.wait(), _RECHECK_INTERVAL_SECONDS)

    async def _wait_until(self, condition: Callable[[], bool]) -> None:
        """Return once `condition` is true."""
        while not condition():
            await self._wait_for_change()
