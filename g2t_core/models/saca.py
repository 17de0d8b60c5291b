"""Structure-aware cross-attention (SACA paper, Eqs. 4-6 and 8), without a graph per step.

The paper joins the decoder's state to the graph as a context node, and runs relational graph
attention on the result at every step. Only the context node's last state is used, and the graph
nodes' inputs are the same at every step. These shortcuts are therefore exact:

- the first layer's queries, values and edge scores are computed once, for all steps and beams;
- the last layer is computed for the context node alone;
- the context node applies W^k to its query and W^v to its weighted sum, never to each node.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from g2t_core.data.batch import GraphBatch, Packing, TextBatch
from g2t_core.models.config import ModelConfig
from g2t_core.models.decoder_state import BatchCompactor
from g2t_core.models.dgp import Gate, build_gated_losses
from g2t_core.models.linear import Linear, apply_batched_linear
from g2t_core.models.member_ops import add_vector, multiply_matrix
from g2t_core.models.model import Losses
from g2t_core.models.ops import MASKED, to_additive_mask
from g2t_core.models.transformer import AttentionContext, Stack

# Elements of a steps x nodes x width tensor computed at once: what a CPU's cache holds, or enough
# to keep a GPU busy.
TILE_ELEMENTS = {"cpu": 1 << 21, "cuda": 1 << 28}
RECOMPUTE_THRESHOLD = 1 << 25
"""A graph with more elements recomputes its tiles in the backward pass, to save memory."""
MIN_LOG_GATE = -60.0
"""The lower clamp on a log gate relative to its step's largest, so that sums do not underflow."""


class EdgeTerms(NamedTuple):
    """A layer's attention terms among graph nodes. The step axis T is 1 in the first layer."""

    queries: Tensor  # [B, T, N, m]
    values: Tensor  # [B, T, m, N]
    weights: Tensor  # [B, T, N, N], the softmax of the scores
    log_normalizers: Tensor  # [B, T, N], the log of that softmax's denominator


class RgatLayer(nn.Module):
    """One relational graph attention layer over the graph nodes and the context node."""

    def __init__(self, m: int, is_last: bool) -> None:
        super().__init__()
        self.query, self.key, self.value = (Linear(m, m, bias=False) for _ in range(3))
        self.scale = m**-0.5
        # Every edge into the context node is a reverse edge, so its embedding cancels in the
        # softmax, and the last layer needs none.
        if not is_last:
            self.relations = nn.Parameter(torch.randn(2, m) * self.scale)

    def compute_edge_terms(self, nodes: Tensor, adjacency: Tensor) -> EdgeTerms:
        """Compute the attention among the graph nodes, without the context node (Eq. 4).

        Two nodes joined by both relations get the sum of both edges' weights.
        """
        queries = self.query(nodes) * self.scale
        relation_scores = multiply_matrix(queries, self.relations.mT).float()
        relation_scores = relation_scores.movedim(-1, 1)[..., None]
        default, reverse = (relation_scores + to_additive_mask(adjacency)[:, :, None]).unbind(1)
        scores = queries @ self.key(nodes).mT + torch.logaddexp(default, reverse)
        weights = scores.softmax(-1)
        max_scores, max_indices = scores.max(-1, keepdim=True)
        log_normalizers = (max_scores - weights.gather(-1, max_indices).log())[..., 0]
        return EdgeTerms(queries, self.value(nodes).mT.contiguous(), weights, log_normalizers)

    def update_nodes(self, edges: EdgeTerms, context: Tensor, log_gates: Tensor | None) -> Tensor:
        """Return the next node states [B, T, N, m] (Eqs. 6 and 8).

        A node mixes its neighbours' weighted mean with the context node, whose gate is 1. A gate
        scales all messages from its node, so no steps x nodes x nodes tensor is needed.
        """
        queries, values, weights, log_normalizers = edges
        log_gated_mass: Tensor | float = 0.0
        if log_gates is not None:
            largest = log_gates.detach().amax(-1, keepdim=True)
            gates = (log_gates - largest).clamp(min=MIN_LOG_GATE).exp()
            log_gated_mass = torch.einsum("btvu,btu->btv", weights, gates).float().log()
            values = values * gates[:, :, None]
            log_normalizers = log_normalizers + largest + log_gated_mass
        key = add_vector(self.key(context), self.relations[..., 0, :])
        context_logit = torch.einsum("btvm,btm->btv", queries, key) - log_normalizers
        neighbour_weight = (F.logsigmoid(-context_logit) - log_gated_mass).exp()
        context_weight = torch.sigmoid(context_logit)
        # [B, T, m, N]
        mixed = apply_batched_linear(values, weights) * neighbour_weight[:, :, None]
        mixed.addcmul_(self.value(context)[..., None], context_weight[:, :, None])
        return F.elu_(mixed).mT

    def update_context(self, nodes: Tensor, context: Tensor, bias: Tensor) -> Tensor:
        """Return the context node's next state [B, T, m], by attention over the graph `nodes`."""
        query = multiply_matrix(self.query(context), self.key.weight) * self.scale
        weights = (torch.einsum("btm,btum->btu", query, nodes) + bias).softmax(-1)
        return F.elu(self.value(torch.einsum("btu,btum->btm", weights, nodes)))


