"""Runs one implementation in its own process, so that its peak memory can be measured."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from benchmarks.flops import FlopCounter, read_clock
from benchmarks.implementations import IMPLEMENTATIONS, Runner
from benchmarks.setup import build_setup
from benchmarks.utils import get_peak_megabytes
from benchmarks.workloads import Options, Workload
from g2t_core.graph import Example


class Measurement(NamedTuple):
    seconds: float
    flops: float
    """The floating-point operations of g2t's linear layers."""
    output: Any
    """The loss or the texts."""


@dataclass
class _Implementation:
    run: Runner
    repeats: list[list[Example]]
    device: str
    counter: FlopCounter


_implementation: _Implementation


def save_shared_weights(workload: Workload, options: Options) -> None:
    """Save the weights that the implementations share, so that none is timed making them."""
    setup = build_setup(workload, options)
    if "ctranslate2" in dict(workload.targets):
        IMPLEMENTATIONS["decode", "ctranslate2"](setup)


def start_implementation(name: str, workload: Workload, options: Options) -> None:
    """Build the implementation `name` in this process, and warm it up."""
    global _implementation
    warnings.simplefilter("ignore")
    setup = build_setup(workload, options)
    counter = FlopCounter()
    counter.attach(setup.model)
    run = IMPLEMENTATIONS[workload.task, name](setup)
    _implementation = _Implementation(run, setup.repeats, options.device, counter)
    run_repeat(0)


def run_repeat(index: int) -> Measurement:
    """Time the implementation on the examples of repeat `index`."""
    _implementation.counter.flops = 0
    started = read_clock(_implementation.device)
    result = _implementation.run(_implementation.repeats[index])
    return Measurement(
        read_clock(_implementation.device) - started, _implementation.counter.flops, result
    )


def get_peak_bytes() -> int:
    """Return the peak memory of this process on its device."""
    if _implementation.device != "cpu":
        return torch.cuda.max_memory_allocated()
    return round(get_peak_megabytes() * 1e6)
