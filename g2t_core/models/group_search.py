"""Presents a stacked model to the beam search as one model with K times as many graphs."""

import torch
from torch import Tensor

from g2t_core.data.batch import GraphBatch
from g2t_core.models.decoder_state import BatchCompactor, DecoderState
from g2t_core.models.seq2seq import Seq2Seq

MAX_RETAINED_FRACTION = 0.75
"""Compaction copies the whole state, so it waits until the blocks shrink to this fraction."""


class GroupSearchModel(Seq2Seq):
    """Searches a batch that repeats the same graphs once for each member of the model `stacked`."""

    def __init__(self, stacked: Seq2Seq, member_count: int) -> None:
        super().__init__(stacked.backbone, stacked.part, head=None)
        self.head = stacked.head  # The base class would initialise its output layer.
        self.member_count = member_count

    def search(self, graphs: GraphBatch) -> DecoderState:
        block_size = graphs.packing.shape[0] // self.member_count
        return _GroupState(super().search(graphs), self.member_count, block_size, self.device)


class _RowSelector(BatchCompactor):
    """A compactor that keeps the given `rows`, in that order."""

    def __init__(self, rows: list[int], device: torch.device) -> None:
        self.rows = rows
        self._indices = torch.tensor(rows, device=device)

    def __call__(self, x: Tensor) -> Tensor:
        return x.index_select(0, self._indices)


class _GroupState:
    """A `DecoderState` that keeps K blocks of equal size while the search removes any graphs.

    A finished graph stays in the inner `state` as a filler row until every block can shrink.
    """

    def __init__(
        self, state: DecoderState, member_count: int, block_size: int, device: torch.device
    ) -> None:
        self._state = state
        self._member_count = member_count
        self._block_size = block_size
        self._device = device
        self._set_inner_rows(list(range(member_count * block_size)))

    def step(self, tokens: Tensor) -> Tensor:
        return self._state.step(self._add_filler(tokens)).index_select(0, self._inner_indices)

    def reorder_beams(self, parents: Tensor) -> None:
        self._state.reorder_beams(self._add_filler(parents))

    def compact_batch(self, compactor: BatchCompactor) -> None:
        inner_rows = [self._inner_rows[row] for row in compactor.rows]
        blocks: list[list[int]] = [[] for _ in range(self._member_count)]
        for row in inner_rows:
            blocks[row // self._block_size].append(row)
        block_size = max(map(len, blocks))
        if block_size <= MAX_RETAINED_FRACTION * self._block_size:
            retained_rows: list[int] = []
            new_rows: dict[int, int] = {}
            for member, block in enumerate(blocks):
                new_rows |= {row: len(retained_rows) + index for index, row in enumerate(block)}
                retained_rows += block + [member * self._block_size] * (block_size - len(block))
            self._state.compact_batch(_RowSelector(retained_rows, self._device))
            self._block_size = block_size
            inner_rows = [new_rows[row] for row in inner_rows]
        self._set_inner_rows(inner_rows)

    def _set_inner_rows(self, rows: list[int]) -> None:
        """Record the row of the inner state for each row of the search."""
        self._inner_rows = rows
        self._inner_indices = torch.tensor(rows, device=self._device)

    def _add_filler(self, x: Tensor) -> Tensor:
        """Return `x` [B, T] in the rows of the inner state, with zeros in the filler rows."""
        inner = x.new_zeros(self._member_count * self._block_size, x.shape[1])
        return inner.index_copy_(0, self._inner_indices, x)
