"""Builds the examples and weights that all implementations of a workload start from."""

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file

from benchmarks.random_backbones import save_random_backbone
from benchmarks.workloads import Options, Workload
from g2t_core.data.subwords import SubwordCodec
from g2t_core.data.tokenized import TokenizedDataset
from g2t_core.decoding.beam import DecodeConfig
from g2t_core.graph import Example
from g2t_core.models import building
from g2t_core.models.backbone import BACKBONES
from g2t_core.models.pretrained import find_backbone
from g2t_core.models.seq2seq import Seq2Seq
from g2t_core.models.systems import SystemConfig
from g2t_core.training.checkpoint import copy_trainable_weights
from g2t_core.training.sampler import BatchSampler
from g2t_core.training.train_config import TrainConfig
from g2t_core.training.update import Updater, compute_learning_rate
from g2t_platform import datasets
from g2t_platform.utils.paths import get_home_directory

DGP_LAMBDA = 1e-3
TRAINING_STEPS = 80
"""Steps of training before decoding is timed, as an untrained model never ends its texts."""


@dataclass
class Setup:
    """A workload with its model, codec and examples."""

    workload: Workload
    config: SystemConfig
    pretrained: Any
    model: Seq2Seq
    codec: SubwordCodec
    decode: DecodeConfig
    repeats: list[list[Example]]
    """The examples of each repeat. The first repeat is the warm-up."""
    directory: Path


def build_setup(workload: Workload, options: Options) -> Setup:
    """Build the model and the examples of `workload`, the same in every process."""
    examples = _load_shuffled_split(workload.data, "dev" if workload.task == "train" else "test")
    name = Path(workload.backbone).name
    directory = get_home_directory() / "benchmarks"
    config = SystemConfig(workload.system, workload.backbone)
    if options.random_weights:
        directory = Path(directory, "random", name)
        config.backbone = str(directory)
        if not (directory / "tokenizer.json").exists():
            save_random_backbone(name, (text for e in examples for text in e.texts), directory)
    torch.manual_seed(0)
    files = find_backbone(config.backbone)
    pretrained = files.load_model()
    model = building.compose_seq2seq(config, BACKBONES[pretrained.config.model_type](pretrained))
    codec = building.build_subword_codec(files, config.resolved_input)
    pretrained.to(options.device)
    model.to(options.device)

    tokens = workload.tokens or (32 if options.random_weights else 0)
    decode = DecodeConfig(min_tokens=tokens, max_tokens=tokens or 128)
    sizes = [min(workload.examples, workload.batch), *[workload.examples] * options.repeats]
    stream = iter(examples * (1 + sum(sizes) // len(examples)))
    repeats = [[next(stream) for _ in range(size)] for size in sizes]
    directory /= f"{workload.system}-{name}-{Path(workload.data).name}"
    setup = Setup(workload, config, pretrained, model, codec, decode, repeats, directory)
    if workload.task == "train":
        perturb_added_weights(model)
    elif not tokens:
        _load_trained_weights(setup)
    return setup


@torch.no_grad()
def perturb_added_weights(model: Seq2Seq) -> None:
    """Add noise to the weights outside the backbone.

    Added parts start as the identity, with which any two implementations would agree.
    """
    for name, weight in model.named_parameters():
        if not name.startswith("backbone."):
            weight.add_(torch.randn(weight.shape).to(weight.device), alpha=weight.shape[-1] ** -0.5)


def _load_shuffled_split(data: str, split: str) -> list[Example]:
    """Return a split's examples in a fixed random order."""
    examples = datasets.load_corpus(data, [split]).get_split(split)
    return random.Random(0).sample(examples, len(examples))


def train_briefly(setup: Setup, precision: str = "auto", references: str = "one") -> None:
    """Train the setup's model for `TRAINING_STEPS` steps."""
    lr = 1e-3 if setup.pretrained.config.model_type == "t5" else 5e-5
    config = TrainConfig(
        lr, 8, max_steps=TRAINING_STEPS, references=references, precision=precision
    )
    examples = _load_shuffled_split(setup.workload.data, "train")[
        : config.batch_size * TRAINING_STEPS
    ]
    # The peers load the backbone's own vocabulary, so no tokens are added.
    examples = [example for example in examples if not setup.codec.find_missing_tokens([example])]
    sampler = BatchSampler(TokenizedDataset.from_examples(examples, setup.codec), config, seed=0)
    update = Updater(setup.model, setup.codec.start, config, DGP_LAMBDA, seed=0)
    for step in range(sampler.total_steps):
        update(
            sampler.get_batch(step), step, compute_learning_rate(config, step, sampler.total_steps)
        )


def _load_trained_weights(setup: Setup) -> None:
    """Load the briefly trained weights, training and saving them on first use."""
    path = setup.directory / "weights.safetensors"
    if not path.exists():
        train_briefly(setup)
        setup.directory.mkdir(parents=True, exist_ok=True)
        save_file(copy_trainable_weights(setup.model), path)
    setup.model.load_state_dict(load_file(path), strict=False)
