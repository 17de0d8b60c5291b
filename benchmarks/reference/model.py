"""A complete system on transformers' model and `generate`, with added parts as forward hooks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig
from transformers.modeling_outputs import BaseModelOutput

from benchmarks.reference import encoders
from benchmarks.reference.inputs import PaddedInputs, pad_rows
from benchmarks.reference.saca import apply_saca
from g2t_core.data.codec import Codec, EncodedGraph, EncodedText
from g2t_core.decoding.beam import DecodeConfig
from g2t_core.models.adapters import Adapters
from g2t_core.models.bdcc import Fusion
from g2t_core.models.jointgt import JointGt
from g2t_core.models.seq2seq import Seq2Seq


@contextmanager
def transform_outputs(
    modules: Sequence[Any], transforms: Sequence[Callable[[Tensor], Tensor]]
) -> Iterator[None]:
    """Within the block, pass each module's output, or its first one, through its transform."""

    def apply_transform(
        transform: Callable[[Tensor], Tensor], module: Any, inputs: Any, output: Any
    ) -> Any:
        """Return `output` with `transform` applied to it, or to its first element."""
        if isinstance(output, tuple):
            return transform(output[0]), *output[1:]
        return transform(output)

    with ExitStack() as stack:
        for module, transform in zip(modules, transforms, strict=False):
            stack.enter_context(module.register_forward_hook(partial(apply_transform, transform)))
        yield


