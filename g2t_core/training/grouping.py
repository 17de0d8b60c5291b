"""Decides which trials may train as one group, and estimates a group's memory."""

import json
import math
from collections.abc import Hashable
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from g2t_core.data.corpus import Corpus
from g2t_core.graph import Graph
from g2t_core.models.pretrained import find_backbone
from g2t_core.models.systems import ENCODERS, HEADS
from g2t_core.training.trial_config import TrialConfig

_SHARED_KEYS = (
    *("model.", "input."),
    *("train.batch_size", "train.accumulate", "train.precision", "train.recompute"),
    "train.cuda_graphs",
)
_FLOAT_BYTES = 4
_TRAINING_COPIES = 5
"""A trainable weight, its gradient, two optimiser states, and a stacked copy for decoding."""
_CHARACTERS_PER_TOKEN = 2.5
"""Below the average of T5's and BART's tokenizers on English, so token counts are overestimated."""


class _Dimensions(NamedTuple):
    """The sizes of an encoder-decoder model."""

    width: int
    attention_width: int
    hidden_width: int
    """The width of a feed-forward layer, counted twice if it is gated."""
    head_count: int
    encoder_layers: int
    decoder_layers: int
    vocabulary_size: int


def supports_groups(config: TrialConfig) -> bool:
    """Return whether the encoder part and the head of `config` have opted in to groups."""
    system = config.composition
    head = HEADS[system.head]
    return _has_opted_in(ENCODERS[system.encoder]) and (head is None or _has_opted_in(head))


def get_group_key(config: TrialConfig, corpus: Corpus) -> Hashable | None:
    """Return a key that is equal for trials that may share a group, or None to run alone."""
    if not supports_groups(config):
        return None
    settings = config.get_effective_settings()
    shared_settings = {key: settings[key] for key in settings if key.startswith(_SHARED_KEYS)}
    return (
        config.find_revision(),
        config.composition,
        json.dumps(shared_settings, sort_keys=True),
        config.train.references == "together",
        corpus.split_fingerprints.get("train"),
    )


def estimate_group_bytes(
    config: TrialConfig, corpus: Corpus, device_type: str = "cuda"
) -> tuple[int, int]:
    """Return the device memory that a group shares, and that of each member, during training.

    The estimate is for a batch of the longest examples, and loads no weights. It excludes beam
    search and the CUDA context. A trial that runs alone shares nothing.
    """
    dimensions = _get_dimensions(config, corpus)
    precision = config.train.precision
    is_bf16 = precision == "bf16" or (precision == "auto" and device_type == "cuda")
    # Under autocast, norms and residual sums stay in fp32.
    activation_bytes = _count_activations(config, corpus, dimensions, device_type) * (
        3 if is_bf16 else _FLOAT_BYTES
    )
    backbone_count = _count_backbone_parameters(dimensions)
    trainable_count = _count_added_parameters(config, dimensions)
    shared_bytes = 0
    if supports_groups(config):
        # The fp32 weights, and a copy in bf16 or in oneDNN's layout.
        shared_bytes = backbone_count * (6 if is_bf16 else 4 if device_type == "cuda" else 8)
    else:
        trainable_count += backbone_count
    return shared_bytes, trainable_count * _TRAINING_COPIES * _FLOAT_BYTES + activation_bytes


def _get_dimensions(config: TrialConfig, corpus: Corpus) -> _Dimensions:
    """Return the backbone's dimensions, or those of a transformer of GraphWriter's size."""
    if not config.composition.has_backbone:
        texts = (text for example in corpus.get_split("train") for text in example.texts)
        word_count = len({word for text in texts for word in text.split()})
        d = config.model.graphwriter_width
        return _Dimensions(d, d, 4 * d, 4, config.model.graphwriter_layers, 2, 2 * word_count)
    settings = find_backbone(config.backbone, config.backbone_revision).config
    d = settings["d_model"]
    if settings["model_type"] == "bart":
        keys = ("encoder_ffn_dim", "encoder_attention_heads", "encoder_layers", "decoder_layers")
        return _Dimensions(d, d, *(settings[key] for key in (*keys, "vocab_size")))
    is_gated = settings.get("feed_forward_proj", "").startswith("gated")
    return _Dimensions(
        d,
        settings["d_kv"] * settings["num_heads"],
        settings["d_ff"] * (2 if is_gated else 1),
        settings["num_heads"],
        settings["num_layers"],
        settings.get("num_decoder_layers") or settings["num_layers"],
        settings["vocab_size"],
    )


