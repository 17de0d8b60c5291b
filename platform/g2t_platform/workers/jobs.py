"""The messages between the driver, the pool and the workers. They need no shared file system."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import ray


@dataclass(frozen=True)
class TrialJob:
    """Everything that a worker needs to run one trial."""

    name: str
    model_name: str
    trial_ref: "ray.ObjectRef[Any]"
    """The `Trial`, without its examples."""
    corpus_ref: "ray.ObjectRef[Any]"
    """The `Corpus`. It is a separate object because trials share it."""
    needs_training: bool = True
    group_key: str | None = None
    """Jobs with equal keys can train as one group. None: the job runs alone."""
    max_group_size: int = 1
    pause_after: int | None = None
    """The number of dev evaluations after which the worker returns the job, unfinished."""


@dataclass(frozen=True)
class TrialOutcome:
    """How a trial ended. With neither `failure` nor `stopped_at`, it ran to completion."""

    trial_name: str
    failure: str | None = None
    """The error message."""
    stopped_at: dict[str, float] | None = None
    """The `step` and the score, such as `dev_bleu`, at which halving stopped the trial."""


@dataclass(frozen=True)
class WorkerFailure:
    """Why a worker ended while it held jobs."""

    message: str
    is_retryable: bool = True
    is_out_of_memory: bool = False


@dataclass
class PoolEvents:
    """What has happened in the pool since the driver last asked."""

    outcomes: list[TrialOutcome] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)
    fraction_by_trial: dict[str, float] = field(default_factory=dict)
    """The completed fraction of each running trial's steps."""
    queued_count: int = 0
    """The number of jobs that wait for a worker."""
