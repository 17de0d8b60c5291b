"""Allocates cluster resources to trials. The allocation does not affect a trial's name."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace

from g2t_core.errors import UserError, validate_setting

Node = Mapping[str, float]
"""The Ray resources of one node: `CPU`, `GPU`, and `memory` in bytes."""

# The node count that is assumed for an autoscaling group without a limit.
_MAX_GROUP_SIZE = 1000
# A GPU worker uses its CPU threads only to prepare batches.
_THREADS_PER_GPU = 4
# Ray represents fractional resources in ten-thousandths.
_UNITS_PER_GPU = 10_000
DEFAULT_GPU_BYTES = 16 << 30
"""The memory that is assumed for GPUs that an autoscaler has yet to start."""


@dataclass
class ResourceConfig:
    """The `resources.*` keys: the resources that the user requests."""

    workers: int = 1
    """The number of Ray Train workers per trial. Each batch is split among them."""
    gpu: bool | None = None
    """None uses GPUs if the cluster has any that its workers' torch can use."""
    group_size: int | None = None
    """The maximum number of trials that a worker trains as one batch. None chooses by memory."""
    trials_per_gpu: int | None = None
    """The number of single-worker processes that share one GPU. None chooses by memory."""
    threads: int | None = None
    """The number of threads per worker. None divides the cores among the workers."""
    concurrency: int | None = None
    """The maximum number of concurrent trials. None runs as many as fit."""
    memory_gb: int = 4
    """The expected memory use of a worker, which limits the number of workers per node."""

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self) if field.name != "gpu"):
            value = getattr(self, name)
            validate_setting(value is None or value >= 1, f"resources.{name}", value, "at least 1")
        validate_setting(
            self.workers == 1 or self.trials_per_gpu in (None, 1),
            "resources.trials_per_gpu",
            self.trials_per_gpu,
            "1 when a trial has several workers",
        )


@dataclass(frozen=True)
class ResourceAllocation:
    """The number of concurrent trials, and the resources that each of them gets."""

    concurrency: int
    workers_per_trial: int
    threads_per_worker: int
    gpus_per_worker: float
    excluded_node_ids: tuple[str, ...] = ()
    """Nodes that get no worker, because their torch cannot use the GPUs that Ray advertises."""
    group_size: int | None = None
    """The value of `resources.group_size`."""
    gpu_bytes: int = DEFAULT_GPU_BYTES
    """The memory of the cluster's smallest GPU."""

    def halve_workers_per_gpu(self) -> "ResourceAllocation":
        """Return this allocation with half as many workers sharing each GPU."""
        old_count = round(1 / self.gpus_per_worker)
        new_count = max(1, old_count // 2)
        return replace(
            self,
            concurrency=math.ceil(self.concurrency * new_count / old_count),
            gpus_per_worker=_compute_gpu_fraction(new_count),
        )

    def __str__(self) -> str:
        gpus = f" and {self.gpus_per_worker:.2g} GPU" if self.gpus_per_worker else ""
        return (
            f"{self.concurrency} at a time, each on {self.workers_per_trial} worker(s) "
            f"with {self.threads_per_worker} thread(s){gpus}"
        )


def allocate_resources(
    config: ResourceConfig, nodes: Sequence[Node], trial_count: int
) -> ResourceAllocation:
    """Return the allocation for a sweep of `trial_count` trials on `nodes`.

    More concurrent trials take priority over more threads each, because a sweep finishes sooner.

    >>> print(allocate_resources(ResourceConfig(), [{"CPU": 16, "memory": 64e9}], 8))
    8 at a time, each on 1 worker(s) with 2 thread(s)

    Raises:
        UserError: If `nodes` cannot hold even one trial.
    """
    use_gpus = any(node.get("GPU") for node in nodes) if config.gpu is None else config.gpu
    workers_per_gpu = config.trials_per_gpu or 1

    def count_slots(thread_count: int) -> int:
        """Return how many trials fit concurrently if each worker has `thread_count` threads."""
        worker_count = 0
        for node in nodes:
            limits = [node.get("CPU", 0) // thread_count]
            if use_gpus:
                limits.append(node.get("GPU", 0) * workers_per_gpu)
            if "memory" in node and config.concurrency is None:
                limits.append(max(config.workers, node["memory"] // (config.memory_gb * 1e9)))
            worker_count += int(min(limits))
        return worker_count // config.workers

    min_threads = config.threads or 1
    concurrency = min(count_slots(min_threads), config.concurrency or trial_count, trial_count)
    if not concurrency:
        raise UserError(
            f"a trial needs {config.workers} worker(s) with {min_threads} core(s)"
            f"{' and a GPU' if use_gpus else ''} each, which a cluster of "
            f"{sum_resource(nodes, 'CPU'):g} cores and {sum_resource(nodes, 'GPU'):g} GPUs on "
            f"{len(nodes)} node(s) can never place; "
            "change resources.workers, resources.threads or resources.gpu"
        )
    max_threads = config.threads or (
        _THREADS_PER_GPU if use_gpus else int(max(node.get("CPU", 0) for node in nodes))
    )
    thread_count = next(
        count for count in range(max_threads, 0, -1) if count_slots(count) >= concurrency
    )
    gpu_fraction = _compute_gpu_fraction(workers_per_gpu)
    return ResourceAllocation(
        concurrency,
        config.workers,
        thread_count,
        gpu_fraction if use_gpus else 0,
        group_size=config.group_size,
    )


def _compute_gpu_fraction(workers_per_gpu: int) -> float:
    """Return each worker's share of a GPU, rounded down so that the shares sum to at most 1."""
    return _UNITS_PER_GPU // workers_per_gpu / _UNITS_PER_GPU


def list_cluster_nodes(
    unusable_gpu_node_ids: Collection[str] = (), use_gpus: bool = True
) -> list[Node]:
    """Return the resources of each node of the connected cluster, at its largest if it scales.

    Args:
        unusable_gpu_node_ids: Running nodes whose GPUs are not counted.
        use_gpus: Whether "largest" means the most GPUs, before the most CPUs.
    """
    import ray
    from ray._private.state import state

    running_nodes: list[Node] = [
        node["Resources"] | ({"GPU": 0} if node["NodeID"] in unusable_gpu_node_ids else {})
        for node in ray.nodes()
        if node["Alive"]
    ]
    cluster_config = state.get_cluster_config()
    node_groups = cluster_config.node_group_configs if cluster_config else []
    autoscaled_nodes: list[Node] = []
    for group in node_groups:
        is_bounded = 0 <= group.max_count < _MAX_GROUP_SIZE
        node_count = group.max_count if is_bounded else _MAX_GROUP_SIZE
        autoscaled_nodes += [dict(group.resources) for _ in range(node_count)]
    resource_names = ("GPU", "CPU") if use_gpus else ("CPU",)
    return max(
        running_nodes,
        autoscaled_nodes,
        key=lambda nodes: [sum_resource(nodes, name) for name in resource_names],
    )


def sum_resource(nodes: Sequence[Node], name: str) -> float:
    """Return the total amount of the resource `name` on `nodes`."""
    return sum(node.get(name, 0) for node in nodes)
