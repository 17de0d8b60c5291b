"""Wraps a transformers T5 or BART model as two packed stacks that share its weights."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from g2t_core.data.batch import GraphBatch, Packing
from g2t_core.models.linear import Linear
from g2t_core.models.ops import Dropout, to_additive_mask
from g2t_core.models.transformer import (
    Attention,
    AttentionContext,
    Block,
    FeedForward,
    KeysValues,
    LayerHook,
    Stack,
    identity_hook,
)


class Backbone(nn.Module):
    """The encoder stack, decoder stack and output layer of a pre-trained model."""

    encoder: Stack
    decoder: Stack

    def __init__(self, pretrained: Any, head_count: int) -> None:
        super().__init__()
        # `pretrained` is not a submodule, so parameter names do not depend on transformers' names.
        self.save_pretrained = pretrained.save_pretrained
        self.config = pretrained.config
        self.generation = pretrained.generation_config
        self.width = pretrained.config.d_model
        self.head_count = head_count
        self.vocabulary = Linear.from_shared_weights(pretrained.lm_head)

    def compute_position_bias(self, offsets: Tensor, decoder: bool) -> Tensor:
        """Return the attention bias [..., heads or 1] for key-minus-query `offsets` [...]."""
        return torch.zeros(*offsets.shape, 1, device=offsets.device)

    def compute_logits(self, x: Tensor) -> Tensor:
        """Return the logits [n, vocabulary] for the decoder states `x` [n, d]."""
        return self.vocabulary(x)

    def compute_self_attention_bias(self, packing: Packing, decoder: bool) -> Tensor:
        """Return the position bias plus the mask: causal in the decoder, else of the padding."""
        positions = torch.arange(packing.shape[1], device=packing.device)
        offsets = positions - positions[:, None]
        allowed = offsets <= 0 if decoder else packing.mask[:, None, None]
        position_bias = self.compute_position_bias(offsets, decoder).permute(2, 0, 1)
        return position_bias[None] + to_additive_mask(allowed)

    def encode(
        self,
        graphs: GraphBatch,
        after_attention: LayerHook = identity_hook,
        after_block: LayerHook = identity_hook,
    ) -> Tensor:
        """Return the encoder's packed output [n, d].

        Args:
            after_attention: Transforms each layer's self-attention output, before the residual sum.
            after_block: Transforms each layer's output.
        """
        packing = graphs.packing
        bias = self.compute_self_attention_bias(packing, decoder=False)
        context = AttentionContext(
            packing, bias, after_attention=after_attention, after_block=after_block
        )
        return self.encoder(graphs.ids, packing.positions, context)

    def project_memory(self, encoded: Tensor, packing: Packing) -> list[KeysValues]:
        """Return each decoder layer's cross-attention keys and values for `encoded` [n, d]."""
        blocks: Any = self.decoder.blocks
        return [block.cross_attention.project_keys_values(encoded, packing) for block in blocks]


class Embedding(nn.Module):
    """Token embeddings with dropout. Positions are ignored, as T5 requires."""

    def __init__(self, tokens: nn.Embedding, vocabulary: Linear, dropout: float) -> None:
        super().__init__()
        self.tokens = tokens
        self.dropout = Dropout(dropout)
        self.scale = getattr(tokens, "embed_scale", 1.0)
        # A tied table gets a dense gradient from the output layer, so this one can be sparse.
        self.tied = tokens.weight is vocabulary.weight

    def embed_tokens(self, ids: Tensor) -> Tensor:
        """Return the scaled embeddings [n, d] of `ids`."""
        return F.embedding(ids, self.tokens.weight, sparse=self.tied and ids.is_cpu) * self.scale

    def forward(self, ids: Tensor, positions: Tensor) -> Tensor:
        return self.dropout(self.embed_tokens(ids))


class LearnedPositionEmbedding(Embedding):
    """BART's embedding: tokens plus learned positions, then a layer norm."""

    def __init__(self, stack: Any, vocabulary: Linear) -> None:
        super().__init__(stack.embed_tokens, vocabulary, stack.dropout)
        self.places = stack.embed_positions  # The attribute name is a key in checkpoints.
        self.norm = stack.layernorm_embedding

    def forward(self, ids: Tensor, positions: Tensor) -> Tensor:
        position_embeddings = F.embedding(positions + self.places.offset, self.places.weight)
        return self.dropout(self.norm(self.embed_tokens(ids) + position_embeddings))


