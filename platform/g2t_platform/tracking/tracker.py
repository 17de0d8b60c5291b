"""Writes to MLflow from a thread, so that a slow or unreachable server never blocks training."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from typing import TYPE_CHECKING

from g2t_platform.results.model_record import STATUS_INTERVAL_SECONDS
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import SweepRecord
from g2t_platform.storage import Storage, StorageError
from g2t_platform.tracking.monitor import TrainingMonitor
from g2t_platform.tracking.runs import build_runs
from g2t_platform.tracking.store import get_lock, open_experiment, redact_credentials
from g2t_platform.tracking.sync_markers import LEASE_SECONDS, SyncMarkers
from g2t_platform.utils.progress import print_status

if TYPE_CHECKING:
    from g2t_platform.tracking.writer import RunWriter

# How long `close` waits without a successful write. It includes the creation of the database.
IDLE_TIMEOUT_SECONDS = 45
INTERRUPTED_TIMEOUT_SECONDS = 5
# The interval between lease renewals, and between retries while the server is down.
HEARTBEAT_SECONDS = LEASE_SECONDS / 6
POLL_INTERVAL_SECONDS = STATUS_INTERVAL_SECONDS
# A pass over a sweep's runs can fail if a driver on another machine writes the same runs.
_MAX_WRITE_PASSES = 4


class _TrackerInterrupted(BaseException):
    """Unwinds the background thread. It bypasses the `except Exception` clauses that retry."""


class Tracker:
    """Synchronizes sweeps to MLflow in a background thread, from construction until `close`.

    Args:
        is_running: Whether this process runs the trials of `sweeps`. If so, it holds their leases
            and writes their runs immediately; otherwise it writes them on `close`.
        deleted_sweep_names: The sweeps whose runs are deleted on `close`.
    """

    def __init__(
        self,
        storage: Storage,
        sweeps: Sequence[Sweep],
        is_running: bool,
        deleted_sweep_names: Sequence[str] = (),
    ) -> None:
        self._storage = storage
        self._markers = SyncMarkers(storage)
        self._sweeps = {sweep.record.name: sweep for sweep in sweeps}
        self._leased_sweep_names = list(self._sweeps) if is_running else []
        self._queued_updates: dict[str, Sweep] = {}
        self._deleted_sweep_names = deleted_sweep_names
        # Only the thread uses the next four attributes.
        self._monitor = TrainingMonitor(storage)
        self._snapshots: dict[str, Sweep] = {}
        self._synced_writers: dict[str, RunWriter] = {}
        self._next_renewal_time = time.monotonic() + HEARTBEAT_SECONDS
        self._wake_event = threading.Event()
        self._is_closed = False
        self._is_interrupted = False
        self._last_progress_time = time.monotonic()
        self._error_message: str | None = None
        for name, sweep in self._sweeps.items():
            if is_running:
                self._markers.renew_lease(name)
                self.queue_update(sweep)
            else:
                self._markers.add_marker(name)
        for name in deleted_sweep_names:
            self._markers.add_marker(name)
        self._thread = threading.Thread(target=self._run_sync_loop, daemon=True)
        self._thread.start()

    def queue_update(self, sweep: Sweep) -> None:
        """Queue a snapshot of `sweep` for the background thread, without blocking."""
        snapshot = Sweep(deepcopy(sweep.record), dict(sweep.results), dict(sweep.models))
        self._queued_updates[sweep.record.name] = snapshot
        self._wake_event.set()

    @contextmanager
    def close_on_error(self) -> Iterator[None]:
        """If the block raises, mark the running MLflow runs as KILLED before any outer cleanup."""
        try:
            yield
        except BaseException:
            self._is_interrupted = True
            self._wake_event.set()
            self.close()
            raise

    def close(self) -> None:
        """Release the leases, wait for the final write, and warn if MLflow is not up to date."""
        if self._is_closed:
            return
        with suppress(StorageError):
            for name in self._leased_sweep_names:
                self._markers.add_marker(name)
        self._last_progress_time = time.monotonic()
        self._is_closed = True
        self._wake_event.set()
        timeout = INTERRUPTED_TIMEOUT_SECONDS if self._is_interrupted else IDLE_TIMEOUT_SECONDS
        while self._thread.is_alive() and time.monotonic() - self._last_progress_time < timeout:
            self._thread.join(0.05)
        cause = f"no response in {timeout} s" if self._thread.is_alive() else self._error_message
        if cause and not self._is_interrupted:
            remedy = (
                "The next `g2t report` or `g2t sweep` deletes the sweep's runs."
                if self._deleted_sweep_names
                else "The results are in storage, and the next `g2t report` or `g2t sweep` adds "
                "their runs."
            )
            print_status(f"warning: MLflow is not up to date ({cause}).\n{remedy}")
        self._is_interrupted = True  # Stops a thread that timed out from retrying.

    def _run_sync_loop(self) -> None:
        """Write queued updates until `close`, then finalize all sweeps. Runs in the thread."""
        try:
            timeout = HEARTBEAT_SECONDS
            while self._wait_for_update(timeout):
                timeout = HEARTBEAT_SECONDS
                with suppress(Exception):  # The next iteration retries.
                    self._sync_active_sweeps()
                    timeout = POLL_INTERVAL_SECONDS
            for name in self._deleted_sweep_names:
                self._delete_sweep(name)
            for sweep in self._sweeps.values():
                self._finalize_sweep(sweep)
            self._sync_stale_sweeps()
        except Exception as error:
            self._error_message = redact_credentials(f"{type(error).__name__}: {error}")
        except _TrackerInterrupted:
            with suppress(Exception), get_lock():
                for name in self._leased_sweep_names:
                    self._open_writer(name).kill_running_runs()
                    self._last_progress_time = time.monotonic()

    def _wait_for_update(self, timeout: float) -> bool:
        """Block until an update or `timeout`. Return False if the tracker is closed."""
        self._wake_event.wait(timeout)
        self._wake_event.clear()
        self._raise_if_interrupted()
        return not self._is_closed

    def _sync_active_sweeps(self) -> None:
        """Renew the leases, and write the queued updates and the progress of running trials."""
        if time.monotonic() >= self._next_renewal_time:
            for name in self._leased_sweep_names:
                self._markers.renew_lease(name)
            self._next_renewal_time = time.monotonic() + HEARTBEAT_SECONDS
        for name, snapshot in self._snapshots.items():
            # An Optuna search adds a candidate before its trial starts.
            if _count_candidates(self._sweeps[name]) != _count_candidates(snapshot):
                self.queue_update(self._sweeps[name])
        for name in list(self._queued_updates):
            self._snapshots[name] = self._queued_updates.pop(name)
            self._synced_writers.pop(name, None)
        self._monitor.poll_statuses(self._snapshots.values())
        for name, sweep in self._snapshots.items():
            # A writer that fails is not put back, so the next iteration writes the sweep again.
            if writer := self._synced_writers.pop(name, None):
                if self._monitor.has_active_trials(sweep):
                    with get_lock():
                        self._write_runs(writer, sweep, is_running=True)
            else:
                writer = self._write_sweep(sweep, is_running=True)
            self._synced_writers[name] = writer

    def _sync_stale_sweeps(self) -> None:
        """Write the sweeps of earlier commands that were killed or could not reach MLflow."""
        for name in self._markers.list_sweeps():
            if name in self._sweeps or self._markers.is_running_elsewhere(name):
                continue
            if record := SweepRecord.load(self._storage, name):
                self._finalize_sweep(Sweep.load(self._storage, record))
            else:
                self._delete_sweep(name)

    def _delete_sweep(self, name: str) -> None:
        """Delete all runs of the sweep `name`, and then its marker."""
        with get_lock():
            writer = self._open_writer(name)
            writer.delete_runs(writer.get_run_keys(), self._record_progress)
        self._markers.remove_marker(name)

    def _finalize_sweep(self, sweep: Sweep) -> None:
        """Write `sweep`, and remove its marker unless another driver is still running it."""
        self._raise_if_interrupted()
        name = sweep.record.name
        is_running = sweep.has_pending_work() and self._markers.is_running_elsewhere(name)
        self._write_sweep(sweep, is_running)
        if not is_running:
            self._markers.remove_marker(name)

    def _write_sweep(self, sweep: Sweep, is_running: bool) -> "RunWriter":
        """Write all runs of `sweep` until a pass succeeds and creates none. Return its writer."""
        for remaining_pass_count in reversed(range(_MAX_WRITE_PASSES)):
            self._raise_if_interrupted()
            try:
                with get_lock():
                    writer = self._open_writer(sweep.record.name)
                    expected_keys = self._write_runs(writer, sweep, is_running)
                    if not self._is_left_to_other_driver(sweep, is_running):
                        self._delete_unexpected_runs(writer, sweep.record.name, expected_keys)
                # Only the next pass's search shows whether a new run has a duplicate.
                if not writer.has_created_run:
                    break
            except Exception:
                if not remaining_pass_count:
                    raise
        return writer

    def _write_runs(self, writer: "RunWriter", sweep: Sweep, is_running: bool) -> set[str]:
        """Create or update the expected runs of `sweep`, and return their keys."""
        is_left = self._is_left_to_other_driver(sweep, is_running)
        started_trials = () if is_left else writer.get_unfinished_trials()
        progress = self._monitor.get_progress(sweep, started_trials, is_running and not is_left)
        keys = set()
        for run in build_runs(sweep, self._storage, is_running, progress):
            writer.write_run(run, self._record_progress)
            self._record_progress()
            keys.add(run.key)
        return keys

    def _is_left_to_other_driver(self, sweep: Sweep, is_running: bool) -> bool:
        """Return whether only another driver knows which pending trials of `sweep` are running."""
        return is_running and sweep is not self._snapshots.get(sweep.record.name)

    def _delete_unexpected_runs(
        self, writer: "RunWriter", sweep_name: str, expected_keys: set[str]
    ) -> None:
        """Delete the runs that neither `expected_keys` nor the sweep in storage includes."""
        keys = writer.get_run_keys() - expected_keys
        # Another process may have added results and their runs since this one loaded the sweep.
        if keys and (record := SweepRecord.load(self._storage, sweep_name)):
            sweep = Sweep.load(self._storage, record)
            keys -= {run.key for run in build_runs(sweep, self._storage, is_running=True)}
            writer.delete_runs(keys, self._record_progress)

    def _open_writer(self, sweep_name: str) -> "RunWriter":
        """Return a writer for the runs of a sweep. The caller must hold `get_lock()`."""
        client, experiment_id = open_experiment()
        # This imports MLflow, which must happen after `open_experiment` has configured it.
        from g2t_platform.tracking.writer import RunWriter

        return RunWriter(client, experiment_id, sweep_name, self._storage)

    def _record_progress(self) -> None:
        """Restart the idle timeout, and stop writing if the tracker has been interrupted."""
        self._last_progress_time = time.monotonic()
        self._raise_if_interrupted()

    def _raise_if_interrupted(self) -> None:
        """Raise `_TrackerInterrupted` if the command failed or `close` has returned."""
        if self._is_interrupted:
            raise _TrackerInterrupted


def _count_candidates(sweep: Sweep) -> int:
    """Return the number of candidates in all rows of `sweep`."""
    return sum(len(row.candidates) for row in sweep.record.rows)


@contextmanager
def track_sweeps(storage: Storage, *sweeps: Sweep, is_running: bool = False) -> Iterator[Tracker]:
    """Yield a `Tracker`, and on exit write the final state of `sweeps` to MLflow or warn.

    Args:
        is_running: Whether the block runs the trials of `sweeps`.
    """
    tracker = Tracker(storage, sweeps, is_running)
    with tracker.close_on_error():
        yield tracker
    tracker.close()


def delete_sweep_runs(storage: Storage, sweep_name: str) -> None:
    """Move the runs of the deleted sweep `sweep_name` to MLflow's deleted runs.

    If MLflow is down, this prints a warning, and the next command that reaches it deletes them.
    """
    Tracker(storage, [], is_running=False, deleted_sweep_names=[sweep_name]).close()
