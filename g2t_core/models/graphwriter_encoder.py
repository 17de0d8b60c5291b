"""GraphWriter's encoder: BiLSTMs over phrases, then a transformer masked by the graph."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from g2t_core.data.batch import GraphBatch, Packing
from g2t_core.data.words import Vocabulary
from g2t_core.graph.linearize import NO_INDEX
from g2t_core.models.config import ModelConfig
from g2t_core.models.ops import Dropout, to_additive_mask
from g2t_core.models.part import DROPOUT
from g2t_core.models.transformer import Attention, AttentionContext, Block, FeedForward

HEAD_COUNT = 4


class EncodedNodes(NamedTuple):
    """The encoded nodes, ordered as global node, entities, forward triples, inverse triples."""

    states: Tensor  # [n, d]
    packing: Packing
    adjacency: Tensor  # [B, N, N], true at [b, v, u] where v attends to u
    is_entity: Tensor  # [B, E]


class PhraseEncoder(nn.Module):
    """A two-layer bidirectional LSTM over the words of an entity name or a title."""

    def __init__(self, vocabulary_size: int, d: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, d)
        self.dropout = Dropout(DROPOUT)
        self.lstm = nn.LSTM(d, d // 2, num_layers=2, bidirectional=True, batch_first=True)

    def forward(self, ids: Tensor, packing: Packing) -> tuple[Tensor, Tensor]:
        """Return the word states [n, d], and per phrase the last states of both directions."""
        words = packing.pad(self.dropout(self.embedding(ids)))
        lengths = torch.tensor(packing.lengths)
        # oneDNN has no bf16 LSTM for processors without AVX-512.
        with torch.autocast("cpu", enabled=False):
            packed = pack_padded_sequence(words, lengths, batch_first=True, enforce_sorted=False)
            states, (last, _) = self.lstm(packed)
        padded, _ = pad_packed_sequence(states, batch_first=True)
        return packing.pack(padded), torch.cat([*last[-2:]], dim=-1)


class GraphTransformer(nn.Module):
    """Transformer blocks in which each node attends only to its neighbours."""

    def __init__(self, vocabulary: Vocabulary, config: ModelConfig) -> None:
        super().__init__()
        d = config.graphwriter_width
        self.phrases = PhraseEncoder(len(vocabulary.inputs), d)
        self.relations = nn.Embedding(len(vocabulary.relations), 2 * d)  # Forward and inverse.
        self.global_node = nn.Parameter(torch.randn(d))
        self.blocks = nn.ModuleList(_build_block(d) for _ in range(config.graphwriter_layers))

    def forward(self, graphs: GraphBatch) -> EncodedNodes:
        entity_indices = torch.arange(graphs.entity_count, device=graphs.ids.device)
        entity_tokens = entity_indices[:, None] == graphs.entity[:, None]  # [B, E, N]
        is_entity = entity_tokens.any(-1)
        x, is_node = self._embed_nodes(graphs, entity_tokens, is_entity)

        packing = Packing(is_node.sum(1).tolist(), graphs.ids.device)
        order = (~is_node).argsort(dim=1, stable=True)[:, : packing.shape[1]]
        adjacency = _build_adjacency(graphs, is_entity, entity_indices)
        adjacency = adjacency.take_along_dim(order[:, :, None], 1).take_along_dim(order[:, None], 2)
        context = AttentionContext(packing, to_additive_mask(adjacency)[:, None])
        x = x[is_node]
        for layer, block in enumerate(self.blocks):
            x = block(x, context, layer)
        return EncodedNodes(x, packing, adjacency, is_entity)

    def _embed_nodes(
        self, graphs: GraphBatch, entity_tokens: Tensor, is_entity: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the node embeddings [B, 1 + E + 2R, d], and a mask that is false for padding."""
        ids = graphs.packing.pad(graphs.ids)
        is_triple = graphs.heads != NO_INDEX
        entities = self.global_node.new_zeros(*is_entity.shape, len(self.global_node))
        if lengths := entity_tokens.sum(-1)[is_entity].tolist():
            _, phrases = self.phrases(ids[graphs.entity != NO_INDEX], Packing(lengths, ids.device))
            entities[is_entity] = phrases.to(entities.dtype)
        relation_ids = ids[graphs.triple != NO_INDEX]
        labels = torch.zeros_like(graphs.heads).masked_scatter(is_triple, relation_ids)
        global_node = self.global_node.expand(len(ids), 1, -1)
        x = torch.cat([global_node, entities, *self.relations(labels).chunk(2, dim=-1)], dim=1)
        return x, torch.cat([graphs.packing.mask[:, :1], is_entity, is_triple, is_triple], dim=1)


def build_attention(d: int) -> Attention:
    """Build a multi-head attention layer of width `d` with GraphWriter's settings."""
    return Attention.from_width(d, HEAD_COUNT, DROPOUT)


def _build_block(d: int) -> Block:
    """Build a post-norm transformer block of width `d` with a PReLU feed-forward layer."""
    feed_forward = FeedForward(nn.Linear(d, 4 * d), nn.PReLU(4 * d), nn.Linear(4 * d, d), 0.0)
    norms = nn.LayerNorm(d), nn.LayerNorm(d)
    return Block(build_attention(d), None, feed_forward, norms, norm_first=False, dropout=DROPOUT)


def _build_adjacency(graphs: GraphBatch, is_entity: Tensor, entity_indices: Tensor) -> Tensor:
    """Return the adjacency matrix [B, 1 + E + 2R, 1 + E + 2R] of the padded nodes.

    The edges are head -> forward -> tail, tail -> inverse -> head, global <-> entity, and self
    loops.
    """
    B, E = is_entity.shape
    R = graphs.heads.shape[1]
    entity = slice(1, 1 + E)
    forward = slice(1 + E, 1 + E + R)
    inverse = slice(1 + E + R, None)
    heads = graphs.heads[..., None] == entity_indices
    tails = graphs.tails[..., None] == entity_indices
    edges = torch.eye(1 + E + 2 * R, dtype=torch.bool, device=heads.device).repeat(B, 1, 1)
    edges[:, 0, entity] = edges[:, entity, 0] = is_entity
    edges[:, entity, forward] = heads.mT
    edges[:, forward, entity] = tails
    edges[:, entity, inverse] = tails.mT
    edges[:, inverse, entity] = heads
    return edges
