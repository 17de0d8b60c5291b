"""Correctness checks on tiny backbones. Each returns what it measured, or raises an error."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from statistics import fmean
from typing import Any

import torch
import transformers

from benchmarks.gpu.environment import Environment, load_sample
from benchmarks.gpu.training import get_losses, train_group
from benchmarks.operators import OperatorCounter, SynchronizationCounter
from benchmarks.stock_trial import StockTrial
from g2t_core.decoding.beam import DecodeConfig
from g2t_core.models.loading import load_codec
from g2t_core.models.systems import SYSTEMS
from g2t_core.training.decode_stage import decode_split_group
from g2t_core.training.progress import Progress

TRAIN_SETTINGS = {"max_steps": 4, "lr": 1e-3, "log_every": 1, "checkpoint_every": 2}
EXACT_SETTINGS: dict[str, Any] = {
    "train": TRAIN_SETTINGS | {"precision": "fp32"},
    "model": {"dropout": 0.0},
}
DECODE_CONFIG = DecodeConfig(min_tokens=6, max_tokens=10, no_repeat_ngram=1)
"""A random model would otherwise repeat one special token, and so write empty texts."""
TOLERANCE = 2e-3
"""The largest relative difference between two losses that agree."""


class CheckError(Exception):
    """Two results that must agree do not."""


def describe_environment(environment: Environment) -> str:
    """Return the device, the library versions and the lengths of the data."""
    codec = load_codec(environment.build_config("finetune", "t5-tiny").backbone)
    examples = load_sample().splits["train"]
    graph_tokens = fmean(len(codec.encode(example.graph).ids) for example in examples)
    text_tokens = fmean(len(codec.encode_texts(e.graph, e.texts)[0].ids) for e in examples)
    device = "cpu" if environment.device == "cpu" else torch.cuda.get_device_name()
    return (
        f"{device}, torch {torch.__version__}, transformers {transformers.__version__}. Weights "
        f"are random. The data is the model-written sample, with {graph_tokens:.0f} tokens in a "
        f"graph and {text_tokens:.0f} in a text on average"
    )


def check_system(environment: Environment, system: str) -> str:
    """Train `system` with dropout, resume it from its checkpoint, and decode in each precision."""
    config = environment.build_config(system, _choose_backbone(system), train=TRAIN_SETTINGS)
    path = environment.directory / "checkpoint.safetensors"
    (expected,) = train_group(environment, [config], on_checkpoint=lambda p: shutil.copy(p, path))
    (resumed,) = train_group(environment, [config], checkpoint_path=path)
    agreement = compare_losses(get_losses(resumed), get_losses(expected))
    graphs = [example.graph for example in load_sample().splits["dev"][:4]]
    precisions = ["fp32"] if environment.device == "cpu" else ["fp32", "bf16"]
    for precision in precisions:
        resumed.generator.config = replace(DECODE_CONFIG, precision=precision)
        if not any(resumed.generator.predict_texts(graphs)):
            raise CheckError(f"every text is empty in {precision}")
    return f"{agreement}; decoded in {' and '.join(precisions)}"


def check_against_stock(environment: Environment, system: str) -> str:
    """Compare the losses and texts of `system` with the stock stack's, in fp32 without dropout."""
    config = environment.build_config(system, _choose_backbone(system), **EXACT_SETTINGS)
    (trained,) = train_group(environment, [config])
    stock = StockTrial(config, load_sample(), environment.directory, environment.device)
    expected_losses = [stock.train(1) for _ in range(stock.sampler.total_steps)]
    agreement = compare_losses(get_losses(trained), expected_losses)
    graphs = [example.graph for example in load_sample().splits["dev"][:8]]
    trained.generator.config = DECODE_CONFIG
    texts = trained.generator.predict_texts(graphs)
    return f"{agreement}; {compare_texts(texts, stock.decode(graphs, DECODE_CONFIG))}"


