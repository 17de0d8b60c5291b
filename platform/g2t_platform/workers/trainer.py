"""Starts one worker as a Ray Train run, and classifies how it ended.

The pool and Ray Train's controller import this module but never train, so it does not import torch.
"""

import traceback
from dataclasses import dataclass
from typing import Any

from ray import train
from ray.exceptions import OutOfMemoryError
from ray.train.backend import BackendConfig
from ray.train.v2._internal.exceptions import WorkerHealthCheckFailedError
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from g2t_core.errors import UserError
from g2t_platform.storage import StorageError
from g2t_platform.utils.gc_tuning import raise_gc_threshold
from g2t_platform.utils.temp_directories import create_temp_directory
from g2t_platform.workers.jobs import WorkerFailure
from g2t_platform.workers.resources import ResourceAllocation


@dataclass(frozen=True)
class WorkerContext:
    """What a worker needs in addition to its jobs."""

    pool: Any
    """The handle of the `WorkerPool` actor."""
    number: int
    allocation: ResourceAllocation
    storage_root: str
    marker_key: str
    """A file that the driver wrote. A worker that cannot read it has different storage."""


class TrialCrash(Exception):
    """An unexpected exception in a trial. The message names the file that has its traceback."""


class DeviceMemoryError(TrialCrash):
    """torch could not allocate memory."""


def run_trainer(context: WorkerContext) -> WorkerFailure | None:
    """Run a worker until it exits, and return its failure, if any."""
    try:
        # Checkpoints go to storage. Ray Train gets a new directory, or it would resume an old run.
        with create_temp_directory() as run_directory:
            _build_trainer(context, str(run_directory)).fit()
    except train.WorkerGroupError as error:
        causes = list(error.worker_failures.values())
        # When one rank fails, the others only see a broken connection.
        causes.sort(key=lambda cause: (not isinstance(cause, UserError), _is_secondary(cause)))
        return _classify_failure(causes[0] if causes else error)
    except train.ControllerError as error:
        return _classify_failure(error.controller_failure)
    except Exception as error:
        return _classify_failure(error)
    return None


def _build_trainer(context: WorkerContext, run_directory: str) -> DataParallelTrainer:
    """Return the trainer whose processes each run `_enter_worker`."""
    allocation = context.allocation
    backend = BackendConfig()  # A single process needs no process group, which is slow to start.
    if allocation.workers_per_trial > 1:
        from g2t_platform.cluster.rendezvous import LoopbackTorchConfig

        backend = LoopbackTorchConfig()
    excluded_ids = ",".join(allocation.excluded_node_ids)
    scaling_options: dict[str, Any] = {
        "num_workers": allocation.workers_per_trial,
        "use_gpu": allocation.gpus_per_worker > 0,
        "resources_per_worker": {
            "CPU": allocation.threads_per_worker,
            "GPU": allocation.gpus_per_worker,
        },
        "label_selector": {"ray.io/node-id": f"!in({excluded_ids})"} if excluded_ids else None,
    }
    # mypy resolves these configuration classes to those of Ray Train V1.
    options: dict[str, Any] = {
        "scaling_config": train.ScalingConfig(**scaling_options),
        "run_config": train.RunConfig(
            name=f"g2t-worker-{context.number}",
            storage_path=run_directory,
            failure_config=train.FailureConfig(max_failures=0),
        ),
    }
    return DataParallelTrainer(
        _enter_worker, train_loop_config={"context": context}, backend_config=backend, **options
    )


def _enter_worker(config: dict[str, WorkerContext]) -> None:
    """Import torch and run jobs. This is the entry point of each of a worker's processes."""
    raise_gc_threshold()
    from g2t_platform.workers.worker import serve_jobs

    serve_jobs(config["context"])


def _is_secondary(cause: BaseException) -> bool:
    """Return whether `cause` may only be the consequence of another rank's death."""
    return not isinstance(cause, WorkerHealthCheckFailedError | DeviceMemoryError)


def _classify_failure(cause: BaseException) -> WorkerFailure:
    """Return a one-line description of `cause`, and whether a retry could succeed."""
    if isinstance(cause, UserError):
        return WorkerFailure(str(cause), is_retryable=isinstance(cause, StorageError))
    if isinstance(cause, TrialCrash):
        return WorkerFailure(str(cause), is_out_of_memory=isinstance(cause, DeviceMemoryError))
    if not isinstance(cause, WorkerHealthCheckFailedError):
        return WorkerFailure(traceback.format_exception_only(cause)[0].splitlines()[0])
    if isinstance(cause.health_check_failure, OutOfMemoryError):
        message = "the node ran out of memory, so Ray killed the worker"
        return WorkerFailure(message, is_out_of_memory=True)
    return WorkerFailure("the worker died: it was killed, ran out of memory, or its node was lost")
