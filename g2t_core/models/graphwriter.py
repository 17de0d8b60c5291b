"""GraphWriter (Koncel-Kedziorski et al. 2019): an LSTM that writes words or copies entities.

With a head, SACA replaces the attention over nodes (SACA paper, section 4.5).
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from g2t_core.data.batch import GraphBatch, Packing, TextBatch
from g2t_core.data.words import START, UNKNOWN, Vocabulary
from g2t_core.graph.linearize import NO_INDEX
from g2t_core.models.config import ModelConfig
from g2t_core.models.decoder_state import BatchCompactor, DecoderState
from g2t_core.models.dgp import build_gated_losses
from g2t_core.models.graphwriter_encoder import GraphTransformer, PhraseEncoder, build_attention
from g2t_core.models.linear import Linear
from g2t_core.models.model import Losses, Model
from g2t_core.models.ops import MASKED, Dropout, to_additive_mask
from g2t_core.models.part import DROPOUT
from g2t_core.models.saca import GraphCache, Saca
from g2t_core.models.transformer import Attention


class AttentionMemory(NamedTuple):
    """The projected keys and values of a sequence, and its additive padding mask."""

    keys: Tensor
    values: Tensor
    padding: Tensor

    @classmethod
    def from_states(
        cls, attention: Attention, states: Tensor, packing: Packing
    ) -> "AttentionMemory":
        """Project the packed `states` [n, d] into the keys and values of `attention`."""
        keys, values = attention.project_keys_values(states, packing)
        return cls(keys, values, to_additive_mask(packing.mask)[:, None, None])

    def apply_attention(self, attention: Attention, states: Tensor, packing: Packing) -> Tensor:
        """Return the context vectors [n, d] for the packed query `states`."""
        return attention(states, packing, (self.keys, self.values), self.padding)

    def compact_batch(self, compactor: BatchCompactor) -> "AttentionMemory":
        """Return the memory without the finished graphs."""
        return AttentionMemory(*map(compactor, self))


@dataclass
class EncoderOutput:
    """The encoded graphs and titles, shared by all decoding steps and beams."""

    nodes: AttentionMemory | GraphCache
    title: AttentionMemory
    entities: Tensor  # [B, E, d]
    entity_padding: Tensor  # [B, 1, E], additive
    is_node: Tensor  # [B, N]


class GraphWriter(Model):
    """A graph transformer encoder and an LSTM decoder with a copy mechanism.

    The decoder's state is one tensor [B, T, 4d]: the LSTM's cell and output, and the two context
    vectors, which are inputs of the next step.
    """

    setting_keys = (
        "model.graphwriter_width",
        "model.graphwriter_layers",
        "model.graphwriter_min_count",
        "model.graphwriter_min_output_count",
    )

    def __init__(self, vocabulary: Vocabulary, config: ModelConfig, head: Saca | None) -> None:
        super().__init__()
        self.width = d = config.graphwriter_width
        self.vocabulary_size = len(vocabulary.outputs)
        self.graph = GraphTransformer(vocabulary, config)
        self.title = PhraseEncoder(len(vocabulary.inputs), d)
        # The last row embeds every copied entity.
        self.embedding = nn.Embedding(self.vocabulary_size + 1, d)
        self.lstm = nn.LSTMCell(3 * d, d)
        self.node_attention = head or build_attention(d)
        self.title_attention = build_attention(d)
        self.switch = nn.Linear(3 * d, 1)
        self.vocabulary = Linear(3 * d, self.vocabulary_size)
        self.copy = Linear(3 * d, d)
        self.dropout = Dropout(DROPOUT)

    def forward(self, graphs: GraphBatch, texts: TextBatch) -> Losses:
        encoded, state = self.encode(graphs)
        packing = texts.packing
        states = []
        log_gates = []
        for inputs in self.embed_tokens(encoded, packing.pad(texts.inputs)).split(1, dim=1):
            state, log_gate = self.decode_step(encoded, state, inputs)
            states.append(state)
            if log_gate is not None:
                log_gates.append(log_gate)
        log_probs = self.compute_log_probs(encoded, packing.pack(torch.cat(states, dim=1)), packing)
        nll = F.nll_loss(log_probs, texts.labels, reduction="sum")
        if not log_gates:
            return Losses(nll)
        return build_gated_losses(nll, torch.cat(log_gates, dim=1), packing, encoded.is_node)

    def search(self, graphs: GraphBatch) -> DecoderState:
        return _GraphWriterState(self, *self.encode(graphs))

    def encode(self, graphs: GraphBatch) -> tuple[EncoderOutput, Tensor]:
        """Return the encoded graphs and the initial decoder state, made from the global node."""
        states, packing, adjacency, is_entity = self.graph(graphs)
        padded = packing.pad(states)
        in_title = (graphs.entity == NO_INDEX) & (graphs.triple == NO_INDEX) & graphs.packing.mask
        title_packing = Packing(in_title.sum(1).tolist(), self.device)
        title, _ = self.title(graphs.packing.pad(graphs.ids)[in_title], title_packing)
        nodes: AttentionMemory | GraphCache
        if isinstance(self.node_attention, Saca):
            relations = torch.stack([adjacency, adjacency.mT], dim=1)
            nodes = self.node_attention.build_graph_cache(padded, relations, packing)
        else:
            nodes = AttentionMemory.from_states(self.node_attention, states, packing)
        encoded = EncoderOutput(
            nodes=nodes,
            title=AttentionMemory.from_states(self.title_attention, title, title_packing),
            entities=F.pad(padded, (0, 0, 0, 1))[:, 1 : 1 + is_entity.shape[1]],
            entity_padding=to_additive_mask(is_entity)[:, None],
            is_node=packing.mask,
        )
        return encoded, F.pad(padded[:, :1].repeat(1, 1, 2), (0, 2 * self.width))

    def embed_tokens(self, encoded: EncoderOutput, tokens: Tensor) -> Tensor:
        """Return the embeddings [B, T, d]. A copy token adds its entity's state, to identify it."""
        entity = (tokens - self.vocabulary_size)[..., None]
        copied = encoded.entities.take_along_dim(entity.clamp(min=0), dim=1) * (entity >= 0)
        return self.dropout(self.embedding(tokens.clamp(max=self.vocabulary_size)) + copied)

    def decode_step(
        self, encoded: EncoderOutput, state: Tensor, inputs: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        """Advance the LSTM by one token, and return the new state and the log gates, if any."""
        B, T, d = inputs.shape
        packing = Packing([T] * B, inputs.device)
        log_gates = None
        cell, hidden, contexts = state.flatten(0, 1).split([d, d, 2 * d], dim=-1)
        lstm_input = torch.cat([inputs.flatten(0, 1), contexts], dim=-1)
        hidden, cell = self.lstm(lstm_input, (hidden, cell))
        if isinstance(self.node_attention, Saca):
            nodes, log_gates = self.node_attention(encoded.nodes, hidden, packing)
        else:
            assert isinstance(encoded.nodes, AttentionMemory)
            nodes = encoded.nodes.apply_attention(self.node_attention, hidden, packing)
        title = encoded.title.apply_attention(self.title_attention, hidden, packing)
        return packing.pad(torch.cat([cell, hidden, nodes, title], dim=-1)), log_gates

    def compute_log_probs(self, encoded: EncoderOutput, states: Tensor, packing: Packing) -> Tensor:
        """Return the log-probabilities [n, vocabulary + E] of each word and of copying each entity.

        A sigmoid switch divides the probability between the two.
        """
        x = self.dropout(states[:, self.width :])
        switch = self.switch(x).float()
        write = self.vocabulary(x).float().log_softmax(-1)
        copy_scores = packing.pad(self.copy(x)) @ encoded.entities.mT * self.width**-0.5
        padding = encoded.entity_padding
        copy = packing.pack((copy_scores + padding).log_softmax(-1) + padding)
        return torch.cat([F.logsigmoid(switch) + write, F.logsigmoid(-switch) + copy], dim=-1)


class _GraphWriterState:
    """GraphWriter's implementation of `DecoderState`."""

    def __init__(self, model: GraphWriter, encoded: EncoderOutput, state: Tensor) -> None:
        self.model = model
        self.encoded = encoded
        self.state = state

    def step(self, tokens: Tensor) -> Tensor:
        model = self.model
        encoded = self.encoded
        packing = Packing([tokens.shape[1]] * len(tokens), tokens.device)
        self.state, _ = model.decode_step(encoded, self.state, model.embed_tokens(encoded, tokens))
        log_probs = model.compute_log_probs(encoded, packing.pack(self.state), packing)
        log_probs[:, [UNKNOWN, START]] = MASKED
        return packing.pad(log_probs)

    def reorder_beams(self, parents: Tensor) -> None:
        self.state = self.state.take_along_dim(parents[..., None], dim=1)

    def compact_batch(self, compactor: BatchCompactor) -> None:
        self.state = compactor(self.state)
        self.encoded = EncoderOutput(
            self.encoded.nodes.compact_batch(compactor),
            self.encoded.title.compact_batch(compactor),
            compactor(self.encoded.entities),
            compactor(self.encoded.entity_padding),
            compactor(self.encoded.is_node),
        )
