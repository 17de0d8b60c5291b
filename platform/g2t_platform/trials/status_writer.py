"""Writes a training run's status to storage from a thread, so that training never waits for it."""

import math
import threading
import time
from contextlib import suppress
from typing import Self

from g2t_core.training.progress import Progress
from g2t_platform.results.model_record import STATUS_INTERVAL_SECONDS, TrainingStatus
from g2t_platform.results.model_store import ModelStore
from g2t_platform.storage import StorageError

MAX_STATUS_POINTS = 500


class StatusWriter:
    """A context manager that stores the latest progress every `STATUS_INTERVAL_SECONDS`."""

    def __init__(self, store: ModelStore) -> None:
        self._store = store
        self._started = time.time()
        self._progress: Progress | None = None
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._run_write_loop, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop_event.set()
        self._thread.join(STATUS_INTERVAL_SECONDS)

    def record_progress(self, progress: Progress) -> None:
        """Keep `progress` for the next write, if it follows a training step."""
        if progress.stage == "train":
            self._progress = progress

    def _run_write_loop(self) -> None:
        """Write the status until the block ends, and once more then."""
        self._write_status()
        while not self._stop_event.wait(STATUS_INTERVAL_SECONDS):
            self._write_status()
        self._write_status(has_ended=True)

    def _write_status(self, has_ended: bool = False) -> None:
        """Write the status. A failure is ignored, because the next write replaces it."""
        status = TrainingStatus(self._started, time.time(), has_ended=has_ended)
        if progress := self._progress:
            status.step = progress.step
            status.total_steps = progress.total_steps
            points = list(progress.curves)
            # With a power of two, the points of a later status are a subset of those already seen.
            stride = 1 << max(0, math.ceil(math.log2(max(1, len(points)) / MAX_STATUS_POINTS)))
            status.curves = [
                point
                for index, point in enumerate(points)
                if index % stride == 0 or any(key.startswith("dev_") for key in point)
            ]
        with suppress(StorageError):
            self._store.save_status(status)
