"""The loop of one worker process, which keeps its imports and data from one job to the next."""

import gc
import itertools
import math
import time
import traceback
from collections.abc import Callable
from dataclasses import replace

import ray
import torch
from ray import train
from ray.train.torch import get_device

from g2t_core.data.corpus import Corpus
from g2t_core.errors import UserError
from g2t_core.training.progress import Progress, TrainingStopped
from g2t_core.training.trial import check_scoring
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.storage import open_storage
from g2t_platform.trials.run import run_stored_trials
from g2t_platform.trials.training import TrialRun
from g2t_platform.workers.gpus import check_gpu
from g2t_platform.workers.jobs import TrialJob, TrialOutcome
from g2t_platform.workers.node_checks import add_node_name_to_errors, check_storage
from g2t_platform.workers.trainer import DeviceMemoryError, TrialCrash, WorkerContext

_PROGRESS_INTERVAL_SECONDS = 1


def serve_jobs(context: WorkerContext) -> None:
    """Run the groups of jobs that the pool assigns, until it assigns none.

    An exception ends the process, because it may have left the device or other ranks unusable.
    """
    torch.set_num_threads(context.allocation.threads_per_worker)
    worker = _Worker(context)
    gc.freeze()  # The collection after each group then skips the objects of the libraries.
    for index in itertools.count():
        jobs = ray.get(context.pool.get_assignment.remote(context.number, worker.rank, index))
        if not jobs:
            return
        try:
            worker.run_group(jobs)
        except UserError:
            raise
        except Exception as error:
            raise worker.build_crash_error(error, jobs[0]) from None
        # Reference cycles would keep the group's models, and other workers may share the GPU.
        gc.collect()
        torch.cuda.empty_cache()


class _Worker:
    """One rank of a worker."""

    def __init__(self, context: WorkerContext) -> None:
        self.rank = train.get_context().get_world_rank()
        self._context = context
        self._corpora: dict[str, Corpus] = {}
        """The corpus of the latest group, by the ID of its object reference."""

    def run_group(self, jobs: list[TrialJob]) -> None:
        """Check this node, run `jobs` as one group, and report each one's outcome to the pool."""
        context = self._context
        corpus_refs = {job.corpus_ref.hex(): job.corpus_ref for job in jobs}
        self._corpora = {
            key: self._corpora.get(key) or ray.get(ref) for key, ref in corpus_refs.items()
        }
        with add_node_name_to_errors():
            if context.allocation.gpus_per_worker:
                check_gpu()
            storage = open_storage(context.storage_root, was_reachable=True)
            check_storage(storage, context.marker_key)
            runs = [self._prepare_run(job) for job in jobs]
        device = get_device()
        if device.type == "cuda":
            torch.cuda.set_device(device)
        for run, error in run_stored_trials(runs, storage, device):
            if self.rank == 0:
                is_paused = isinstance(error, TrainingStopped)
                outcome = TrialOutcome(
                    run.trial.name, None if is_paused or not error else str(error)
                )
                ray.get(context.pool.end_job.remote(context.number, outcome, is_paused))

    def build_crash_error(self, error: Exception, job: TrialJob) -> TrialCrash:
        """Store the traceback of `error` with the trial of `job`, and return an error to raise."""
        storage = open_storage(self._context.storage_root, was_reachable=True)
        uri = TrialStore(storage, job.name).save_traceback(traceback.format_exc())
        summary = traceback.format_exception_only(error)[0].splitlines()[0]
        # On a CPU, torch raises a plain `RuntimeError`.
        is_out_of_memory = isinstance(error, torch.OutOfMemoryError | MemoryError) or (
            "can't allocate memory" in summary
        )
        return (DeviceMemoryError if is_out_of_memory else TrialCrash)(f"{summary} (see {uri})")

    def _prepare_run(self, job: TrialJob) -> TrialRun:
        """Return the trial of `job`. Raise `UserError` if this node cannot run it as planned."""
        trial = replace(ray.get(job.trial_ref), corpus=self._corpora[job.corpus_ref.hex()])
        if trial.name != job.name:
            raise UserError(
                "g2t_core or the backbone differs from the version that the sweep was planned "
                "with: it was edited, or this node has another version; run the sweep again"
            )
        if self.rank == 0:  # Only rank 0 computes the final scores.
            check_scoring(trial.config, trial.corpus)
        return TrialRun(trial, self._make_progress_callback(job.name), job.pause_after)

    def _make_progress_callback(self, name: str) -> Callable[[Progress], None]:
        """Return a callback that sends the trial's completed fraction, at a limited rate."""
        last_report_time = -math.inf

        def report_progress(progress: Progress) -> None:
            nonlocal last_report_time
            if time.monotonic() - last_report_time >= _PROGRESS_INTERVAL_SECONDS:
                last_report_time = time.monotonic()
                fraction = progress.step / max(1, progress.total_steps)
                self._context.pool.record_progress.remote(name, fraction)

        return report_progress
