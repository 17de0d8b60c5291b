"""The stored record of a sweep: its rows, their candidates, and the names of their trials."""

from dataclasses import asdict, dataclass, field
from typing import Any

from g2t_core.errors import UserError, make_unknown_name_error
from g2t_platform.storage import Storage
from g2t_platform.storage.records import encode_record, read_record

POST_TRAINING_PREFIXES = ("decode.", "eval.", "metrics.")
"""The sections of the keys that apply to a trained model."""


@dataclass
class Candidate:
    """One configuration: a row's settings, with one value for each key that is searched."""

    values: dict[str, Any]
    """The value of each searched key."""
    config: dict[str, Any]
    """Every setting except the seed, by dotted key."""
    trials: list[str]
    """The trial name for each of the sweep's seeds."""
    models: list[str] = field(default_factory=list)
    """The name of each trial's model. Empty in format version 1."""


@dataclass
class SweepRow:
    """A row of the results table. If it has several candidates, the best on dev is reported."""

    settings: dict[str, Any]
    """The settings that distinguish it from the other rows."""
    candidates: list[Candidate]
    candidate_target: int = 0
    """The number of candidates that an Optuna search is to reach. 0 for any other search."""
    search_space: dict[str, str] = field(default_factory=dict)
    """For an Optuna search, the range or the choices of each key, as on the command line."""

    @property
    def is_searched(self) -> bool:
        return max(len(self.candidates), self.candidate_target) > 1

    @property
    def missing_candidate_count(self) -> int:
        """The number of candidates that Optuna has yet to suggest."""
        return max(0, self.candidate_target - len(self.candidates))

    @property
    def is_ranked_on_final_scores(self) -> bool:
        """Whether a searched key applies after training, where selection scores miss it."""
        first = self.candidates[0]
        if self.search_space:
            return any(key.startswith(POST_TRAINING_PREFIXES) for key in first.values)
        models = [candidate.models[0] for candidate in self.candidates if candidate.models]
        return len(set(models)) < len(models)

    def get_candidate_settings(self, candidate: Candidate) -> dict[str, Any]:
        """Return the settings that distinguish `candidate` from all others in the sweep."""
        return self.settings | (candidate.values if self.is_searched else {})


@dataclass
class SweepRecord:
    """The content of `sweeps/NAME.json`. The field names are its keys."""

    name: str
    command: str
    """The command that created it: `sweep`, `train`, `evaluate` or `import`."""
    profile: str
    search: str
    seeds: list[int]
    rows: list[SweepRow]
    started: float
    """The start time of the latest run, in seconds since the epoch."""
    failed: dict[str, str] = field(default_factory=dict)
    """The error message of each failed trial, by trial name."""
    stopped: dict[str, dict[str, int | float]] = field(default_factory=dict)
    """The `step` and the score, such as `dev_bleu`, at which halving stopped each trial."""
    arguments: list[str] = field(default_factory=list)
    """The command line after `g2t` that last ran the sweep. Empty in format version 1."""
    other_code: dict[str, list[str]] = field(default_factory=dict)
    """For each trial that uses a result of other code: the modules that differ, by trial name."""
    halving_digest: str = ""
    """Equal for halving searches over the same models, which share their `stopped` decisions."""

    @property
    def model_names(self) -> dict[str, str]:
        """The name of each trial's model, by trial name."""
        return {
            trial: model
            for row in self.rows
            for candidate in row.candidates
            for trial, model in zip(candidate.trials, candidate.models, strict=False)
        }

    def stop_model(self, model_name: str, stop: dict[str, int | float]) -> None:
        """Record that halving stopped `model_name`, for each search trial of that model."""
        for row in self.rows:
            for candidate in row.candidates if row.is_searched else ():
                if candidate.models[:1] == [model_name]:
                    self.stopped[candidate.trials[0]] = stop

    @property
    def is_import(self) -> bool:
        """Whether `g2t runs import` created it, from another system's outputs."""
        return self.command == "import"

    @property
    def spec_name(self) -> str:
        """The name without its hash, such as dgp for dgp-3f2a9c01b7d4."""
        return self.name.rpartition("-")[0]

    @property
    def report_prefix(self) -> str:
        return f"reports/{self.name}"

    def save(self, storage: Storage) -> None:
        """Write the record to `storage`, replacing an earlier version."""
        storage.write(f"sweeps/{self.name}.json", encode_record(asdict(self)))

    @staticmethod
    def load(storage: Storage, name: str) -> "SweepRecord | None":
        """Return the stored record of the sweep `name`, or None if there is none."""
        return read_record(storage, f"sweeps/{name}.json", SweepRecord)


def load_sweep_records(storage: Storage) -> list[SweepRecord]:
    """Return the records of all stored sweeps, with the latest first."""
    keys = storage.list_keys("sweeps")
    names = (key.removeprefix("sweeps/").removesuffix(".json") for key in keys)
    records = filter(None, (SweepRecord.load(storage, name) for name in names))
    return sorted(records, key=lambda record: -record.started)


def find_sweep(storage: Storage, name: str | None) -> SweepRecord:
    """Return the sweep `name`, or the latest sweep of the spec `name`, or the latest of all.

    The last applies if `name` is None. Any other command is preferred to a later `g2t train`,
    and any trained sweep to a later import.

    Raises:
        UserError: Storage has no sweep, or none that matches `name`.
    """
    names = [
        key.removeprefix("sweeps/").removesuffix(".json") for key in storage.list_keys("sweeps")
    ]
    if not names:
        raise UserError(f"there is no sweep in {storage.root}; try `g2t sweep dgp`")
    spec_names = {sweep: sweep.rpartition("-")[0] for sweep in names}
    matches = [sweep for sweep in names if name in (None, sweep, spec_names[sweep])]
    records = [record for sweep in matches if (record := SweepRecord.load(storage, sweep))]
    if not records:
        known_names = [*dict.fromkeys(spec_names.values()), *names]
        raise make_unknown_name_error("sweep", str(name), known_names)
    return max(
        records,
        key=lambda record: (not record.is_import, record.command != "train", record.started),
    )
