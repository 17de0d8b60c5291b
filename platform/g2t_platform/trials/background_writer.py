"""Writes to storage from a thread, so that training does not wait for an upload."""

import threading
from collections.abc import Callable


class BackgroundWriter:
    """Runs writes in the order of submission, and skips all that follow a failed one.

    Its threads are daemons, so that a stalled upload cannot keep an interrupted process alive.
    """

    def __init__(self) -> None:
        self._latest_thread: threading.Thread | None = None
        self._error: Exception | None = None

    def submit_write(self, write: Callable[[], None]) -> None:
        """Call `write` in the background, after the earlier writes."""
        previous_thread = self._latest_thread

        def run_write() -> None:
            if previous_thread:
                previous_thread.join()
            try:
                if not self._error:
                    write()
            except Exception as error:
                self._error = error

        self._latest_thread = threading.Thread(target=run_write, daemon=True)
        self._latest_thread.start()

    def wait_for_writes(self, timeout: float | None = None) -> None:
        """Wait until all writes have ended, or for `timeout` seconds."""
        if self._latest_thread:
            self._latest_thread.join(timeout)

    def flush_writes(self) -> None:
        """Wait until all writes have ended, and raise the error of a failed one."""
        self.wait_for_writes()
        if self._error:
            raise self._error
