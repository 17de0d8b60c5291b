"""A process that runs functions on the device, and is replaced if it fails."""

import gc
import os
import signal
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

import torch

from benchmarks.utils import create_process_pool

T = TypeVar("T")


class Worker:
    """One spawned process. A CUDA error leaves a process unusable, so the caller has no context."""

    def __init__(self, deadline: float) -> None:
        """Start the process. No call waits beyond the `time.monotonic` value `deadline`."""
        self.deadline = deadline
        self._start()

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        """Start `function` in the process."""
        return self._pool.submit(_call_and_free_memory, function, *arguments)

    def wait(self, future: Future[T]) -> T:
        """Return the result of `future`, or raise `TimeoutError` at the deadline."""
        return future.result(self.deadline - time.monotonic())

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Return the result of `function`, called in the process."""
        return self.wait(self.submit(function, *arguments))

    def restart(self) -> None:
        """Replace the process."""
        self.stop()
        self._start()

    def stop(self) -> None:
        """Kill the process, which may be stuck in a call."""
        if not self._pid.exception():
            with suppress(ProcessLookupError):
                os.kill(self._pid.result(), signal.SIGKILL)
        self._pool.shutdown(cancel_futures=True)

    def _start(self) -> None:
        self._pool = create_process_pool()
        self._pid = self._pool.submit(_initialize_process)


def _initialize_process() -> int:
    """Silence the libraries' warnings and progress bars, and return the process id."""
    warnings.simplefilter("ignore")
    os.environ |= {"TRANSFORMERS_VERBOSITY": "error", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    return os.getpid()


def _call_and_free_memory(function: Callable[..., T], *arguments: Any) -> T:
    """Return the result of `function`, and give the unused device memory to other processes."""
    result = function(*arguments)
    if torch.cuda.is_initialized():
        gc.collect()
        torch.cuda.empty_cache()
    return result
