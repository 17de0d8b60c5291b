"""A pre-trained backbone, composed with an encoder part and, optionally, a SACA head."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from g2t_core.data.batch import GraphBatch, Packing, TextBatch
from g2t_core.models.backbone import Backbone
from g2t_core.models.decoder_state import BatchCompactor, DecoderState, TreeCache
from g2t_core.models.model import Losses, Model
from g2t_core.models.ops import compute_cross_entropy_, to_additive_mask
from g2t_core.models.part import EncoderPart
from g2t_core.models.saca import GraphCache, Saca
from g2t_core.models.transformer import AttentionContext, KeysValues


@dataclass
class EncoderOutput:
    """The encoded graphs, shared by all decoding steps and beams."""

    memory: list[KeysValues]
    padding: Tensor  # [B, 1, 1, N], additive
    graph_cache: GraphCache | None
    packing: Packing | None = None
    """The packing of the graphs, which a search does not keep."""


class Seq2Seq(Model):
    """An encoder-decoder model: `part` encodes the graphs, and `head` adds graph context."""

    def __init__(self, backbone: Backbone, part: EncoderPart, head: Saca | None) -> None:
        super().__init__()
        self.backbone = backbone
        self.part = part
        self.head = head
        if head:  # Its output is added to the decoder's state, which must start unchanged.
            nn.init.zeros_(head.output.weight)

    def forward(self, graphs: GraphBatch, texts: TextBatch) -> Losses:
        logits, log_gates = self.teacher_force(graphs, texts)
        nll = compute_cross_entropy_(logits, texts.labels, texts.packing.sum_rows)
        if self.head and log_gates is not None:
            return self.head.compute_losses(nll, log_gates, graphs, texts)
        return Losses(nll)

    def teacher_force(self, graphs: GraphBatch, texts: TextBatch) -> tuple[Tensor, Tensor | None]:
        """Return the logits [n, vocabulary], and the log gates [B, T, N] if the head has gates."""
        packing = texts.packing
        bias = self.backbone.compute_self_attention_bias(packing, decoder=True)
        context = AttentionContext(packing, bias)
        return self.decode(self.encode(graphs), texts.inputs, packing.positions, context)

    def search(self, graphs: GraphBatch) -> DecoderState:
        return _Seq2SeqState(self, self.encode(graphs))

    def get_max_lr(self, name: str) -> float:
        return self.part.max_lr if name.startswith("part.") else super().get_max_lr(name)

    def encode(self, graphs: GraphBatch) -> EncoderOutput:
        """Run the encoder, and precompute what the decoder and the head need of its output."""
        states = graphs.encode_deduplicated(partial(self.part, self.backbone))
        packing = graphs.packing
        graph_cache = None
        if self.head:
            graph_cache = self.head.build_graph_cache(
                packing.pad(states), graphs.adjacency, packing
            )
        padding = to_additive_mask(packing.mask)[:, None, None]
        memory = self.backbone.project_memory(states, packing)
        return EncoderOutput(memory, padding, graph_cache, packing)

    def decode(
        self, encoded: EncoderOutput, ids: Tensor, positions: Tensor, context: AttentionContext
    ) -> tuple[Tensor, Tensor | None]:
        """Return the logits and the log gates, if any, for the packed decoder inputs `ids`."""
        context.memory = encoded.memory
        context.memory_bias = encoded.padding
        context.memory_packing = encoded.packing
        context.after_block = self.part.after_decoder_block
        decoder = self.backbone.decoder
        if self.head and encoded.graph_cache:
            states, log_gates = self.head.decode(
                decoder, encoded.graph_cache, ids, positions, context
            )
        else:
            states = decoder(ids, positions, context)
            log_gates = None
        return self.backbone.compute_logits(states), log_gates


class _Seq2SeqState:
    """The `DecoderState` of a `Seq2Seq` model, backed by a `TreeCache`."""

    def __init__(self, model: Seq2Seq, encoded: EncoderOutput) -> None:
        self.model = model
        self.encoded = encoded
        self.position = 0
        self.cache = TreeCache(len(encoded.padding), model.device)

    def step(self, tokens: Tensor) -> Tensor:
        B, T = tokens.shape
        ids = tokens.flatten()
        cache = self.cache
        cache.allocate_slots(self.position)
        offsets = cache.positions - self.position
        position_bias = self.model.backbone.compute_position_bias(offsets, decoder=True)
        mask = to_additive_mask(cache.ancestor_mask)[:, None]
        bias = position_bias.mT.contiguous()[:, :, None] + mask
        packing = Packing([T] * B, ids.device)
        context = AttentionContext(packing, bias, update_cache=cache.update_cache)
        positions = torch.full_like(ids, self.position)
        logits, _ = self.model.decode(self.encoded, ids, positions, context)
        self.position += 1
        return logits.unflatten(0, (B, T))

    def reorder_beams(self, parents: Tensor) -> None:
        self.cache.reorder_beams(parents)

    def compact_batch(self, compactor: BatchCompactor) -> None:
        encoded = self.encoded
        self.encoded = EncoderOutput(
            [(compactor(keys), compactor(values)) for keys, values in encoded.memory],
            compactor(encoded.padding),
            encoded.graph_cache and encoded.graph_cache.compact_batch(compactor),
        )
        self.cache.compact_batch(compactor)
