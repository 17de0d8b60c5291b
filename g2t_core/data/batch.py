"""Batches of packed tokens. Only attention pads them, so the other layers process no padding.

Shape letters, here and in the models: B graphs, N source tokens of the longest graph, T target
steps (or beams), R triples, n packed tokens of the batch, d the backbone's width, and m the width
of an added part.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from g2t_core.data.codec import EncodedGraph, EncodedText
from g2t_core.graph.linearize import NO_INDEX


class Packing:
    """Converts tensors between the packed [n, ...] and the padded [B, N, ...] layout.

    >>> packing = Packing([1, 2], torch.device("cpu"))
    >>> packing.pad(torch.tensor([7, 8, 9]))
    tensor([[7, 0],
            [8, 9]])
    """

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        self.lengths = list(lengths)
        self.device = device
        self.shape = len(lengths), max(lengths)
        self.is_unpadded = min(lengths) == max(lengths)
        """Whether all sequences have the same length, so that no padding is needed."""

    @cached_property
    def _host_mask(self) -> np.ndarray:
        """`mask` as a NumPy array."""
        return np.arange(self.shape[1]) < np.array(self.lengths)[:, None]

    @cached_property
    def mask(self) -> Tensor:
        """[B, N], true for tokens and false for padding."""
        return copy_to_device(self._host_mask, self.device)

    @cached_property
    def padded_indices(self) -> Tensor:
        """[n], the index of each packed row in the flattened padded layout."""
        return copy_to_device(np.flatnonzero(self._host_mask), self.device)

    @property
    def positions(self) -> Tensor:
        """[n], each token's index in its sequence."""
        return self.padded_indices % self.shape[1]

    def pad(self, x: Tensor) -> Tensor:
        """Return the packed `x` [n, ...] as [B, N, ...], padded with zeros."""
        if not self.is_unpadded:
            padded = x.new_zeros(self.shape[0] * self.shape[1], *x.shape[1:])
            x = padded.index_copy_(0, self.padded_indices, x)
        return x.unflatten(0, self.shape)

    def pack(self, x: Tensor) -> Tensor:
        """Return the padded `x` [B, N, ...] as [n, ...], without its padding."""
        x = x.flatten(0, 1)
        return x if self.is_unpadded else x.index_select(0, self.padded_indices)

    def sum_rows(self, x: Tensor) -> Tensor:
        """Return the sum of the packed `x` [n, ...]. A group's packing returns one per member."""
        return x.sum()


@dataclass
class GraphBatch:
    """The token ids and the structure of a batch of graphs, as tensors on one device."""

    sources: Sequence[EncodedGraph]
    ids: Tensor  # [n]
    packing: Packing
    entity: Tensor  # [B, N], as in `EncodedGraph`
    triple: Tensor  # [B, N]
    heads: Tensor  # [B, R]
    tails: Tensor  # [B, R]
    entity_count: int
    """The largest number of entities in one graph."""
    deduplicate: bool = False
    """Whether equal adjacent graphs are encoded once, and so get the same dropout."""

    @classmethod
    def from_sources(
        cls, sources: Sequence[EncodedGraph], device: torch.device, deduplicate: bool = False
    ) -> "GraphBatch":
        """Collate the encoded graphs `sources` into a batch on `device`."""
        entity = _pad_rows([source.entity for source in sources])
        heads = _pad_rows([source.heads for source in sources])
        tails = _pad_rows([source.tails for source in sources])
        return cls(
            sources=sources,
            ids=copy_to_device(np.concatenate([source.ids for source in sources]), device),
            packing=Packing([len(source.ids) for source in sources], device),
            entity=copy_to_device(entity, device),
            triple=copy_to_device(_pad_rows([source.triple for source in sources]), device),
            heads=copy_to_device(heads, device),
            tails=copy_to_device(tails, device),
            entity_count=1 + int(max(entity.max(), heads.max(), tails.max(), 0)),
            deduplicate=deduplicate,
        )

    def encode_deduplicated(self, encode: Callable[["GraphBatch"], Tensor]) -> Tensor:
        """Return `encode(self)` [n, d]. If `deduplicate`, adjacent copies are encoded once."""
        if not self.deduplicate:
            return encode(self)
        runs = [(source, len(list(run))) for source, run in groupby(self.sources)]
        sources, counts = zip(*runs, strict=True)
        distinct = self.from_sources(sources, self.ids.device)
        rows = copy_to_device(np.arange(len(counts)).repeat(counts), self.ids.device)
        return self.packing.pack(distinct.packing.pad(encode(distinct)).index_select(0, rows))

    @cached_property
    def adjacency(self) -> Tensor:
        """[B, 2, N, N], true at [b, r, v, u] for an edge u -> v: r = 0 default, r = 1 reverse.

        Default edges run from every token of every mention of a triple's head to every token of
        its relation, and from there to its tail.
        """
        is_relation = self.triple != NO_INDEX
        triple = self.triple.clamp(min=0)
        head, tail = self.heads.gather(1, triple), self.tails.gather(1, triple)
        from_head = (head[:, :, None] == self.entity[:, None, :]) & is_relation[:, :, None]
        to_tail = (self.entity[:, :, None] == tail[:, None, :]) & is_relation[:, None, :]
        default = from_head | to_tail
        return torch.stack([default, default.mT], dim=1)

    @cached_property
    def edge_index(self) -> Tensor:
        """[2, edges] of packed token indices: default edges, reverse edges and self loops.

        It is computed on the host, because `nonzero` on the device would force a synchronisation.
        """
        host_batch = (
            self if self.ids.is_cpu else self.from_sources(self.sources, torch.device("cpu"))
        )
        is_linked = host_batch.adjacency.any(1) | host_batch.packing.mask.diag_embed()
        graph, target, source = is_linked.nonzero().T
        packed_indices = host_batch.packing.pad(torch.arange(len(self.ids)))
        edges = torch.stack([packed_indices[graph, source], packed_indices[graph, target]])
        return copy_to_device(edges.numpy(), self.ids.device)

    @cached_property
    def neighbour_means(self) -> Tensor:
        """`adjacency`, with each row that has an edge summing to one."""
        return self.adjacency / self.adjacency.sum(-1, keepdim=True).clamp(min=1)


@dataclass
class TextBatch:
    """The decoder's packed inputs and labels for a batch of target texts."""

    inputs: Tensor  # [n], the labels shifted right
    labels: Tensor  # [n]
    packing: Packing

    @classmethod
    def from_targets(
        cls, targets: Sequence[EncodedText], start: int, device: torch.device
    ) -> "TextBatch":
        """Collate `targets` into a batch on `device`. `start` is the decoder's first input id."""
        inputs = np.concatenate([(start, *target.ids[:-1]) for target in targets])
        labels = np.concatenate([target.ids for target in targets])
        packing = Packing([len(target.ids) for target in targets], device)
        return cls(copy_to_device(inputs, device), copy_to_device(labels, device), packing)


def _pad_rows(rows: Sequence[Sequence[int]]) -> np.ndarray:
    """Return `rows` as a matrix of at least one column, padded with `NO_INDEX`."""
    padded = np.full((len(rows), max(1, *map(len, rows))), NO_INDEX, dtype=np.int64)
    for padded_row, row in zip(padded, rows, strict=True):
        padded_row[: len(row)] = row
    return padded


def copy_to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """Return `array` as a tensor on `device`, without blocking on the copy."""
    return torch.from_numpy(array).to(device, non_blocking=True)
