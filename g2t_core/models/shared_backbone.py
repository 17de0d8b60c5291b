"""Builds models on the last loaded frozen backbone, so that a process loads it only once.

Only the frozen weights and the codec are shared. Each model wraps the weights in its own modules,
which hold its dropout rates, its mode and its `recompute` setting.
"""

from dataclasses import astuple
from typing import Any

import torch

from g2t_core.data.corpus import Corpus
from g2t_core.data.subwords import SubwordCodec
from g2t_core.errors import UserError
from g2t_core.models import building
from g2t_core.models.added_tokens import add_embeddings
from g2t_core.models.backbone import BACKBONES
from g2t_core.models.pretrained import BackboneFiles, find_backbone
from g2t_core.models.seq2seq import Seq2Seq
from g2t_core.models.systems import SystemConfig

_last_codec: dict[object, SubwordCodec] = {}
_last_weights: dict[object, Any] = {}


def build_model_on_shared_backbone(
    config: SystemConfig, corpus: Corpus, backbone_revision: str | None, device: torch.device
) -> tuple[Seq2Seq, SubwordCodec]:
    """Return what `building.build_model` returns, on `device`, for parts that support groups."""
    files = find_backbone(config.backbone, backbone_revision)
    codec = _get_codec(files, config, corpus)
    backbone = BACKBONES[files.config["model_type"]](_get_weights(files, codec.new_ids, device))
    model = building.compose_seq2seq(config, backbone).to(device)
    if any(weight.requires_grad for weight in backbone.parameters()):
        clear_shared_backbone()
        raise UserError(
            f"encoder {config.composition.encoder} sets supports_groups, "
            "but does not freeze the whole backbone"
        )
    building.calibrate_model(model, codec, corpus.get_split("train"))
    return model, codec


def clear_shared_backbone() -> None:
    """Release the cached weights. Models that were built on them remain valid."""
    _last_weights.clear()


def _get_codec(files: BackboneFiles, config: SystemConfig, corpus: Corpus) -> SubwordCodec:
    """Return the codec for the training split, from the cache if it was the last one."""
    key = files, astuple(config.resolved_input), corpus.split_fingerprints["train"]
    if key not in _last_codec:
        _last_codec.clear()
        _last_codec[key] = building.build_training_codec(files, config, corpus.get_split("train"))
    return _last_codec[key]


def _get_weights(files: BackboneFiles, new_ids: range, device: torch.device) -> Any:
    """Return the transformers model with embeddings for `new_ids`, which determine them."""
    key = files, new_ids, device
    if key not in _last_weights:
        _last_weights.clear()  # Before loading, so that two backbones are never held at once.
        with torch.random.fork_rng(devices=[]):  # A cache hit draws no random numbers either.
            pretrained = files.load_model()
        add_embeddings(pretrained, new_ids)
        _last_weights[key] = pretrained.to(device)
    return _last_weights[key]
