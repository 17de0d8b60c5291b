"""Builds an untrained model and its codec from a `SystemConfig`."""

import math
from collections.abc import Sequence

import torch

from g2t_core.data.batch import GraphBatch
from g2t_core.data.codec import Codec, InputConfig
from g2t_core.data.subwords import SubwordCodec
from g2t_core.data.words import Vocabulary, WordCodec
from g2t_core.graph import Example
from g2t_core.models.added_tokens import add_embeddings
from g2t_core.models.backbone import BACKBONES, Backbone
from g2t_core.models.graphwriter import GraphWriter
from g2t_core.models.model import Model
from g2t_core.models.ops import Dropout
from g2t_core.models.pretrained import BackboneFiles, find_backbone
from g2t_core.models.saca import Saca
from g2t_core.models.seq2seq import Seq2Seq
from g2t_core.models.systems import ENCODERS, HEADS, SystemConfig, build_part

CALIBRATION_GRAPH_COUNT = 16


def build_model(
    config: SystemConfig, examples: Sequence[Example], backbone_revision: str | None = None
) -> tuple[Model, Codec]:
    """Build an untrained model. The training `examples` set its vocabulary and a fusion's scale."""
    if not config.composition.has_backbone:
        min_counts = config.model.graphwriter_min_count, config.model.graphwriter_min_output_count
        return build_graphwriter(config, Vocabulary.from_examples(examples, *min_counts))
    pretrained = find_backbone(config.backbone, backbone_revision)
    codec = build_training_codec(pretrained, config, examples)
    model = build_seq2seq(config, pretrained, codec)
    calibrate_model(model, codec, examples)
    return model, codec


def build_training_codec(
    pretrained: BackboneFiles, config: SystemConfig, examples: Sequence[Example]
) -> SubwordCodec:
    """Build the backbone's codec, with the added tokens that the texts of `examples` need."""
    codec = build_subword_codec(pretrained, config.resolved_input)
    if missing_tokens := codec.find_missing_tokens(examples):
        codec = SubwordCodec(codec.pretrained, codec.start, codec.config, missing_tokens)
    return codec


def calibrate_model(model: Seq2Seq, codec: Codec, examples: Sequence[Example]) -> None:
    """Calibrate the encoder part of `model` on a few of the training `examples`."""
    stride = math.ceil(len(examples) / CALIBRATION_GRAPH_COUNT)
    sources = [codec.encode(example.graph) for example in examples[::stride]]
    graphs = GraphBatch.from_sources(sources, model.device)
    with torch.no_grad():
        model.part.calibrate(model.eval().backbone, graphs)


def build_seq2seq(config: SystemConfig, pretrained: BackboneFiles, codec: SubwordCodec) -> Seq2Seq:
    """Load the backbone, with embeddings for the tokens that `codec` added, and compose a model."""
    transformers_model = pretrained.load_model()
    add_embeddings(transformers_model, codec.new_ids)
    return compose_seq2seq(config, BACKBONES[pretrained.config["model_type"]](transformers_model))


def compose_seq2seq(config: SystemConfig, backbone: Backbone) -> Seq2Seq:
    """Add the encoder part and the head that `config` names to `backbone`."""
    part = build_part(ENCODERS, config.composition.encoder, backbone, config.model)
    model = Seq2Seq(backbone, part, _build_head(config, backbone.width))
    _set_dropout(model, config.model.dropout)
    return model


def build_graphwriter(config: SystemConfig, vocabulary: Vocabulary) -> tuple[GraphWriter, Codec]:
    """Build an untrained GraphWriter and its word codec for `vocabulary`."""
    head = _build_head(config, config.model.graphwriter_width)
    model = GraphWriter(vocabulary, config.model, head)
    _set_dropout(model, config.model.dropout)
    return model, WordCodec(vocabulary, config.resolved_input)


def build_subword_codec(
    pretrained: BackboneFiles, config: InputConfig, added_tokens: Sequence[str] = ()
) -> SubwordCodec:
    """Build a codec from the backbone's tokenizer, extended by `added_tokens`."""
    return SubwordCodec(pretrained.load_tokenizer(), pretrained.decoder_start, config, added_tokens)


def _build_head(config: SystemConfig, width: int) -> Saca | None:
    """Build the head that `config` names, or return None if it names none."""
    name = config.composition.head
    return build_part(HEADS, name, width, config.model) if HEADS[name] else None


def _set_dropout(model: Model, rate: float | None) -> None:
    """Set the rate of every dropout layer in `model`, unless `rate` is None."""
    for module in model.modules():
        if isinstance(module, Dropout) and rate is not None:
            module.p = rate
