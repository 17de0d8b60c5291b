"""Sums the gradients of all workers in buckets, while the backward pass is still running."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

BUCKET_BYTES = 16 << 20


class GradientExchange:
    """The all-reduce of one step's gradients of `weights`.

    Every worker starts the same buckets in the same order, whichever gradients it has computed.
    """

    def __init__(self, weights: Sequence[Tensor]) -> None:
        # The backward pass reaches the weights in roughly the reverse order of their creation.
        self._buckets = list(_iter_buckets(weights[::-1]))
        self._ready_weights: set[Tensor] = set()
        self._started: list[tuple[list[Tensor], Tensor, Any]] = []

    @contextmanager
    def overlap_backward(self) -> Iterator[None]:
        """Start each bucket as soon as the block's backward pass, the step's last, completes it."""
        with ExitStack() as stack:
            for weight in (weight for bucket in self._buckets for weight in bucket):
                stack.enter_context(weight.register_post_accumulate_grad_hook(self._mark_ready))
            yield

    def finish_exchange(self, statistics: Tensor) -> None:
        """Replace the gradients and `statistics` with their sums over all workers."""
        for bucket in self._buckets[len(self._started) :]:
            self._start_all_reduce([materialize_gradient(weight) for weight in bucket])
        self._start_all_reduce([statistics])
        for tensors, flat, work in self._started:
            work.wait()
            totals = flat.split([tensor.numel() for tensor in tensors])
            for tensor, total in zip(tensors, totals, strict=True):
                tensor.copy_(total.view_as(tensor))

    def _mark_ready(self, weight: Tensor) -> None:
        """Record that the gradient of `weight` is final, and start the next complete buckets."""
        self._ready_weights.add(weight)
        for bucket in self._buckets[len(self._started) :]:
            if not self._ready_weights.issuperset(bucket):
                break
            self._start_all_reduce([materialize_gradient(weight) for weight in bucket])

    def _start_all_reduce(self, tensors: list[Tensor]) -> None:
        """Start to sum a flat copy of `tensors`, without waiting for the result."""
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        self._started.append((tensors, flat, dist.all_reduce(flat, async_op=True)))


def materialize_gradient(weight: Tensor) -> Tensor:
    """Return `weight.grad`, first setting it to zeros if there is none."""
    if weight.grad is None:
        weight.grad = torch.zeros_like(weight)
    return weight.grad


def _iter_buckets(weights: Sequence[Tensor]) -> Iterator[list[Tensor]]:
    """Yield consecutive `weights` in lists of at least `BUCKET_BYTES`, except the last."""
    bucket: list[Tensor] = []
    for weight in weights:
        bucket.append(weight)
        if sum(tensor.nbytes for tensor in bucket) >= BUCKET_BYTES:
            yield bucket
            bucket = []
    if bucket:
        yield bucket
