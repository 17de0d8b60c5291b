"""A snapshot of storage: its sweeps, the sizes of its files, and which trials use which models."""

from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from g2t_platform.results.model_record import TrainingStatus
from g2t_platform.results.model_store import ModelStore
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import SweepRow, load_sweep_records
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.storage import Storage
from g2t_platform.tracking.sync_markers import SyncMarkers

_READER_THREAD_COUNT = 8


class Inventory:
    """The stored sweeps and the sizes of their files. Only JSON records are read."""

    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        with ThreadPoolExecutor(_READER_THREAD_COUNT) as pool:
            sweeps = list(pool.map(partial(Sweep.load, storage), load_sweep_records(storage)))
        self.sweeps = {sweep.record.name: sweep for sweep in sweeps}
        """By name, with the latest first."""
        self._sizes: dict[str, dict[str, int]] = defaultdict(dict)
        for parent in ("trials", "models", "reports", "corpora"):
            for key, size in storage.list_sizes(parent).items():
                self._sizes[_get_top_directory(key)][key] = size
        markers = SyncMarkers(storage)
        self._leased_sweeps = set(filter(markers.is_running_elsewhere, markers.list_sweeps()))
        self._trials: dict[str, TrialRecord | None] = {
            name: trial for sweep in sweeps for name, trial in sweep.results.items()
        }
        self._model_names = {
            trial: model for sweep in sweeps for trial, model in sweep.record.model_names.items()
        }
        self._statuses: dict[str, TrainingStatus | None] = {}

    def has_file(self, key: str) -> bool:
        """Return whether there is a file at `key`."""
        return key in self._sizes.get(_get_top_directory(key), {})

    def list_keys(self, directory: str) -> list[str]:
        """Return the keys under `directory`, which has two or more components."""
        keys = self._sizes.get(_get_top_directory(directory), {})
        return [key for key in keys if key.startswith(f"{directory}/")]

    def list_names(self, parent: str) -> list[str]:
        """Return the names of the directories in `parent`, such as `trials`."""
        return [name.split("/")[1] for name in self._sizes if name.startswith(f"{parent}/")]

    def count_bytes(self, directories: Iterable[str]) -> int:
        """Return the size of the files under `directories`, counting each file once."""
        keys = {key for directory in directories for key in self.list_keys(directory)}
        return sum(self._sizes[_get_top_directory(key)][key] for key in keys)

    def count_all_bytes(self) -> int:
        """Return the size of all trials, models, reports and evaluation splits."""
        return self.count_bytes(self._sizes)

    def load_trial(self, name: str) -> TrialRecord | None:
        """Return the record of the trial `name`, or None if it has not finished."""
        if name not in self._trials:
            is_stored = self.has_file(f"trials/{name}/result.json")
            self._trials[name] = TrialStore(self.storage, name).load_record() if is_stored else None
        return self._trials[name]

    def get_model_name(self, trial: str) -> str:
        """Return the name of the model of `trial`. In format version 1 it is the trial's own."""
        if name := self._model_names.get(trial):
            return name
        record = self.load_trial(trial)
        return record.model_name if record else trial

    def list_directories(self, trials: Iterable[str]) -> set[str]:
        """Return the directories that hold `trials` and their models, in any format version."""
        directories = set()
        for trial in trials:
            model = self.get_model_name(trial)
            directories |= {f"trials/{trial}", f"models/{model}", f"trials/{model}"}
        return directories & self._sizes.keys()

    def load_status(self, trial: str) -> TrainingStatus | None:
        """Return the last status of the training of the model of `trial`, if it has one."""
        model = self.get_model_name(trial)
        if model not in self._statuses:
            has_progress = self.list_keys(f"models/{model}/progress")
            store = ModelStore(self.storage, model)
            self._statuses[model] = store.load_status() if has_progress else None
        return self._statuses[model]

    def is_training(self, trial: str) -> bool:
        """Return whether a worker is training the model of `trial`."""
        status = self.load_status(trial)
        return status is not None and status.is_running

    def is_running(self, sweep: Sweep) -> bool:
        """Return whether a driver runs `sweep`, or a worker trains one of its pending trials."""
        return sweep.record.name in self._leased_sweeps or any(
            map(self.is_training, sweep.list_trials_with_status("pending"))
        )

    def list_unlisted_trials(self) -> list[str]:
        """Return the stored trials and models that no sweep names."""
        trials = [name for sweep in self.sweeps.values() for name in list_trials(sweep.record.rows)]
        listed = self.list_directories(trials)
        names = [name for name in self.list_names("trials") if f"trials/{name}" not in listed]
        listed |= self.list_directories(names)
        return names + [
            name for name in self.list_names("models") if f"models/{name}" not in listed
        ]


def list_trials(rows: Iterable[SweepRow]) -> list[str]:
    """Return the names of the trials of every candidate and seed in `rows`, required or not."""
    return [name for row in rows for candidate in row.candidates for name in candidate.trials]


def _get_top_directory(key: str) -> str:
    """Return the first two components of `key`, such as `trials/NAME`."""
    return "/".join(key.split("/")[:2])
