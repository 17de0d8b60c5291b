"""`python -m benchmarks.gpu [WORD ...]` checks g2t on a GPU, and times it against the stock stack.

It uses random weights and the bundled sample. A failure is printed, and the other rows still run.
"""

import argparse
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from benchmarks.gpu import checks, rows
from benchmarks.gpu.environment import TINY_SIZES, Environment, Sizes
from benchmarks.gpu.worker import Worker
from benchmarks.utils import print_header, print_row
from g2t_core.models.systems import SYSTEMS

Task = tuple[str, Callable[[], str]]
"""A description, and a function that returns the result."""
TASK_TIMEOUT_SECONDS = 240


def format_comparison(unit: str, target: float, g2t: rows.Rate, stock: rows.Rate) -> str:
    """Return the ratio of two rates beside its `target`, with the details of both."""
    ratio = g2t.per_second / stock.per_second
    share = "" if g2t.peak_share is None else f", {g2t.peak_share:.1%} of peak FLOP/s"
    return (
        f"**{ratio:.2f}x** (target {target:g}{', missed' if ratio < target else ''}){share}. "
        f"g2t: {g2t.per_second:.3g} {unit}/s; {g2t.details}. "
        f"Stock: {stock.per_second:.3g}; {stock.details}"
    )


def iter_checks(worker: Worker, environment: Environment) -> Iterator[Task]:
    """Yield the tasks that run on tiny backbones."""

    def bind(function: Callable[..., str], *arguments: Any) -> Callable[[], str]:
        return partial(worker.call, function, environment, *arguments)

    yield "Environment", bind(checks.describe_environment)
    for system in SYSTEMS:
        yield (
            f"Check that `{system}` trains, resumes and decodes",
            bind(checks.check_system, system),
        )
    for system in ("saca_dgp", "bdcc"):
        yield f"Check `{system}` against the stock stack", bind(checks.check_against_stock, system)
    yield "Check a group against its trials alone", bind(checks.check_group)
    yield "Check captured against eager steps", bind(checks.check_captured_steps)
    yield "Count operators per trial-step", bind(checks.count_operators)
    yield "Count synchronisations per decoding step", bind(checks.count_synchronizations)


def iter_timings(worker: Worker, environment: Environment) -> Iterator[Task]:
    """Yield the tasks that run on backbones of the real sizes."""
    sizes = environment.sizes
    measure_stock = cache(partial(rows.measure_stock_training, worker, environment))

    def compare_training(system: str, target: float, settings: dict[str, Any]) -> str:
        g2t = worker.call(rows.measure_g2t_training, environment, system, settings)
        return format_comparison("trial-steps", target, g2t, measure_stock(system))

    def compare_decoding(system: str) -> str:
        g2t, stock = worker.call(rows.measure_decoding, environment, system)
        return format_comparison("graphs", 5, g2t, stock)

    group = f"Time {sizes.group_size} `saca_dgp` trials, {sizes.t5}, batch 4"
    yield group, partial(compare_training, "saca_dgp", 10, {})
    yield f"{group}, CUDA graphs", partial(compare_training, "saca_dgp", 10, {"cuda_graphs": True})
    single = f"Time one `bdcc` trial, {sizes.bart}, batch {sizes.bdcc_batch_size}"
    yield single, partial(compare_training, "bdcc", 3, {})
    for system in ("finetune", "saca_dgp"):
        yield f"Time beam 5, `{system}`, {sizes.t5}", partial(compare_decoding, system)


def run_task(worker: Worker, task: Task, deadline: float) -> bool:
    """Run `task`, print its row, and return whether it succeeded."""
    description, function = task
    started = time.monotonic()
    if started >= deadline:
        print_row(description, "not run", "the time limit (--minutes) has passed", 0)
        return False
    worker.deadline = min(deadline, started + TASK_TIMEOUT_SECONDS)
    try:
        status, result = "ok", function()
    except Exception as error:
        traceback.print_exc()
        status, result = "FAILED", " ".join(f"{type(error).__name__}: {error}".split())[:300]
        if not isinstance(error, checks.CheckError):
            worker.restart()
    print_row(description, status, result, f"{time.monotonic() - started:.0f}")
    return status == "ok"


def main() -> None:
    """Run the selected tasks, and exit with status 1 if one failed. A missed target does not."""
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("words", nargs="*", help="only the rows that hold one of these")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--minutes", type=float, default=7.5, help="the time limit")
    arguments = parser.parse_args()
    if arguments.device == "cuda" and not torch.cuda.is_available():
        sys.exit("error: torch finds no GPU; --device cpu runs every row on tiny models")
    deadline = time.monotonic() + 60 * arguments.minutes
    sizes = TINY_SIZES if arguments.device == "cpu" else Sizes()
    words = [word.lower() for word in arguments.words or [""]]
    with TemporaryDirectory(prefix="g2t-") as directory:
        environment = Environment(arguments.device, sizes, Path(directory))
        worker = Worker(deadline)
        try:
            tasks = [*iter_checks(worker, environment), *iter_timings(worker, environment)]
            tasks = [task for task in tasks if any(word in task[0].lower() for word in words)]
            if not tasks:
                sys.exit(f"error: no row holds {' or '.join(arguments.words)}")
            print_header("Work", "Status", "Result", "Seconds")
            successes = [run_task(worker, task, deadline) for task in tasks]
        finally:
            worker.stop()
    sys.exit(0 if all(successes) else 1)


if __name__ == "__main__":
    main()
