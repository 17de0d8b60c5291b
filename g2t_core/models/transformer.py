"""One transformer stack over packed tokens: T5 and BART, encoder and decoder, training and search.

The modules wrap existing weights, which `backbone` takes from a transformers model.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from g2t_core.data.batch import Packing
from g2t_core.data.group_batch import GroupPacking
from g2t_core.models.linear import Linear
from g2t_core.models.member_dropout import MemberRegions, Region
from g2t_core.models.ops import MASKED, Dropout, compute_attention

KeysValues = tuple[Tensor, Tensor]  # each [B, heads, N, channels]
AttentionInputs = tuple[Tensor, Tensor, Tensor, Tensor]
LayerHook = Callable[[int, Tensor], Tensor]
"""Maps a layer index and that layer's packed states [n, d] to new states."""
PER_GRAPH_ATTENTION_THRESHOLD = 1 << 15
"""From this many scores per padded graph, attention on a CPU is faster one graph at a time."""


def identity_hook(layer: int, x: Tensor) -> Tensor:
    """Return `x` unchanged: the default `LayerHook`."""
    return x


@dataclass
class AttentionContext:
    """The masks, encoder memory, cache and hooks of one pass through a `Stack`."""

    packing: Packing
    bias: Tensor
    """The position bias plus mask of self-attention, [B or 1, heads or 1, T or 1, keys]."""
    memory: Sequence[KeysValues] = ()
    """The cross-attention keys and values of each decoder layer."""
    memory_bias: Tensor | None = None
    memory_packing: Packing | None = None
    update_cache: Callable[[int, KeysValues], KeysValues] = lambda layer, keys_values: keys_values
    """Stores a layer's new keys and values, and returns them with those of earlier steps."""
    after_attention: LayerHook = identity_hook
    after_block: LayerHook = identity_hook


