"""Chooses how many graphs are decoded at once, from the device's memory and the model's size."""

from typing import Any

import torch

from g2t_core.decoding.beam import DecodeConfig
from g2t_core.models.model import Model
from g2t_core.models.seq2seq import Seq2Seq

CPU_BEAM_COUNT = 320
"""For graphs of up to `SHORT_GRAPH_TOKENS` tokens. More beams do not make a CPU faster."""
SHORT_GRAPH_TOKENS = 96
MAX_GPU_BEAM_COUNT = 10_240
MEMORY_FRACTION = 0.5
"""The share of a GPU's free memory that the estimate for a batch may take."""
_UNKNOWN_MODEL_BYTES = 1 << 16
"""For each beam and graph token of a model that is not a `Seq2Seq`."""


def choose_batch_size(model: Model, token_count: int, config: DecodeConfig) -> int:
    """Return how many graphs of up to `token_count` tokens to decode at once.

    On a GPU it is a power of two, so that a small change of the free memory rarely changes it.
    """
    free_bytes = get_free_bytes(model.device)
    if free_bytes is None:
        short_graph_count = CPU_BEAM_COUNT // config.beams
        token_count = max(token_count, SHORT_GRAPH_TOKENS)
        return max(1, short_graph_count * SHORT_GRAPH_TOKENS // token_count)
    graph_count = int(
        MEMORY_FRACTION * free_bytes / estimate_graph_bytes(model, token_count, config)
    )
    graph_count = max(1, min(graph_count, MAX_GPU_BEAM_COUNT // config.beams))
    return 1 << (graph_count.bit_length() - 1)


def get_free_bytes(device: torch.device) -> int | None:
    """Return the memory that this process can still use on a CUDA `device`, else None."""
    if device.type != "cuda":
        return None
    cached_bytes = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + cached_bytes


def estimate_graph_bytes(model: Model, token_count: int, config: DecodeConfig) -> int:
    """Return the memory of the search for one graph, if its text has at most twice its tokens."""
    if not isinstance(model, Seq2Seq):
        return _UNKNOWN_MODEL_BYTES * config.beams * token_count
    backbone = model.backbone
    # Beams share most of their prefix, but the cache's capacity is up to twice the used slots.
    slot_count = 2 * (min(config.max_tokens, 2 * token_count) + 8 * config.beams)
    blocks: Any = backbone.decoder.blocks
    key_width = sum(block.attention.key.out_features for block in blocks)
    cache_size = 2 * key_width * (token_count + slot_count)
    encoder_size = token_count * (3 * backbone.head_count * token_count + 12 * backbone.width)
    logits_size = 2 * config.beams * backbone.vocabulary.out_features
    head_size = 2 * config.beams * token_count * backbone.width if model.head else 0
    cache_value_bytes = 2 if config.precision == "bf16" else 4
    return cache_value_bytes * cache_size + 4 * (encoder_size + logits_size + head_size)
