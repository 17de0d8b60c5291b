"""SACA with gates that remove nodes. This system is g2t's addition and is in neither paper.

The published gates affect only the head, which a pre-trained decoder does not need, and their
penalty is minimised by shrinking all of them equally. These gates differ in four ways:

- a gate is a fraction of its step's largest, and below `PRUNED_BELOW` its node is removed;
- gates are computed at the decoder's middle layer, and also mask its later cross-attention;
- they come from a dot product, which learns to match words far sooner than Eq. 7's sum;
- training guides them to the node that the next token is copied from. Unguided, they close on
  the nodes that matter before the model has learned to use them.
"""

from dataclasses import replace

import torch.nn.functional as F
from torch import Tensor, nn

from g2t_core.data.batch import GraphBatch, TextBatch
from g2t_core.graph.linearize import NO_INDEX
from g2t_core.models.config import ModelConfig
from g2t_core.models.dgp import compute_gate_sums, is_pruned
from g2t_core.models.linear import Linear
from g2t_core.models.model import Losses
from g2t_core.models.ops import to_additive_mask
from g2t_core.models.saca import GraphCache, Saca
from g2t_core.models.transformer import AttentionContext, Stack

PENALTY_SCALE = 10
"""Scales the penalty so that the default λ prunes over half of the nodes."""
GUIDANCE_WEIGHT = 0.1


class SparseGate(nn.Module):
    """Scores each graph node against each decoder state with a scaled dot product."""

    def __init__(self, d: int) -> None:
        super().__init__()
        self.node, self.context = (
            nn.Sequential(nn.LayerNorm(d, elementwise_affine=False), Linear(d, d, bias=False))
            for _ in range(2)
        )

    def forward(self, nodes: Tensor, contexts: Tensor, padding: Tensor) -> Tensor:
        """Return log (g / max g) [B, T, N] from the outputs of `self.node` and `self.context`."""
        log_gates = F.logsigmoid((contexts @ nodes.mT).float() * nodes.shape[-1] ** -0.5) + padding
        return log_gates - log_gates.amax(-1, keepdim=True)


class SparseSaca(Saca):
    """A SACA head whose pruned nodes are masked in the head and in the later decoder layers."""

    setting_keys = (*Saca.setting_keys, "dgp.lambda")
    supports_groups = True

    def __init__(self, d: int, config: ModelConfig) -> None:
        super().__init__(d, config, SparseGate)

    def decode(
        self,
        decoder: Stack,
        graphs: GraphCache,
        ids: Tensor,
        positions: Tensor,
        attention_context: AttentionContext,
    ) -> tuple[Tensor, Tensor]:
        assert self.gate
        middle_layer = len(decoder.blocks) // 2
        packing = attention_context.packing
        x = decoder.embedding(ids, positions)
        x = decoder.run_blocks(x, attention_context, slice(middle_layer))
        log_gates = self.gate(graphs.gate_terms, packing.pad(self.gate.context(x)), graphs.padding)
        bias = log_gates + to_additive_mask(~is_pruned(log_gates))
        gated_context = replace(attention_context, memory_bias=bias[:, None])
        x = decoder.run_blocks(x, gated_context, slice(middle_layer, None))
        states = decoder.last(x)
        return states + self(graphs, states, packing, bias)[0], log_gates

    def compute_losses(
        self, nll: Tensor, log_gates: Tensor, graphs: GraphBatch, texts: TextBatch
    ) -> Losses:
        text_packing = texts.packing
        # The square root, unlike the gate itself, keeps a useful gradient near zero.
        penalty = PENALTY_SCALE * text_packing.sum_rows(text_packing.pack(log_gates / 2).exp())
        in_node = (graphs.entity != NO_INDEX) | (graphs.triple != NO_INDEX)
        labels = text_packing.pad(texts.labels)
        is_next = graphs.packing.pad(graphs.ids)[:, None] == labels[..., None]
        is_copy_source = is_next & in_node[:, None]
        log_total = log_gates.logsumexp(-1)
        copy_nll = log_total - (log_gates + to_additive_mask(is_copy_source)).logsumexp(-1)
        copy_nll = text_packing.pack(copy_nll * is_copy_source.any(-1))
        guidance = GUIDANCE_WEIGHT * text_packing.sum_rows(copy_nll)
        gate_sums = compute_gate_sums(log_gates, text_packing, graphs.packing.mask)
        return Losses(nll, gate_sums, penalty, guidance)

    def _compute_bias(self, graphs: GraphCache, step_terms: Tensor) -> Tensor:
        return step_terms[..., : max(graphs.node_counts)]
