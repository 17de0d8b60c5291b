"""Decides which trials train as one group, and how many trials fit the memory of a GPU."""

from collections.abc import Iterable

from g2t_core.training.grouping import estimate_group_bytes, get_group_key
from g2t_platform.results.naming import compute_digest
from g2t_platform.trials.trial import Trial
from g2t_platform.workers.resources import ResourceAllocation

MAX_GPU_GROUP_SIZE = 16
CPU_GROUP_SIZE = 1
MAX_TRIALS_PER_GPU = 4
"""Processes take turns on a GPU, so more of them only help while it waits for their hosts."""
_USABLE_MEMORY_FRACTION = 0.7
"""The rest is left for beam search and for fragmentation."""
_CUDA_CONTEXT_BYTES = 1 << 30


def get_group_name(trial: Trial) -> str | None:
    """Return a name that is equal for trials that can train together, or None to run alone."""
    key = get_group_key(trial.config, trial.corpus)
    return None if key is None else compute_digest([repr(key), trial.corpus.fingerprint])


def compute_max_group_size(trial: Trial, allocation: ResourceAllocation) -> int:
    """Return how many trials like `trial` one worker should train at once."""
    if allocation.workers_per_trial > 1 or get_group_name(trial) is None:
        return 1
    if allocation.group_size:
        return allocation.group_size
    if not allocation.gpus_per_worker:
        return CPU_GROUP_SIZE
    shared_bytes, member_bytes = estimate_group_bytes(trial.config, trial.corpus)
    usable_bytes = _USABLE_MEMORY_FRACTION * allocation.gpu_bytes * allocation.gpus_per_worker
    fitting_count = int((usable_bytes - _CUDA_CONTEXT_BYTES - shared_bytes) // member_bytes)
    return max(1, min(fitting_count, MAX_GPU_GROUP_SIZE))


def count_trials_per_gpu(trials: Iterable[Trial], gpu_bytes: int) -> int:
    """Return how many workers should share a GPU of `gpu_bytes` to run `trials`.

    A group fills a GPU better than several processes do, so only ungrouped trials share one.
    """
    trials = list(trials)
    if all(map(get_group_name, trials)):
        return 1
    largest_bytes = max(sum(estimate_group_bytes(trial.config, trial.corpus)) for trial in trials)
    fitting_count = _USABLE_MEMORY_FRACTION * gpu_bytes // (largest_bytes + _CUDA_CONTEXT_BYTES)
    return max(1, min(int(fitting_count), MAX_TRIALS_PER_GPU))