@dataclass
class GraphCache:
    """The tensors of a batch of graphs that do not depend on the decoding step."""

    node_counts: list[int]
    nodes: Tensor  # [B, 1, N, m]
    padding: Tensor  # [B, 1, N], additive
    adjacency: Tensor  # [B, 2, N, N]
    first_edges: EdgeTerms | None
    gate_terms: Tensor | None  # [B, N, d]

    def select_rows(self, rows: slice) -> "GraphCache":
        """Return the graphs in `rows`, with the padding cropped to the largest of them."""
        n = max(self.node_counts[rows])
        first_edges = self.first_edges
        if first_edges is not None:
            queries, values, weights, log_normalizers = (x[rows] for x in first_edges)
            first_edges = EdgeTerms(
                queries[:, :, :n], values[..., :n], weights[..., :n, :n], log_normalizers[..., :n]
            )
        return GraphCache(
            self.node_counts[rows],
            self.nodes[rows, :, :n],
            self.padding[rows, :, :n],
            self.adjacency[rows, :, :n, :n],
            first_edges,
            None if self.gate_terms is None else self.gate_terms[rows, :n],
        )

    def compact_batch(self, compactor: BatchCompactor) -> "GraphCache":
        """Return the cache without the finished graphs."""
        return GraphCache(
            [self.node_counts[row] for row in compactor.rows],
            compactor(self.nodes),
            compactor(self.padding),
            compactor(self.adjacency),
            None if self.first_edges is None else EdgeTerms(*map(compactor, self.first_edges)),
            None if self.gate_terms is None else compactor(self.gate_terms),
        )