def _count_backbone_parameters(dimensions: _Dimensions) -> int:
    """Return the approximate number of parameters of a model with `dimensions`."""
    d, attention_width, hidden_width, _, encoder_layers, decoder_layers, vocabulary = dimensions
    attention_count = (encoder_layers + 2 * decoder_layers) * 4 * attention_width
    return d * (attention_count + (encoder_layers + decoder_layers) * 2 * hidden_width + vocabulary)


def _count_added_parameters(config: TrialConfig, dimensions: _Dimensions) -> int:
    """Return the number of parameters of the largest built-in parts of this kind."""
    d = dimensions.width
    if supports_groups(config):
        matrix_count = 4 * dimensions.encoder_layers + 2 * dimensions.decoder_layers
        count = matrix_count * d * config.model.adapter_width
    else:
        count = (6 * dimensions.encoder_layers + 21) * d * d
    if config.composition.head != "none":
        m = config.model.saca_width
        count += 2 * d * d + 3 * d * m + 3 * config.model.saca_layers * m * m
    return count


def _count_activations(
    config: TrialConfig, corpus: Corpus, dimensions: _Dimensions, device_type: str
) -> int:
    """Return the number of values that a micro-batch keeps for its backward pass."""
    d, attention_width, hidden_width, heads, encoder_layers, decoder_layers, vocabulary = dimensions
    N, T = _estimate_max_lengths(config, corpus)
    self_attention = 4 * d + 4 * attention_width
    feed_forward = 6 * d + 2 * hidden_width + 2 * config.model.adapter_width
    # With dropout a CPU keeps the attention weights, and a GPU only their bias.
    per_key = heads * (3 if device_type == "cpu" else 1)
    encoder_layer = N * (self_attention + feed_forward + per_key * N)
    decoder_layer = T * (2 * self_attention + feed_forward + per_key * (N + T))
    count = encoder_layers * encoder_layer + decoder_layers * decoder_layer
    if config.train.recompute:
        count = max(encoder_layer, decoder_layer) + d * (encoder_layers * N + decoder_layers * T)
    count += decoder_layers * N * 2 * attention_width + 3 * T * vocabulary
    if config.composition.head != "none":
        count += T * N * (2 * d + 3 * config.model.saca_layers * config.model.saca_width)
    return count * math.ceil(config.train.batch_size / config.train.accumulate)


def _estimate_max_lengths(config: TrialConfig, corpus: Corpus) -> tuple[int, int]:
    """Return the token counts of the longest training graph and text, without tokenising."""
    examples = corpus.get_split("train")
    graph_size = max(_count_characters(example.graph) for example in examples)
    text_size = max((len(text) for example in examples for text in example.texts), default=0)
    return (
        min(config.input.max_tokens, 2 + math.ceil(graph_size / _CHARACTERS_PER_TOKEN)),
        min(config.input.max_target_tokens, 2 + math.ceil(text_size / _CHARACTERS_PER_TOKEN)),
    )


def _count_characters(graph: Graph) -> int:
    """Return the length of the labels of `graph`, with a space after each."""
    labels = graph.title, *graph.entities, *chain.from_iterable(graph.triples)
    return sum(len(label) + 1 for label in labels)


def _has_opted_in(factory: Any) -> bool:
    """Return whether a class, and each class that a `partial` passes to it, supports groups.

    An inherited `supports_groups` does not count, because a subclass may use any operation.
    """
    if isinstance(factory, partial):
        arguments = factory.func, *factory.args, *factory.keywords.values()
        return all(map(_has_opted_in, filter(callable, arguments)))
    return isinstance(factory, type) and bool(vars(factory).get("supports_groups"))
