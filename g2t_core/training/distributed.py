"""Collective operations on `torch.distributed`. A single process is a group of size one."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch.distributed as dist

T = TypeVar("T")
U = TypeVar("U")


def get_rank() -> int:
    """Return the rank of this process, or 0 without a process group."""
    return dist.get_rank() if dist.is_initialized() else 0


def get_world_size() -> int:
    """Return the number of workers, or 1 without a process group."""
    return dist.get_world_size() if dist.is_initialized() else 1


def compute_on_rank_zero(function: Callable[[], T]) -> T:
    """Call `function` on rank 0, and return its result on every worker."""
    results: list[Any] = [function() if get_rank() == 0 else None]
    if get_world_size() > 1:
        dist.broadcast_object_list(results)
    result: T = results[0]
    return result


def map_distributed(function: Callable[[Sequence[T]], list[U]], items: Sequence[T]) -> list[U]:
    """Return `function(items)` on every worker, with each worker computing one shard."""
    world_size = get_world_size()
    if world_size == 1:
        return function(items)
    shards: list[Any] = [None] * world_size
    dist.all_gather_object(shards, function(items[get_rank() :: world_size]))
    return [shards[index % world_size][index // world_size] for index in range(len(items))]
