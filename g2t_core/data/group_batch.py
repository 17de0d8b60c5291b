"""One batch for the K members of a trial group, each with its own examples.

The first axis of every tensor consists of K blocks of equal size, one for each member. A member
with fewer graphs gets empty ones, and a member with fewer tokens gets filler rows, which no loss
term counts. The model reads only the shapes and the tensors, so a captured step can be replayed on
any batch of the same shapes.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby

import numpy as np
import torch
from torch import Tensor

from g2t_core.data.batch import GraphBatch, Packing, TextBatch, copy_to_device
from g2t_core.data.codec import EncodedGraph, EncodedText
from g2t_core.graph.linearize import NO_INDEX

Pairs = Sequence[tuple[EncodedGraph, EncodedText]]
Arrays = dict[str, np.ndarray]

MIN_LENGTH_BUCKET = 32
ROW_BUCKET_COUNT = 4
"""The number of row counts for one padded length, up to that of a block without padding."""


@dataclass(frozen=True)
class BlockShape:
    """The size of one member's block of graphs or texts."""

    sequence_count: int
    max_length: int
    row_count: int
    """The number of packed rows."""

    @classmethod
    def from_lengths(cls, member_lengths: Sequence[Sequence[int]]) -> "BlockShape":
        """Return the smallest shape that holds the sequences of any one member."""
        return cls(
            max(map(len, member_lengths)),
            max(chain.from_iterable(member_lengths)),
            max(map(sum, member_lengths)),
        )

    def round_up(self) -> "BlockShape":
        """Return a shape that holds this one, from a set that grows with the log of the length.

        >>> BlockShape(sequence_count=4, max_length=70, row_count=150).round_up()
        BlockShape(sequence_count=4, max_length=96, row_count=192)
        """
        length = _round_to_bucket(self.max_length)
        step = math.ceil(self.sequence_count * length / ROW_BUCKET_COUNT)
        return BlockShape(self.sequence_count, length, math.ceil(self.row_count / step) * step)


class GroupPacking(Packing):
    """A `Packing` of K blocks with filler rows. Its `lengths` are all the padded length.

    Args:
        mask: [K * B, N], true for tokens and false for padding.
        indices: [K, n], each row's index in the flattened padded layout, or `NO_INDEX` for filler.
        member_lengths: The lengths of each member's sequences. Only dropout on a CPU reads them.
    """

    def __init__(
        self, mask: Tensor, indices: Tensor, member_lengths: Sequence[Sequence[int]]
    ) -> None:
        super().__init__([mask.shape[1]] * len(mask), mask.device)
        self.is_unpadded = False
        self.member_lengths = member_lengths
        self.mask = mask
        self._is_token = indices != NO_INDEX
        # A filler row reads its own member's first slot, so that no NaN crosses between members,
        # and writes to a spare slot after the last.
        first_slots = torch.arange(
            0, mask.numel(), mask.numel() // len(indices), device=self.device
        )
        self.padded_indices = torch.where(self._is_token, indices, first_slots[:, None]).flatten()
        self._target_indices = torch.where(self._is_token, indices, mask.numel()).flatten()

    def pad(self, x: Tensor) -> Tensor:
        padded = x.new_zeros(self.mask.numel() + 1, *x.shape[1:])
        return padded.index_copy_(0, self._target_indices, x)[:-1].unflatten(0, self.shape)

    def sum_rows(self, x: Tensor) -> Tensor:
        """Return each member's sum [K] of the packed `x` [K * n, ...], without filler rows."""
        row_sums = x.reshape(*self._is_token.shape, -1).sum(-1)
        return torch.where(self._is_token, row_sums, 0).sum(-1)


@dataclass
class GroupGraphBatch(GraphBatch):
    """A `GraphBatch` of K blocks."""

    member_sources: Sequence[Sequence[EncodedGraph]] = ()

    @classmethod
    def from_tensors(
        cls,
        tensors: Mapping[str, Tensor],
        member_sources: Sequence[Sequence[EncodedGraph]],
        deduplicate: bool = False,
    ) -> "GroupGraphBatch":
        """Build the batch from the arrays of `_collate_graphs`, as tensors."""
        lengths = _list_lengths(member_sources)
        return cls(
            sources=list(chain.from_iterable(member_sources)),
            packing=GroupPacking(tensors["graph_mask"], tensors["graph_indices"], lengths),
            entity_count=tensors["entity"].shape[1],  # Not exact, so that it is a static shape.
            deduplicate=deduplicate,
            member_sources=member_sources,
            **{name: tensors[name] for name in ("ids", "entity", "triple", "heads", "tails")},
        )

    def encode_deduplicated(self, encode: Callable[[GraphBatch], Tensor]) -> Tensor:
        if not self.deduplicate:
            return encode(self)
        member_runs = [
            [(source, len(list(run))) for source, run in groupby(sources)]
            for sources in self.member_sources
        ]
        sources = [[source for source, _ in runs] for runs in member_runs]
        shape = BlockShape.from_lengths(_list_lengths(sources))
        device = self.ids.device
        distinct = self.from_tensors(copy_arrays(_collate_graphs(sources, shape), device), sources)
        rows = _build_matrix(
            [np.arange(len(runs)).repeat([count for _, count in runs]) for runs in member_runs],
            width=self.packing.shape[0] // len(sources),
            fill_value=0,
        )
        rows += shape.sequence_count * np.arange(len(sources))[:, None]
        padded = distinct.packing.pad(encode(distinct))
        return self.packing.pack(padded.index_select(0, copy_to_device(rows.ravel(), device)))


