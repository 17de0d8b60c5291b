"""Helpers of the benchmarks: subprocesses, timing and Markdown output.

Importing this loads no torch: on Linux a process inherits its parent's peak memory.
"""

import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter
from typing import Any, TypeVar

T = TypeVar("T")


def create_process_pool() -> ProcessPoolExecutor:
    """Return a pool of one newly spawned process."""
    return ProcessPoolExecutor(1, get_context("spawn"))


def run_in_subprocess(function: Callable[..., T], *arguments: Any) -> T:
    """Return the result of `function`, called in a new process."""
    with create_process_pool() as pool:
        return pool.submit(function, *arguments).result()


def measure_seconds(function: Callable[..., object], *arguments: Any) -> float:
    """Return the wall-clock time of one call of `function`."""
    started = perf_counter()
    function(*arguments)
    return perf_counter() - started


def get_peak_megabytes() -> float:
    """Return the peak memory of this process or its largest child, such as METEOR's Java."""
    scopes = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    unit = 1 if sys.platform == "darwin" else 1024
    return max(resource.getrusage(scope).ru_maxrss for scope in scopes) * unit / 1e6


def print_row(*cells: object) -> None:
    """Print one row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells: str) -> None:
    """Start a Markdown table with the column names `cells`."""
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
