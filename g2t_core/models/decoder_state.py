"""The state of a decoder during beam search, arranged to avoid copying tensors."""

from collections.abc import Sequence
from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from g2t_core.models.transformer import KeysValues

SLOT_COUNT_INTERVALS = {"cpu": 1, "cuda": 8}
"""By device type: the steps between two reads of the used slots, which wait for the device."""


class BatchCompactor:
    """Removes the rows of finished graphs from a tensor in place, by moving the last rows there.

    >>> BatchCompactor([True, False, False, False], torch.device("cpu"))(torch.tensor([5, 6, 7, 8]))
    tensor([8, 6, 7])
    """

    def __init__(self, finished: Sequence[bool], device: torch.device) -> None:
        remaining_count = len(finished) - sum(finished)
        target_rows = [row for row in range(remaining_count) if finished[row]]
        source_rows = [row for row in range(remaining_count, len(finished)) if not finished[row]]
        self.rows = list(range(remaining_count))
        for target_row, source_row in zip(target_rows, source_rows, strict=True):
            self.rows[target_row] = source_row
        indices = torch.tensor([target_rows, source_rows], dtype=torch.long)
        self._target_rows, self._source_rows = indices.to(device, non_blocking=True)

    def __call__(self, x: Tensor) -> Tensor:
        """Compact `x` along its first axis and return a view of the remaining rows."""
        x[self._target_rows] = x[self._source_rows]
        return x[: len(self.rows)]


class DecoderState(Protocol):
    """Incremental decoding of T hypotheses for each of B graphs. T is 1 at the first step."""

    def step(self, tokens: Tensor) -> Tensor:
        """Return the next-token logits [B, T, vocabulary] after the last `tokens` [B, T]."""

    def reorder_beams(self, parents: Tensor) -> None:
        """Make each hypothesis of the next step continue its beam in `parents` [B, T]."""

    def compact_batch(self, compactor: BatchCompactor) -> None:
        """Remove the finished graphs from the state."""


class TreeCache:
    """A self-attention key-value cache in which the beams of a graph share one pool of slots.

    Beams share most of their prefix. Each attends to its ancestors through a mask, so reordering
    beams reorders only the mask. A slot that no active beam descends from is reused.
    """

    def __init__(self, graph_count: int, device: torch.device) -> None:
        # [B, T, slots]
        self.ancestor_mask = torch.zeros(graph_count, 1, 0, dtype=torch.bool, device=device)
        self.positions = torch.zeros(graph_count, 0, dtype=torch.long, device=device)  # [B, slots]
        self.pools: dict[int, list[Tensor]] = {}  # keys and values, [B, capacity, heads, channels]
        self._slot_count_interval = SLOT_COUNT_INTERVALS.get(device.type, 1)

    def allocate_slots(self, position: int) -> None:
        """Allocate one slot per hypothesis for its token at `position`."""
        B, T, _ = self.ancestor_mask.shape
        ancestor_mask = F.pad(self.ancestor_mask, (0, T))
        positions = F.pad(self.positions, (0, T))
        slots = ancestor_mask.any(1).argsort(dim=1, stable=True)[:, :T]  # The first free slots.
        slot_count = ancestor_mask.shape[2]  # An upper bound: unused slots are masked.
        if position % self._slot_count_interval == 0:
            is_used = ancestor_mask.any(1).scatter_(1, slots, True).any(0)
            slot_count -= is_used.tolist()[::-1].index(True)
        self.ancestor_mask = ancestor_mask.scatter_(2, slots[..., None], True)[..., :slot_count]
        self.positions = positions.scatter_(1, slots, position)[:, :slot_count]
        self._new_slot_index = torch.arange(B, device=slots.device)[:, None], slots

    def update_cache(self, layer: int, new_keys_values: KeysValues) -> KeysValues:
        """Store this step's keys and values of `layer`, and return those of all slots."""
        slot_count = self.ancestor_mask.shape[2]
        pools = self.pools.setdefault(layer, [x.transpose(1, 2)[:, :0] for x in new_keys_values])
        for index, x in enumerate(new_keys_values):
            if pools[index].shape[1] < slot_count:
                pools[index] = F.pad(pools[index], (0, 0, 0, 0, 0, max(slot_count, 32)))
            pools[index][self._new_slot_index] = x.transpose(1, 2)
        keys, values = (pool[:, :slot_count].transpose(1, 2) for pool in pools)
        return keys, values

    def reorder_beams(self, parents: Tensor) -> None:
        """Give each hypothesis the ancestors of its beam in `parents` [B, T]."""
        self.ancestor_mask = self.ancestor_mask.take_along_dim(parents[..., None], dim=1)

    def compact_batch(self, compactor: BatchCompactor) -> None:
        """Remove the finished graphs from the cache."""
        self.ancestor_mask = compactor(self.ancestor_mask)
        self.positions = compactor(self.positions)
        self.pools = {layer: [*map(compactor, pools)] for layer, pools in self.pools.items()}