class GroupBatch:
    """The pairs of each member, collated in two stages: to arrays, then to the model's inputs.

    Args:
        start: The id of the decoder's first input token.
        deduplicate: As in `GraphBatch`.
    """

    def __init__(self, member_pairs: Sequence[Pairs], start: int, deduplicate: bool) -> None:
        self.sources = [[source for source, _ in pairs] for pairs in member_pairs]
        self.targets = [[target for _, target in pairs] for pairs in member_pairs]
        self.start = start
        self.deduplicate = deduplicate
        self.graph_shape = BlockShape.from_lengths(_list_lengths(self.sources))
        self.text_shape = BlockShape.from_lengths(_list_lengths(self.targets))

    def round_shapes(self) -> None:
        """Enlarge the blocks to bucket sizes, so that the batches of an epoch have few shapes."""
        self.graph_shape = self.graph_shape.round_up()
        self.text_shape = self.text_shape.round_up()

    def collate_arrays(self) -> Arrays:
        """Return all that the model reads, in blocks of `graph_shape` and `text_shape`."""
        mask, indices = _build_layout(_list_lengths(self.targets), self.text_shape)
        labels = [[text.ids for text in block] for block in self.targets]
        inputs = [[(self.start, *ids[:-1]) for ids in block] for block in labels]
        return _collate_graphs(self.sources, self.graph_shape) | {
            "text_mask": mask,
            "text_indices": indices,
            "inputs": _concatenate_blocks(inputs, self.text_shape),
            "labels": _concatenate_blocks(labels, self.text_shape),
        }

    def build_inputs(self, tensors: Mapping[str, Tensor]) -> tuple[GraphBatch, TextBatch]:
        """Return the model's inputs for the result of `collate_arrays`, as tensors."""
        lengths = _list_lengths(self.targets)
        packing = GroupPacking(tensors["text_mask"], tensors["text_indices"], lengths)
        return (
            GroupGraphBatch.from_tensors(tensors, self.sources, self.deduplicate),
            TextBatch(tensors["inputs"], tensors["labels"], packing),
        )


def _list_lengths(members: Sequence[Sequence[EncodedGraph | EncodedText]]) -> list[list[int]]:
    """Return the token count of each graph or text of each member."""
    return [[len(sequence.ids) for sequence in sequences] for sequences in members]


def _collate_graphs(member_sources: Sequence[Sequence[EncodedGraph]], shape: BlockShape) -> Arrays:
    """Return the arrays of a `GroupGraphBatch`, whose shapes depend only on K and `shape`."""
    mask, indices = _build_layout(_list_lengths(member_sources), shape)
    ids = _concatenate_blocks([[graph.ids for graph in block] for block in member_sources], shape)
    arrays = {"graph_mask": mask, "graph_indices": indices, "ids": ids}
    for name in ("entity", "triple", "heads", "tails"):
        blocks = [[getattr(graph, name) for graph in block] for block in member_sources]
        # The triples outnumber the tokens only if some relations have no tokens.
        width = max(shape.max_length, *(len(row) for block in blocks for row in block))
        arrays[name] = _build_matrix(_flatten_blocks(blocks, shape), width, NO_INDEX)
    return arrays


def copy_arrays(arrays: Arrays, device: torch.device) -> dict[str, Tensor]:
    """Return `arrays` as tensors on `device`."""
    return {name: copy_to_device(array, device) for name, array in arrays.items()}


def _round_to_bucket(length: int) -> int:
    """Return the first of 32, 48, 64, 96, 128, 192 and so on that is at least `length`."""
    power = max(MIN_LENGTH_BUCKET, 1 << (length - 1).bit_length())
    return 3 * power // 4 if MIN_LENGTH_BUCKET < length <= 3 * power // 4 else power


def _build_layout(
    member_lengths: Sequence[Sequence[int]], shape: BlockShape
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `mask` and the `indices` of a `GroupPacking`."""
    lengths = _build_matrix(member_lengths, shape.sequence_count, fill_value=0)
    mask = np.arange(shape.max_length) < lengths[..., None]
    indices = [np.flatnonzero(block) + member * block.size for member, block in enumerate(mask)]
    return mask.reshape(-1, shape.max_length), _build_matrix(indices, shape.row_count, NO_INDEX)


def _concatenate_blocks(blocks: Sequence[Sequence[Sequence[int]]], shape: BlockShape) -> np.ndarray:
    """Return the packed token ids [K * n] of `blocks`, with id 0 in the filler rows."""
    rows = [list(chain.from_iterable(block)) for block in blocks]
    return _build_matrix(rows, shape.row_count, fill_value=0).ravel()


def _flatten_blocks(
    blocks: Sequence[Sequence[Sequence[int]]], shape: BlockShape
) -> list[Sequence[int]]:
    """Return the K * B sequences of `blocks`, with empty ones after those of a smaller block."""
    return [
        row for block in blocks for row in (*block, *[()] * (shape.sequence_count - len(block)))
    ]


def _build_matrix(
    rows: Sequence[Sequence[int] | np.ndarray], width: int, fill_value: int
) -> np.ndarray:
    """Return `rows` as a matrix of `width` columns, padded with `fill_value`."""
    matrix = np.full((len(rows), width), fill_value, dtype=np.int64)
    for matrix_row, row in zip(matrix, rows, strict=True):
        matrix_row[: len(row)] = row
    return matrix
