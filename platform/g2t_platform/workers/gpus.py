"""Restricts a sweep to the GPUs that its workers' torch can use.

Ray advertises a GPU whenever the hardware exists, even on Apple Silicon or with a CPU-only torch.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from g2t_core.errors import UserError
from g2t_platform.trials.trial import Trial
from g2t_platform.workers.group_sizing import count_trials_per_gpu
from g2t_platform.workers.node_checks import format_node_name
from g2t_platform.workers.resources import (
    DEFAULT_GPU_BYTES,
    ResourceAllocation,
    ResourceConfig,
    allocate_resources,
    list_cluster_nodes,
    sum_resource,
)

PROBE_TIMEOUT_SECONDS = 120
_FIX_HINT = "install a CUDA build of torch and an NVIDIA driver there, or set resources.gpu=false"
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GpuNode:
    """A running node that advertises a GPU."""

    node_id: str
    name: str
    problem: str | None
    """Why its torch cannot use the GPU, or None if it can."""
    gpu_bytes: int = 0
    """The memory of its smallest usable GPU."""


def choose_allocation(
    config: ResourceConfig, trial_count: int, sample_trials: Sequence[Trial] = ()
) -> ResourceAllocation:
    """Return the allocation for `trial_count` trials on the cluster's usable resources.

    Nodes that an autoscaler has yet to start cannot be probed, so their GPUs count as usable.

    Args:
        sample_trials: One trial of each kind, whose memory decides how many can share a GPU.

    Raises:
        UserError: If `resources.gpu` is true and no GPU is usable, or no trial can be placed.
    """
    use_gpus = config.gpu is not False
    gpu_nodes = probe_gpu_nodes() if use_gpus else []
    unusable_nodes = [node for node in gpu_nodes if node.problem]
    node_ids = tuple(node.node_id for node in unusable_nodes)
    nodes = list_cluster_nodes(node_ids, use_gpus)
    gpu_count = int(sum_resource(nodes, "GPU")) if use_gpus else 0
    if unusable_nodes:
        _report_unusable_nodes(unusable_nodes, config, has_other_gpus=gpu_count > 0)
    if not gpu_count:
        return allocate_resources(config, nodes, trial_count)
    sizes = [node.gpu_bytes for node in gpu_nodes if not node.problem]
    gpu_bytes = min(sizes, default=DEFAULT_GPU_BYTES)
    if config.trials_per_gpu is None and config.workers == 1:
        # Sharing is slower than a GPU for each trial, so it starts only when those are all taken.
        required_count = math.ceil(min(trial_count, config.concurrency or trial_count) / gpu_count)
        fitting_count = count_trials_per_gpu(sample_trials, gpu_bytes)
        config = replace(config, trials_per_gpu=min(required_count, fitting_count))
    allocation = allocate_resources(config, nodes, trial_count)
    return replace(allocation, excluded_node_ids=node_ids, gpu_bytes=gpu_bytes)


def _report_unusable_nodes(
    nodes: Sequence[GpuNode], config: ResourceConfig, has_other_gpus: bool
) -> None:
    """Warn that the GPUs of `nodes` are not used, or raise `UserError` if a GPU is required."""
    first_node, *other_nodes = nodes
    others = f" (and on {len(other_nodes)} more)" if other_nodes else ""
    cause = f"Ray advertises a GPU on {first_node.name}{others}, but {first_node.problem}"
    if config.gpu and not has_other_gpus:
        raise UserError(f"resources.gpu=true cannot be met: {cause}; {_FIX_HINT}")
    log.warning("%s; training on %s.", cause, "the other GPU nodes" if has_other_gpus else "CPUs")


def probe_gpu_nodes() -> list[GpuNode]:
    """Run `_inspect_gpus` on each running GPU node, and return those that respond.

    The tasks reserve no resources, so they also run on a busy cluster. A node that does not
    respond in time is checked later, by `check_gpu`.
    """
    import ray
    from ray.exceptions import RayError
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    probe = ray.remote(
        num_cpus=0,
        max_calls=1,  # The process exits afterwards, which frees torch's memory.
        max_retries=0,
        # If this is 1, Ray hides all GPUs from a task that reserves none.
        runtime_env={"env_vars": {"RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}},
    )(_inspect_gpus)
    node_by_task = {}
    for node in ray.nodes():
        if node["Alive"] and node["Resources"].get("GPU"):
            affinity = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            node_by_task[probe.options(scheduling_strategy=affinity).remote()] = node
    if not node_by_task:
        return []
    finished_tasks, _ = ray.wait(
        list(node_by_task), num_returns=len(node_by_task), timeout=PROBE_TIMEOUT_SECONDS
    )
    gpu_nodes = []
    for task in finished_tasks:
        node = node_by_task[task]
        name = format_node_name(node["NodeManagerHostname"], node["NodeManagerAddress"])
        try:
            gpu_nodes.append(GpuNode(node["NodeID"], name, *ray.get(task)))
        except RayError as error:
            log.warning("The GPU probe failed on %s: %s", name, str(error).strip().split("\n")[-1])
    return gpu_nodes


def _inspect_gpus() -> tuple[str | None, int]:
    """Return `find_gpu_problem`, and the memory of this node's smallest usable GPU."""
    import torch

    indices = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
    sizes = (torch.cuda.get_device_properties(index).total_memory for index in indices)
    return find_gpu_problem(), min(sizes, default=0)


def find_gpu_problem() -> str | None:
    """Return why this process's torch cannot use a GPU, or None if it can."""
    import torch

    if torch.cuda.is_available():
        return None
    if torch.backends.cuda.is_built():
        return f"its torch {torch.__version__} finds no CUDA device (driver missing or too old)"
    return f"its torch {torch.__version__} is built without CUDA"


def check_gpu() -> None:
    """Raise a `UserError` if this worker's torch cannot use the GPU that Ray assigned to it."""
    if problem := find_gpu_problem():
        raise UserError(f"Ray assigned a GPU, but {problem}; {_FIX_HINT}")
