"""Finds the trials that are training by polling the status files that their workers write."""

from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from g2t_core.errors import UserError
from g2t_platform.results.model_record import TrainingStatus
from g2t_platform.results.model_store import ModelStore
from g2t_platform.results.sweep import Sweep
from g2t_platform.storage import Storage, StorageError

PROBE_COUNT = 16
"""A poll reads this many waiting models from the front of the queue, and as many from the rest."""


@dataclass(frozen=True)
class TrialProgress:
    """What is known about a trial that has started but has no result."""

    status: TrainingStatus | None
    is_running: bool = False


class TrainingMonitor:
    """Caches the statuses of unfinished models.

    The number of reads in a poll depends on the number of running trials, not of pending ones.
    """

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._active_statuses: dict[str, TrainingStatus] = {}
        """The pending models that a poll has found training, by model name."""
        self._inactive_statuses: dict[str, TrainingStatus | None] = {}
        self._probe_queue: deque[str] = deque()

    def poll_statuses(self, sweeps: Iterable[Sweep]) -> None:
        """Read the statuses of the active models, and of some waiting models, of `sweeps`."""
        pending_models = dict.fromkeys(
            name for sweep in sweeps for name in _list_pending_models(sweep)
        )
        previous_statuses = self._active_statuses
        waiting_models = [name for name in pending_models if name not in previous_statuses]
        statuses = {}
        for name in filter(pending_models.__contains__, previous_statuses):
            # The file is deleted when the model is stored. Its trial then decodes and scores.
            statuses[name] = self._load_status(name) or replace(
                previous_statuses[name], has_ended=True
            )
        for name in self._select_probes(waiting_models):
            if (status := self._load_status(name)) and status.is_running:
                statuses[name] = status
                self._inactive_statuses.pop(name, None)
        self._active_statuses = statuses

    def has_active_trials(self, sweep: Sweep) -> bool:
        """Return whether a poll has found a pending trial of `sweep` training."""
        return not self._active_statuses.keys().isdisjoint(_list_pending_models(sweep))

    def get_progress(
        self, sweep: Sweep, started_trials: Collection[str], is_running: bool
    ) -> dict[str, TrialProgress]:
        """Return the progress of the running, interrupted, stopped and failed trials, by name.

        Args:
            started_trials: The trials that have an unfinished run in MLflow.
            is_running: Whether this process is running the trials of `sweep`.
        """
        progress = {}
        for trial, model in sweep.record.model_names.items():
            state = sweep.get_status(trial)
            if state == "pending" and is_running and (status := self._active_statuses.get(model)):
                # A status that is neither ended nor recent is that of a killed worker.
                progress[trial] = TrialProgress(status, status.has_ended or status.is_running)
            elif state in ("stopped", "failed") or (state == "pending" and trial in started_trials):
                if model not in self._inactive_statuses:
                    self._inactive_statuses[model] = self._load_status(model)
                status = self._inactive_statuses[model]
                if status or trial in sweep.models:
                    progress[trial] = TrialProgress(status)
        return progress

    def _select_probes(self, waiting_models: list[str]) -> list[str]:
        """Return the first waiting models, which start next, and some of the others in rotation."""
        other_models = waiting_models[PROBE_COUNT:]
        if not self._probe_queue:
            self._probe_queue.extend(other_models)
        rotation_count = min(PROBE_COUNT, len(self._probe_queue))
        rotated_models = {self._probe_queue.popleft() for _ in range(rotation_count)}
        return [*waiting_models[:PROBE_COUNT], *rotated_models.intersection(other_models)]

    def _load_status(self, model_name: str) -> TrainingStatus | None:
        """Return the model's status, or None if it has none or it is damaged."""
        try:
            return ModelStore(self._storage, model_name).load_status()
        except StorageError:
            raise
        except UserError:
            return None


def _list_pending_models(sweep: Sweep) -> list[str]:
    """Return the models of the pending trials of `sweep`, in the order in which they are run."""
    model_names = sweep.record.model_names
    pending_trials = sweep.list_trials_with_status("pending")
    return [model_names[trial] for trial in pending_trials if trial in model_names]