class ReferenceModel:
    """The reference implementation of a `Seq2Seq` model, on the same parameters."""

    def __init__(self, pretrained: Any, model: Seq2Seq) -> None:
        """Wrap a transformers model and the g2t model that was composed on its weights."""
        self.pretrained = pretrained
        self.model = model
        self.encoder = pretrained.get_encoder()
        self.decoder = pretrained.get_decoder()
        self.is_t5 = pretrained.config.model_type == "t5"
        self.penalty = torch.zeros(())

    def train(self, mode: bool = True) -> None:
        """Set the training mode of both models."""
        self.pretrained.train(mode)
        self.model.train(mode)

    def forward(
        self, sources: Sequence[EncodedGraph], targets: Sequence[EncodedText]
    ) -> tuple[Tensor, Tensor]:
        """Return the mean loss per token and the padded logits, and set `self.penalty`.

        The penalty is the sum of all gates.
        """
        labels = pad_rows([target.ids for target in targets], -100, self.model.device)
        with self._encode_and_hook_decoder(sources, lambda states: labels != -100) as encoded:
            output = self.pretrained(**encoded, labels=labels, use_cache=False)
        return output.loss, output.logits

    @torch.inference_mode()
    def generate(
        self, sources: Sequence[EncodedGraph], codec: Codec, config: DecodeConfig
    ) -> list[list[int]]:
        """Return the token ids that transformers' `generate` produces for each graph."""
        beam_settings = {
            "length_penalty": config.length_penalty,
            "early_stopping": config.early_stopping,
        }
        self.pretrained.generation_config = GenerationConfig(
            decoder_start_token_id=codec.start,
            eos_token_id=codec.end,
            pad_token_id=self.pretrained.config.pad_token_id,
            num_beams=config.beams,
            max_new_tokens=config.max_tokens,
            min_new_tokens=config.min_tokens,
            no_repeat_ngram_size=config.no_repeat_ngram,
            forced_bos_token_id=codec.first if config.force_first else None,
            **(beam_settings if config.beams > 1 else {}),
        )
        with self._encode_and_hook_decoder(
            sources, lambda x: x.new_ones(x.shape[:2], dtype=torch.bool)
        ) as encoded:
            rows = self.pretrained.generate(**encoded)[:, 1:].tolist()
        return [row[: row.index(codec.end) + 1] if codec.end in row else row for row in rows]

    def encode(self, inputs: PaddedInputs) -> Tensor:
        """Return the padded encoder states [B, N, d]."""
        part: Any = self.model.part
        if not isinstance(part, Fusion):
            return self._encode_text(part, inputs)
        h_g = encoders.apply_graph_encoder(
            part.graph_encoder, self._embed_tokens(inputs), inputs.concatenate_edges()[0]
        )
        h_t = self._encode_text(part.text_encoder, inputs) if part.text_encoder else None
        return encoders.apply_fusion(part, h_g, h_t, inputs.mask)

    def _encode_text(self, part: Any, inputs: PaddedInputs) -> Tensor:
        """Run transformers' encoder, with the adapters or aggregations of `part` as hooks."""
        modules = self.list_blocks(self.encoder)
        transforms = []
        if isinstance(part, Adapters):
            edges = inputs.concatenate_edges()
            transforms = [
                partial(encoders.apply_adapter, module, edges=edges) for module in part.encoder
            ]
        elif isinstance(part, JointGt):
            modules = [
                block.layer[0].SelfAttention if self.is_t5 else block.self_attn for block in modules
            ]
            pairs = encoders.build_entity_structure(inputs)
            transforms = [
                partial(encoders.apply_aggregation, module, structure=pairs)
                for module in part.layers
            ]
        with transform_outputs(modules, transforms):
            return self.encoder(input_ids=inputs.ids, attention_mask=inputs.mask)[0]

    def _embed_tokens(self, inputs: PaddedInputs) -> Tensor:
        """Return the input [B, N, d] of the encoder's first block."""
        x = self.encoder.embed_tokens(inputs.ids)
        if self.is_t5:
            return self.encoder.dropout(x)
        x = self.encoder.layernorm_embedding(x + self.encoder.embed_positions(inputs.ids))
        return torch.nn.functional.dropout(x, self.encoder.dropout, self.encoder.training)

    @contextmanager
    def _encode_and_hook_decoder(
        self, sources: Sequence[EncodedGraph], get_token_mask: Callable[[Tensor], Tensor]
    ) -> Iterator[dict[str, Any]]:
        """Yield the encoder's output as model arguments, with the decoder's hooks installed.

        Args:
            get_token_mask: Maps decoder states to a mask that is false for padding.
        """
        inputs = PaddedInputs.from_sources(
            sources, self.pretrained.config.pad_token_id, self.model.device
        )
        encoded = self.encode(inputs)
        part = self.model.part
        blocks = self.list_blocks(self.decoder)
        nodes = [states[: len(source.ids)] for states, source in zip(encoded, sources, strict=True)]

        def add_context(x: Tensor) -> Tensor:
            """Add SACA's context vectors to the decoder states `x`."""
            mask = get_token_mask(x)
            by_graph = (tensor.unflatten(0, (len(nodes), -1)) for tensor in (x, mask))
            states = [graph_states[steps] for graph_states, steps in zip(*by_graph, strict=True)]
            context, self.penalty = apply_saca(self.model.head, nodes, inputs.edges, states)
            return x.index_put((mask,), context.to(x.dtype), accumulate=True)

        adapters: Any = part.decoder if isinstance(part, Adapters) else []
        adapter_transforms = [partial(encoders.apply_adapter, adapter) for adapter in adapters]
        head_transforms = [self._restrict_to_last_call(add_context)] if self.model.head else []
        last_module = self.decoder.dropout if self.is_t5 else blocks[-1]
        with (
            transform_outputs(blocks, adapter_transforms),
            transform_outputs([last_module], head_transforms),
        ):
            yield {"encoder_outputs": BaseModelOutput(encoded), "attention_mask": inputs.mask}

    def _restrict_to_last_call(
        self, transform: Callable[[Tensor], Tensor]
    ) -> Callable[[Tensor], Tensor]:
        """Wrap `transform` so that it applies only at the end of each decoder pass.

        T5's one dropout module runs at the start of its decoder, and again at the end.
        """
        is_last_call = cycle([not self.is_t5, True])
        return lambda x: transform(x) if next(is_last_call) else x

    def list_blocks(self, stack: Any) -> list[Any]:
        """Return the layers of a transformers encoder or decoder."""
        return list(stack.block if self.is_t5 else stack.layers)