class T5(Backbone):
    """A T5 backbone: pre-norm blocks with a bucketed relative position bias."""

    def __init__(self, pretrained: Any) -> None:
        super().__init__(pretrained, pretrained.config.num_heads)
        stacks = pretrained.encoder, pretrained.decoder
        self.encoder, self.decoder = map(self._build_stack, stacks)
        first_attentions = [stack.block[0].layer[0].SelfAttention for stack in stacks]
        self.biases = nn.ModuleList(
            attention.relative_attention_bias for attention in first_attentions
        )
        self._compute_bucket = first_attentions[0]._relative_position_bucket

    def compute_position_bias(self, offsets: Tensor, decoder: bool) -> Tensor:
        config = self.config
        sizes = config.relative_attention_num_buckets, config.relative_attention_max_distance
        return self.biases[decoder](self._compute_bucket(offsets, not decoder, *sizes))

    def compute_logits(self, x: Tensor) -> Tensor:
        return self.vocabulary(x * self.width**-0.5 if self.config.scale_decoder_outputs else x)

    def _build_stack(self, stack: Any) -> Stack:
        """Wrap a transformers `T5Stack`."""
        dropout = self.config.dropout_rate
        final_layer = nn.Sequential(_wrap_rms_norm(stack.final_layer_norm), Dropout(dropout))
        blocks = [self._build_block(block.layer, dropout) for block in stack.block]
        return Stack(Embedding(stack.embed_tokens, self.vocabulary, dropout), blocks, final_layer)

    def _build_block(self, layers: Any, dropout: float) -> Block:
        """Wrap the sublayers of a transformers `T5Block`."""

        def wrap_attention(source: Any) -> Attention:
            """Wrap a `T5Attention`, which does not scale its scores."""
            projections = source.q, source.k, source.v, source.o
            return Attention(projections, self.head_count, 1.0, dropout)

        dense = layers[-1].DenseReluDense
        up = dense.wi_0 if self.config.is_gated_act else dense.wi
        gated = dense.wi_1 if self.config.is_gated_act else None
        return Block(
            wrap_attention(layers[0].SelfAttention),
            wrap_attention(layers[1].EncDecAttention) if len(layers) == 3 else None,
            FeedForward(up, dense.act, dense.wo, dropout, gated),
            [_wrap_rms_norm(layer.layer_norm) for layer in layers],
            norm_first=True,
            dropout=dropout,
        )


def _wrap_rms_norm(source: Any) -> nn.RMSNorm:
    """Return a norm that shares the weight of a `T5LayerNorm`, and is one kernel on a GPU."""
    norm = nn.RMSNorm(source.weight.shape, source.variance_epsilon, device="meta")
    norm.weight = source.weight
    return norm


class Bart(Backbone):
    """A BART backbone: post-norm blocks with learned absolute positions."""

    def __init__(self, pretrained: Any) -> None:
        super().__init__(pretrained, pretrained.config.encoder_attention_heads)
        stacks = pretrained.model.encoder, pretrained.model.decoder
        self.encoder, self.decoder = map(self._build_stack, stacks)
        self.vocabulary.bias = nn.Parameter(pretrained.final_logits_bias[0], requires_grad=False)

    def _build_stack(self, stack: Any) -> Stack:
        """Wrap a transformers `BartEncoder` or `BartDecoder`."""
        blocks = [self._build_block(layer) for layer in stack.layers]
        return Stack(LearnedPositionEmbedding(stack, self.vocabulary), blocks, nn.Identity())

    def _build_block(self, layer: Any) -> Block:
        """Wrap a transformers BART encoder or decoder layer."""

        def wrap_attention(source: Any) -> Attention:
            """Wrap a `BartAttention`."""
            projections = source.q_proj, source.k_proj, source.v_proj, source.out_proj
            return Attention(projections, source.num_heads, source.scaling, source.dropout)

        has_cross_attention = hasattr(layer, "encoder_attn")
        cross_attention_norms = [layer.encoder_attn_layer_norm] if has_cross_attention else []
        return Block(
            wrap_attention(layer.self_attn),
            wrap_attention(layer.encoder_attn) if has_cross_attention else None,
            FeedForward(layer.fc1, layer.activation_fn, layer.fc2, layer.activation_dropout),
            [layer.self_attn_layer_norm, *cross_attention_norms, layer.final_layer_norm],
            norm_first=False,
            dropout=layer.dropout,
        )


BACKBONES = {"t5": T5, "bart": Bart}
