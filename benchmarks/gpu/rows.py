"""The timed rows: g2t against the stock stack at its best settings."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from typing import Any

import torch

from benchmarks.flops import FlopCounter, measure_peak_flops, read_clock
from benchmarks.gpu.environment import Environment, load_sample
from benchmarks.gpu.training import get_losses, train_group
from benchmarks.gpu.worker import Worker
from benchmarks.stock_trial import StockTrial
from g2t_core.data.batch import GraphBatch, TextBatch
from g2t_core.decoding.beam import DecodeConfig
from g2t_core.decoding.generator import Generator
from g2t_core.models.loading import Manifest
from g2t_core.models.shared_backbone import clear_shared_backbone
from g2t_core.serialization import to_dict
from g2t_core.training.progress import Progress
from g2t_core.training.trial_config import TrialConfig

_MEMORY_MARGIN = 1.25
_stock_trial: StockTrial
"""The trial of a stock process, between its calls."""


@dataclass
class Rate:
    """The speed of one implementation."""

    per_second: float
    """Trial-steps or graphs."""
    details: str
    peak_share: float | None = None


def build_training_configs(environment: Environment, system: str) -> list[TrialConfig]:
    """Return the trials of the `saca_dgp` row or of the `bdcc` row."""
    sizes = environment.sizes
    train = {"max_steps": sizes.steps, "log_every": sizes.log_every}
    if system == "saca_dgp":
        return environment.build_sweep_configs(sizes.t5, sizes.group_size, train=train)
    train |= {"batch_size": sizes.bdcc_batch_size}
    return [environment.build_config(system, sizes.bart, train=train)]


def measure_g2t_training(environment: Environment, system: str, settings: dict[str, Any]) -> Rate:
    """Time the second half of a group's training, with `settings` as further `train.*` keys."""
    configs = [
        replace(config, train=replace(config.train, **settings))
        for config in build_training_configs(environment, system)
    ]
    steps = environment.sizes.steps
    clock = {0: time.perf_counter()}

    def record_time(progress: Progress) -> None:
        if progress.step in (steps // 2, steps):
            clock[progress.step] = read_clock(environment.device)

    first_loss = get_losses(train_group(environment, configs, record_time)[0])[0]
    clear_shared_backbone()  # The stock processes get all of the memory.
    rate = len(configs) * (steps - steps // 2) / (clock[steps] - clock[steps // 2])
    peak_flops = max(measure_peak_flops(environment.device, environment.sizes.matrix_size).values())
    return Rate(
        rate,
        f"first loss {first_loss:.3f}; {clock[steps] - clock[0]:.0f} s for {steps} steps with "
        f"loading; peak {peak_flops / 1e12:.3g} TFLOP/s",
        rate * _count_step_flops(environment, configs[0]) / peak_flops,
    )


def measure_stock_training(worker: Worker, environment: Environment, system: str) -> Rate:
    """Return the best total rate of concurrent stock processes, each with a trial of the row."""
    configs = worker.call(build_training_configs, environment, system)
    first_loss, capacity = worker.call(_start_stock_trial, environment, configs[0])
    limit = min(capacity, len(configs), os.cpu_count() or 1)
    counts = sorted({min(count, limit) for count in environment.sizes.process_counts})
    workers = [worker, *(Worker(worker.deadline) for _ in range(counts[-1] - 1))]
    try:
        _call_concurrently(workers[1:], _start_stock_trial, environment, configs[1:])
        rates = {}
        for count in counts:
            end_time = time.time() + environment.sizes.stock_seconds
            rates[count] = sum(
                _call_concurrently(workers[:count], _train_until, environment, [end_time] * count)
            )
    finally:
        for other in workers[1:]:
            other.stop()
    worker.call(_drop_stock_trial)
    return Rate(
        max(rates.values()), f"first loss {first_loss:.3f}; {_format_rates('processes', rates)}"
    )


def measure_decoding(environment: Environment, system: str) -> tuple[Rate, Rate]:
    """Return the graphs per second of g2t's beam search and of `generate`, on a GPU in bf16."""
    sizes = environment.sizes
    device = environment.device
    use_bf16 = device != "cpu"
    config = environment.build_config(system, sizes.t5)
    decode_config = DecodeConfig(
        min_tokens=sizes.token_count,
        max_tokens=sizes.token_count,
        precision="bf16" if use_bf16 else "fp32",
    )
    stock = StockTrial(config, load_sample(), environment.directory, device)
    examples = islice(cycle(load_sample().splits["train"]), sizes.graph_count)
    graphs = [example.graph for example in examples]

    def measure_rate(decode: Callable[..., object], count: int, *arguments: Any) -> float:
        """Return the rate of the faster of two runs on `count` graphs, as the first warms up."""
        durations = []
        for _ in range(2):
            started = read_clock(device)
            decode(graphs[:count], *arguments)
            durations.append(read_clock(device) - started)
        return len(graphs[:count]) / min(durations)

    model = stock.reference.model
    generator = Generator(model.eval(), stock.codec, Manifest(config, to_dict(decode_config)))
    g2t_rate = measure_rate(generator.predict_texts, len(graphs))
    if use_bf16:
        stock.reference.pretrained.bfloat16()
        model.bfloat16()
    rates = {}
    for size in sizes.stock_batch_sizes:
        try:
            with torch.autocast("cuda", torch.bfloat16, enabled=use_bf16 and bool(model.head)):
                rates[size] = measure_rate(stock.decode, 2 * size, decode_config, size)
        except torch.OutOfMemoryError:
            break
    return (
        Rate(g2t_rate, f"{len(graphs)} graphs, {sizes.token_count} tokens each"),
        Rate(max(rates.values()), _format_rates("batch size", rates)),
    )


def _count_step_flops(environment: Environment, config: TrialConfig) -> float:
    """Return the mean useful operations of one trial's step, over some of the timed batches."""
    trial = StockTrial(config, load_sample(), environment.directory, environment.device)
    model = trial.reference.model
    counter = FlopCounter()
    counter.attach(model)
    steps = range(environment.sizes.steps // 2, environment.sizes.steps, 2)
    for step in steps:
        sources, targets = zip(*trial.sampler.get_batch(step), strict=True)
        texts = TextBatch.from_targets(targets, trial.codec.start, model.device)
        model(GraphBatch.from_sources(sources, model.device), texts)
    return counter.flops / len(steps)


def _call_concurrently(
    workers: Sequence[Worker],
    function: Callable[..., Any],
    environment: Environment,
    arguments: Sequence[Any],
) -> list[Any]:
    """Return the results of `function` in all `workers`, each with its item of `arguments`."""
    futures = [
        worker.submit(function, environment, argument)
        for worker, argument in zip(workers, arguments, strict=False)
    ]
    return [worker.wait(future) for worker, future in zip(workers, futures, strict=True)]


def _start_stock_trial(environment: Environment, config: TrialConfig) -> tuple[float, int]:
    """Build and warm up a trial, and return its first loss and how many fit the device."""
    global _stock_trial
    config = replace(config, train=replace(config.train, max_steps=None))
    _stock_trial = StockTrial(config, load_sample(), environment.directory, environment.device)
    first_loss = _stock_trial.train(environment.sizes.log_every)
    if environment.device == "cpu":
        return first_loss, max(environment.sizes.process_counts)
    free_bytes, total_bytes = torch.cuda.mem_get_info()
    return first_loss, max(1, int(total_bytes / (total_bytes - free_bytes) / _MEMORY_MARGIN))


def _train_until(environment: Environment, end_time: float) -> float:
    """Train until the `time.time` value `end_time`, and return the steps per second."""
    trial = _stock_trial
    first_step = trial.step
    started = read_clock(environment.device)
    while trial.step == first_step or time.time() < end_time:
        trial.train(2)
    return (trial.step - first_step) / (read_clock(environment.device) - started)


def _drop_stock_trial() -> None:
    global _stock_trial
    del _stock_trial


def _format_rates(name: str, rates: dict[int, float]) -> str:
    """Describe the rate at each value of the setting `name`."""
    return f"by {name}: " + ", ".join(f"{value} → {rate:.3g}" for value, rate in rates.items())
