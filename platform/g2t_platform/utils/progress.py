"""Reports progress: as a bar on a terminal, and as periodic lines otherwise."""

import math
import sys
import time

from tqdm import tqdm

LOG_INTERVAL_SECONDS = 20


class ProgressBar:
    """Shows the completed fraction of a task, its status and an estimate of the remaining time."""

    def __init__(self) -> None:
        self._bar = tqdm(total=100, bar_format="{bar:20} {desc}", leave=False, disable=None)
        self._first_update: tuple[float, float] | None = None
        self._last_print_time = -math.inf

    def update(self, fraction: float, status: str) -> None:
        """Show the completed `fraction` and `status`. The rate is measured from the first call."""
        now = time.monotonic()
        if self._first_update is None:
            self._first_update = (now, fraction)
        start_time, start_fraction = self._first_update
        elapsed_seconds = now - start_time
        progress = fraction - start_fraction
        text = f"{fraction:4.0%}  {status}"
        # An earlier estimate would be dominated by the startup time.
        if start_fraction < fraction < 1 and (progress >= 0.05 or elapsed_seconds >= 120):
            remaining_seconds = elapsed_seconds * (1 - fraction) / progress
            text += f", about {tqdm.format_interval(remaining_seconds)} left"
        if not self._bar.disable:
            self._bar.n = 100 * fraction
            self._bar.set_description_str(text)
        elif now - self._last_print_time >= LOG_INTERVAL_SECONDS:
            self._last_print_time = now
            print_status(text)

    def close(self) -> None:
        """Remove the bar from the terminal."""
        self._bar.close()


def print_status(text: str) -> None:
    """Print `text` to stderr, above any progress bar."""
    tqdm.write(text, file=sys.stderr)
    sys.stderr.flush()