def check_group(environment: Environment) -> str:
    """Compare the losses and texts of trials in one group with those that each has alone."""
    configs = environment.build_sweep_configs("t5-tiny", 5, **EXACT_SETTINGS)[::4]
    configs[1] = replace(configs[1], dgp=replace(configs[1].dgp, lambda_=0.1))
    together = train_group(environment, configs)
    alone = [train_group(environment, [config])[0] for config in configs]
    agreement = compare_losses(get_losses(*together), get_losses(*alone))
    generators = [trained.generator for trained in together]
    for generator in generators:
        generator.config = DECODE_CONFIG
    examples = load_sample().splits["dev"][:4]
    results = decode_split_group(generators, "test", examples)
    texts = [text for result in results for text in result.texts]
    graphs = [example.graph for example in examples]
    expected = [text for generator in generators for text in generator.predict_texts(graphs)]
    return f"{agreement}; {compare_texts(texts, expected)}"


def check_captured_steps(environment: Environment) -> str:
    """Compare a group's losses under `train.cuda_graphs` with those of eager steps."""
    losses = []
    for cuda_graphs in (True, False):
        train = {"max_steps": environment.sizes.captured_steps, "cuda_graphs": cuda_graphs}
        settings = EXACT_SETTINGS | {"train": EXACT_SETTINGS["train"] | train}
        configs = environment.build_sweep_configs("t5-tiny", 2, **settings)
        losses.append(get_losses(*train_group(environment, configs)))
    caveat = "; a CPU pads to the static shapes, but captures nothing"
    return compare_losses(*losses) + (caveat if environment.device == "cpu" else "")


def count_operators(environment: Environment) -> str:
    """Return the operators in a step of `saca_dgp` for each trial, alone and in a group of 16."""
    alone, grouped = (_count_step_operators(environment, size) / size for size in (1, 16))
    return f"{alone:,.0f} alone, {grouped:,.0f} in a group of 16: {alone / grouped:.1f}x fewer"


def count_synchronizations(environment: Environment) -> str:
    """Return how often a step of the beam search waits for the device."""
    config = environment.build_config("saca_dgp", "t5-tiny", train={"max_steps": 1})
    generator = train_group(environment, [config])[0].generator
    generator.config = DecodeConfig(min_tokens=32, max_tokens=32)
    with SynchronizationCounter() as counter:
        generator.predict_texts([load_sample().splits["dev"][0].graph])
    return f"{counter.count / generator.config.max_tokens:.2f}"


def compare_losses(actual: Sequence[float], expected: Sequence[float]) -> str:
    """Describe the largest relative difference, or raise `CheckError` if it exceeds `TOLERANCE`.

    >>> compare_losses([2.0, 1.001], [2.0, 1.0])
    'losses differ by at most 1.0e-03'
    """
    differences = [abs(a / b - 1) for a, b in zip(actual, expected, strict=True)]
    if not all(difference <= TOLERANCE for difference in differences):
        raise CheckError(f"the losses {actual} differ from the expected {expected}")
    return f"losses differ by at most {max(differences):.1e}"


def compare_texts(actual: Sequence[str], expected: Sequence[str]) -> str:
    """Count the equal texts, or raise `CheckError` if more than one, a near tie, differs."""
    equal_count = sum(a == b for a, b in zip(actual, expected, strict=True))
    summary = f"{equal_count} of {len(actual)} texts are equal"
    if equal_count < len(actual) - 1:
        raise CheckError(summary)
    return summary


def _choose_backbone(system: str) -> str:
    """Return a tiny model of the architecture that the paper of `system` uses."""
    return "bart-tiny" if SYSTEMS[system].markers else "t5-tiny"


def _count_step_operators(environment: Environment, group_size: int) -> int:
    """Return the operators in the second training step of a group, which logs nothing."""
    configs = environment.build_sweep_configs("t5-tiny", group_size, train={"max_steps": 3})
    counter = OperatorCounter()
    with ExitStack() as stack:

        def toggle_counter(progress: Progress) -> None:
            stack.close()
            if progress.step == 1:
                stack.enter_context(counter)

        train_group(environment, configs, toggle_counter)
    return counter.count
