"""JointGT's structure-aware encoder, which the BDCC paper calls its linearised graph encoder.

In every layer, tokens are pooled into entities and relations, the entities attend to one another
through their relations, and each result is added back onto its entity's tokens.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from g2t_core.data.batch import GraphBatch, Packing
from g2t_core.models.backbone import Backbone
from g2t_core.models.config import ModelConfig
from g2t_core.models.linear import Linear
from g2t_core.models.ops import Dropout, compute_attention, to_additive_mask
from g2t_core.models.part import DROPOUT, EncoderPart


class EntityStructure(NamedTuple):
    """The pooling matrices and attention mask of a batch with E entities and R triples.

    An entity attends to E + R items: the entities, then the triples.
    """

    packing: Packing
    entity_tokens: Tensor  # [B, E, N]
    triple_tokens: Tensor  # [B, R, N]
    tails: Tensor  # [B, R, E]
    bias: Tensor  # [B, 1, E, E + R]

    @classmethod
    def from_graphs(cls, graphs: GraphBatch) -> "EntityStructure":
        """Build the structure from the entity and triple indices of the tokens in `graphs`."""
        entities = torch.arange(graphs.entity_count, device=graphs.ids.device)
        triples = torch.arange(graphs.heads.shape[1], device=graphs.ids.device)
        entity_tokens = entities[:, None] == graphs.entity[:, None]
        triple_tokens = triples[:, None] == graphs.triple[:, None]
        is_present = entity_tokens.any(-1)
        tails = ((graphs.tails[..., None] == entities) & is_present[:, None]).float()
        is_complete = triple_tokens.any(-1) & tails.any(-1)  # Either may be truncated.
        is_outgoing = (entities[:, None] == graphs.heads[:, None]) & is_complete[:, None]
        # An entity attends to its tails through its triples, one item each, so that parallel edges
        # stay distinct. It attends to all other entities directly.
        is_unrelated = is_present[:, None] & (is_outgoing.float() @ tails == 0)
        bias = to_additive_mask(torch.cat([is_unrelated, is_outgoing], dim=-1))[:, None]
        return cls(graphs.packing, entity_tokens.float(), triple_tokens.float(), tails, bias)


class Aggregation(nn.Module):
    """Relation-aware attention between pooled entities, added back to their tokens."""

    def __init__(self, d: int, head_count: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.output = (Linear(d, d) for _ in range(4))
        self.relation_key = Linear(d, d)
        self.relation_value = Linear(d, d)
        self.head_count = head_count
        self.dropout = Dropout(DROPOUT)

    def forward(self, x: Tensor, structure: EntityStructure) -> Tensor:
        packing, entity_tokens, triple_tokens, tails, bias = structure
        tokens = packing.pad(x)
        entities = pool_tokens(entity_tokens, tokens)
        relations = pool_tokens(triple_tokens, tokens)
        keys = self.key(entities)
        values = self.value(entities)
        keys = torch.cat([keys, tails.to(x.dtype) @ keys + self.relation_key(relations)], 1)
        values = torch.cat([values, tails.to(x.dtype) @ values + self.relation_value(relations)], 1)
        q, k, v = (
            projection.unflatten(-1, (self.head_count, -1)).transpose(1, 2)
            for projection in (self.query(entities), keys, values)
        )
        attended = compute_attention(q, k, v, bias, q.shape[-1] ** -0.5, self.dropout)
        attended = attended.transpose(1, 2).flatten(2)
        return x + packing.pack(entity_tokens.mT.to(x.dtype) @ self.output(attended))


def pool_tokens(membership: Tensor, tokens: Tensor) -> Tensor:
    """Return the mean of `tokens` [B, N, d] over each group of `membership` [B, groups, N]."""
    return (membership / membership.sum(-1, keepdim=True).clamp(min=1)).to(tokens.dtype) @ tokens


class JointGt(EncoderPart):
    """Adds an `Aggregation` after the self-attention of every encoder layer."""

    setting_keys = ("model.fusion_start",)
    max_lr = 5e-5  # The highest learning rate in the BDCC paper.

    def __init__(self, backbone: Backbone, config: ModelConfig) -> None:
        super().__init__(backbone, config)
        layers = [Aggregation(backbone.width, backbone.head_count) for _ in backbone.encoder.blocks]
        self.layers = nn.ModuleList(layers)
        if config.fusion_start == "pass_through":
            for layer in layers:
                nn.init.zeros_(layer.output.weight)
                nn.init.zeros_(layer.output.bias)

    def forward(self, backbone: Backbone, graphs: GraphBatch) -> Tensor:
        structure = EntityStructure.from_graphs(graphs)
        return backbone.encode(graphs, after_attention=lambda i, x: self.layers[i](x, structure))