class Attention(nn.Module):
    """Multi-head attention that shares the query, key, value and output `projections`."""

    def __init__(
        self, projections: Sequence[nn.Linear], head_count: int, scale: float, dropout: float
    ) -> None:
        super().__init__()
        self.query, self.key, self.value, self.output = map(Linear.from_shared_weights, projections)
        self.head_count = head_count
        self.scale = scale
        self.dropout = Dropout(dropout)

    @classmethod
    def from_width(cls, d: int, head_count: int, dropout: float) -> "Attention":
        """Create an attention layer of width `d` with randomly initialised projections."""
        return cls(
            [nn.Linear(d, d) for _ in range(4)], head_count, (d // head_count) ** -0.5, dropout
        )

    def project_keys_values(self, x: Tensor, packing: Packing) -> KeysValues:
        """Return the padded keys and values of the packed states `x` [n, d]."""
        return self._split_heads(self.key(x), packing), self._split_heads(self.value(x), packing)

    def forward(
        self,
        x: Tensor,
        packing: Packing,
        keys_values: KeysValues,
        bias: Tensor,
        key_packing: Packing | None = None,
    ) -> Tensor:
        """Return the output [n, d] for the packed `x`. `key_packing` defaults to `packing`."""
        q = self._split_heads(self.query(x), packing)
        regions = None
        if isinstance(packing, GroupPacking):
            if x.is_cpu and self.dropout.is_active:
                regions = self._list_member_regions(packing, key_packing or packing, bias)
        elif x.is_cpu and self._should_attend_per_graph(packing.lengths, bias.shape[-1]):
            return self.output(self._attend_per_graph(q, keys_values, bias, packing).flatten(1))
        padded = compute_attention(q, *keys_values, bias, self.scale, self.dropout, regions)
        return self.output(packing.pack(padded.transpose(1, 2)).flatten(1))

    def _should_attend_per_graph(self, query_counts: Sequence[int], key_count: int) -> bool:
        """Return whether a CPU is faster with one graph at a time than with the padded batch."""
        score_count = self.head_count * max(query_counts) * key_count
        return score_count >= PER_GRAPH_ATTENTION_THRESHOLD and len(set(query_counts)) > 1

    def _list_member_regions(
        self, packing: GroupPacking, key_packing: Packing, bias: Tensor
    ) -> MemberRegions:
        """Return the regions of the attention weights that each member would compute alone."""
        assert isinstance(key_packing, GroupPacking)
        is_unmasked = _find_unmasked_keys(bias, packing)
        block_size = packing.shape[0] // len(packing.member_lengths)
        member_regions: list[list[Region]] = []
        for member, query_counts in enumerate(packing.member_lengths):
            start = member * block_size
            key_count = max(key_packing.member_lengths[member], default=0)
            if not query_counts:
                extents = []
            elif self._should_attend_per_graph(query_counts, key_count):
                extents = [
                    (row, row + 1, count, _count_keys(is_unmasked[row, :count]))
                    for row, count in enumerate(query_counts, start)
                ]
            else:
                extents = [(start, start + len(query_counts), max(query_counts), key_count)]
            member_regions.append(
                [np.s_[first:end, :, :queries, :keys] for first, end, queries, keys in extents]
            )
        return member_regions

    def _attend_per_graph(
        self, q: Tensor, keys_values: KeysValues, bias: Tensor, packing: Packing
    ) -> Tensor:
        """Return the packed output [n, heads, channels], skipping each graph's padding."""
        outputs = []
        biases = bias.expand(len(q), -1, -1, -1)
        is_unmasked = _find_unmasked_keys(bias, packing)
        for graph_inputs in zip(q, *keys_values, biases, is_unmasked, packing.lengths, strict=True):
            inputs = _crop_attention_inputs(*graph_inputs)
            outputs.append(compute_attention(*inputs, self.scale, self.dropout)[0].transpose(0, 1))
        return torch.cat(outputs)

    def _split_heads(self, x: Tensor, packing: Packing) -> Tensor:
        """Reshape packed `x` [n, d] to padded [B, heads, N, channels]."""
        return packing.pad(x).unflatten(-1, (self.head_count, -1)).transpose(1, 2)


def _find_unmasked_keys(bias: Tensor, packing: Packing) -> np.ndarray:
    """Return [B, T or 1, keys], true where the CPU tensor `bias` does not mask a key."""
    is_unmasked = (bias[:, 0] > MASKED / 2).numpy()
    return np.broadcast_to(is_unmasked, (packing.shape[0], *is_unmasked.shape[1:]))


def _count_keys(is_unmasked: np.ndarray) -> int:
    """Return the number of keys up to the last that is true in `is_unmasked` [queries, keys]."""
    unmasked = np.flatnonzero(is_unmasked.any(0))
    # If training has diverged, the bias is NaN and no key is unmasked.
    return int(unmasked[-1]) + 1 if len(unmasked) else is_unmasked.shape[1]


def _crop_attention_inputs(
    q: Tensor, k: Tensor, v: Tensor, bias: Tensor, is_unmasked: np.ndarray, query_count: int
) -> AttentionInputs:
    """Crop one graph's inputs to its first `query_count` queries and its last unmasked key."""
    key_count = _count_keys(is_unmasked[:query_count])
    return (
        q[None, :, :query_count],
        k[None, :, :key_count],
        v[None, :, :key_count],
        bias[None, :, :query_count, :key_count],
    )


class FeedForward(nn.Module):
    """A two-layer feed-forward network, whose hidden layer is multiplied by `gated` if given."""

    def __init__(
        self,
        up: nn.Linear,
        activation: nn.Module,
        down: nn.Linear,
        dropout: float,
        gated: nn.Linear | None = None,
    ) -> None:
        super().__init__()
        self.up = Linear.from_shared_weights(up)
        self.activation = activation
        self.down = Linear.from_shared_weights(down)
        self.gated = gated and Linear.from_shared_weights(gated)
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.activation(self.up(x))
        return self.down(self.dropout(hidden * self.gated(x) if self.gated else hidden))


class Block(nn.Module):
    """One transformer layer: self-attention, optional cross-attention, and a feed-forward network.

    With `norm_first` (T5) each sublayer's input is normalised; otherwise (BART) its output is.
    """

    def __init__(
        self,
        attention: Attention,
        cross_attention: Attention | None,
        feed_forward: FeedForward,
        norms: Sequence[nn.Module],
        norm_first: bool,
        dropout: float,
    ) -> None:
        super().__init__()
        self.attention = attention
        self.cross_attention = cross_attention
        self.feed_forward = feed_forward
        self.norms = nn.ModuleList(norms)
        self.norm_first = norm_first
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor, context: AttentionContext, layer: int) -> Tensor:
        x = self._apply_residual(x, self.norms[0], self._apply_self_attention, context, layer)
        if self.cross_attention:
            memory = context.memory[layer], context.memory_bias, context.memory_packing
            x = self._apply_residual(
                x, self.norms[1], self.cross_attention, context.packing, *memory
            )
        x = self._apply_residual(x, self.norms[-1], self.feed_forward)
        return context.after_block(layer, x)

    def _apply_self_attention(self, x: Tensor, context: AttentionContext, layer: int) -> Tensor:
        """Attend to `x` and the cached steps, then apply the `after_attention` hook."""
        new_keys_values = self.attention.project_keys_values(x, context.packing)
        keys_values = context.update_cache(layer, new_keys_values)
        attended = self.attention(x, context.packing, keys_values, context.bias)
        return context.after_attention(layer, attended)

    def _apply_residual(
        self, x: Tensor, norm: nn.Module, sublayer: Callable[..., Tensor], *arguments: object
    ) -> Tensor:
        """Return `x + sublayer(x, *arguments)`, with dropout and with `norm` before or after."""
        if self.norm_first:
            return x + self.dropout(sublayer(norm(x), *arguments))
        return norm(x + self.dropout(sublayer(x, *arguments)))


class Stack(nn.Module):
    """An encoder or a decoder: an embedding, a sequence of blocks, and a `last` layer."""

    recompute = False
    """Whether to store only each block's input, and rerun the block in the backward pass."""

    def __init__(self, embedding: nn.Module, blocks: Sequence[Block], last: nn.Module) -> None:
        super().__init__()
        self.embedding = embedding
        self.blocks = nn.ModuleList(blocks)
        self.last = last

    def forward(self, ids: Tensor, positions: Tensor, context: AttentionContext) -> Tensor:
        return self.last(self.run_blocks(self.embedding(ids, positions), context, slice(None)))

    def run_blocks(self, x: Tensor, context: AttentionContext, layers: slice) -> Tensor:
        """Pass the packed states `x` [n, d] through the blocks that `layers` selects."""
        for layer, block in list(enumerate(self.blocks))[layers]:
            if self.recompute and self.training:
                x = checkpoint(block, x, context, layer, use_reentrant=False)
            else:
                x = block(x, context, layer)
        return x