class Saca(nn.Module):
    """The SACA head, which computes a graph context vector for each decoder state.

    Args:
        d: The width of the encoder and decoder states.
        gate: Builds the gate module from `d`. None: no pruning.
    """

    setting_keys: tuple[str, ...] = ("model.saca_width", "model.saca_layers")
    """The keys that the head reads. A class without its own list may read any."""
    supports_groups = True
    """Whether the head works with stacked parameters. A subclass does not inherit this."""

    def __init__(
        self, d: int, config: ModelConfig, gate: Callable[[int], Any] | None = None
    ) -> None:
        super().__init__()
        m = config.saca_width
        depth = config.saca_layers
        self.from_node = Linear(d, m, bias=False)
        self.from_context = Linear(d, m, bias=False)
        self.layers = nn.ModuleList(RgatLayer(m, is_last=i == depth - 1) for i in range(depth))
        self.output = Linear(m, d, bias=False)
        self.gate = gate(d) if gate else None

    def build_graph_cache(self, states: Tensor, adjacency: Tensor, packing: Packing) -> GraphCache:
        """Precompute the step-independent tensors from the encoded nodes `states` [B, N, d]."""
        nodes = self.from_node(states)[:, None]
        first_edges = None
        if len(self.layers) > 1:
            first_edges = self._rgat_layers[0].compute_edge_terms(nodes, adjacency)
        gate_terms = self.gate.node(states) if self.gate else None
        padding = to_additive_mask(packing.mask)[:, None]
        return GraphCache(packing.lengths, nodes, padding, adjacency, first_edges, gate_terms)

    def decode(
        self,
        decoder: Stack,
        graphs: GraphCache,
        ids: Tensor,
        positions: Tensor,
        attention_context: AttentionContext,
    ) -> tuple[Tensor, Tensor | None]:
        """Run `decoder`, and return its states plus the context vectors, and the log gates."""
        states = decoder(ids, positions, attention_context)
        context, log_gates = self(graphs, states, attention_context.packing)
        return states + context, log_gates

    def compute_losses(
        self, nll: Tensor, log_gates: Tensor, graphs: GraphBatch, texts: TextBatch
    ) -> Losses:
        """Return `nll` with the loss terms of the gates."""
        return build_gated_losses(nll, log_gates, texts.packing, graphs.packing.mask)

    def forward(
        self, graphs: GraphCache, states: Tensor, packing: Packing, step_terms: Tensor | None = None
    ) -> tuple[Tensor, Tensor | None]:
        """Return the context vectors [n, d] and log gates [B, T, N] for decoder `states` [n, d].

        Args:
            step_terms: The per-step input [B, T, ...] of `_compute_bias`. None: the gate's
                projection of `states`.
        """
        context = packing.pad(self.from_context(states))
        if step_terms is None:
            step_terms = packing.pad(self.gate.context(states)) if self.gate else context
        mixed = torch.zeros_like(context)
        log_gates = graphs.padding.new_full((*packing.shape, graphs.padding.shape[-1]), MASKED)
        member_count = self.output.weight.shape[:-2].numel()
        for index, group, should_recompute in _iter_tiles(graphs, states, packing, member_count):
            inputs = group, context[index], step_terms[index]
            if should_recompute:
                mixed[index], bias = checkpoint(
                    self._compute_tile, *inputs, use_reentrant=False, preserve_rng_state=False
                )
            else:
                mixed[index], bias = self._compute_tile(*inputs)
            log_gates[(*index, slice(max(group.node_counts)))] = bias
        return self.output(packing.pack(mixed)), log_gates if self.gate else None

    def _compute_tile(
        self, graphs: GraphCache, context: Tensor, step_terms: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Run all layers on one tile, and return the context node's last state and the bias."""
        bias = self._compute_bias(graphs, step_terms)
        nodes = graphs.nodes
        edges = graphs.first_edges
        *inner_layers, last_layer = self._rgat_layers
        for layer in inner_layers:
            edges = edges or layer.compute_edge_terms(nodes, graphs.adjacency)
            next_nodes = layer.update_nodes(edges, context, bias if self.gate else None)
            context = layer.update_context(nodes, context, bias)
            nodes = next_nodes
            edges = None
        return last_layer.update_context(nodes, context, bias), bias

    def _compute_bias(self, graphs: GraphCache, step_terms: Tensor) -> Tensor:
        """Return the term added to the scores of each node's edges: padding mask plus log gate."""
        return graphs.padding + (self.gate(graphs.gate_terms, step_terms) if self.gate else 0)

    @property
    def _rgat_layers(self) -> list[RgatLayer]:
        return [layer for layer in self.layers if isinstance(layer, RgatLayer)]


class GatedSaca(Saca):
    """SACA with the published gates of DGP."""

    setting_keys = (*Saca.setting_keys, "dgp.lambda")
    supports_groups = True

    def __init__(self, d: int, config: ModelConfig) -> None:
        super().__init__(d, config, Gate)


def _iter_tiles(
    graphs: GraphCache, states: Tensor, packing: Packing, member_count: int
) -> Iterator[tuple[tuple[slice, slice], GraphCache, bool]]:
    """Split the graphs and steps of a batch into tiles of about `TILE_ELEMENTS` elements.

    Stacked parameters need the graphs of all members, so a group is split by steps alone.

    Yields:
        A tile's (rows, steps) index, its graphs, and whether to recompute it in the backward pass.
    """
    d = states.shape[1]
    member_elements = TILE_ELEMENTS.get(states.device.type, TILE_ELEMENTS["cpu"])
    budget = min(member_count * member_elements, max(TILE_ELEMENTS.values())) // d
    row_slices = _group_graphs(graphs.node_counts, packing.lengths, budget)
    for rows in row_slices if member_count == 1 else [slice(None)]:
        group = graphs.select_rows(rows)
        step_count = max(packing.lengths[rows])
        node_count = max(group.node_counts)
        stride = max(1, budget // (node_count * len(group.node_counts)))
        is_large = stride < step_count and step_count * node_count * d > RECOMPUTE_THRESHOLD
        for start in range(0, step_count, stride):
            steps = slice(start, min(start + stride, step_count))
            yield (rows, steps), group, is_large and torch.is_grad_enabled()


def _group_graphs(
    node_counts: Sequence[int], step_counts: Sequence[int], budget: int
) -> Iterator[slice]:
    """Yield consecutive rows whose padded steps x nodes fit `budget`, or else a single row."""
    start = max_nodes = max_steps = 0
    for row, (node_count, step_count) in enumerate(zip(node_counts, step_counts, strict=True)):
        max_nodes = max(max_nodes, node_count)
        max_steps = max(max_steps, step_count)
        if row > start and (row + 1 - start) * max_nodes * max_steps > budget:
            yield slice(start, row)
            start = row
            max_nodes = node_count
            max_steps = step_count
    yield slice(start, len(node_counts))
