"""Compares a planned trial with stored work: why it is not reused, and what other code left."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from g2t_core.models.systems import SYSTEMS
from g2t_core.plugins.registry import resolve_code_key
from g2t_core.results import StageInputs
from g2t_core.serialization import flatten_dict
from g2t_platform.reports.experiments import format_setting_value
from g2t_platform.results.model_record import ModelRecord
from g2t_platform.results.model_store import ModelStore
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.storage import Storage
from g2t_platform.trials.trial import Trial

VERSION_1_CODE = "g2t 0.1.0"
"""Stands for all modules of a result in format version 1, which has no hash for each module."""
_MAX_NAMED_DIFFERENCES = 3
_HASHED_SETTINGS = ("train split", "dev split", "test split", "backbone", "parts")


@dataclass(frozen=True)
class Difference:
    """How the inputs of a stored result differ from the requested ones."""

    settings: dict[str, tuple[Any, Any]]
    """The stored and the requested value of each key that differs."""
    modules: list[str]

    @property
    def size(self) -> tuple[int, int]:
        return len(self.settings), len(self.modules)

    def __str__(self) -> str:
        """Return the first few differences.

        >>> print(Difference({"train.lr": (0.1, 0.2)}, ["g2t_core.training.loop"]))
        train.lr is 0.2, not 0.1; the code differs in g2t_core.training.loop
        """
        phrases = [
            f"the {key} differs"
            if key in _HASHED_SETTINGS
            else f"{key} is {_format_value(requested)}, not {_format_value(stored)}"
            for key, (stored, requested) in self.settings.items()
        ]
        parts = [_join_first(phrases, "; ")] if phrases else []
        if self.modules == [VERSION_1_CODE]:
            parts.append(f"the stored result is from {VERSION_1_CODE}")
        elif self.modules:
            parts.append(f"the code differs in {_join_first(self.modules, ', ')}")
        return "; ".join(parts)


class StoredWork:
    """The models and trials in storage. Each is read once, when it is first needed."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._models: dict[str, list[ModelRecord]] = {}
        self._trials: dict[str, list[TrialRecord]] = {}

    def compare_models(self, trial: Trial) -> list[tuple[ModelRecord, Difference]]:
        """Return the models with the system and seed of `trial`, the most similar first."""
        requested = trial.inputs["train"]
        comparisons = [
            (
                model,
                _compare_inputs(model.inputs or _infer_inputs(model, trial, "train"), requested),
            )
            for model in self._list_models(_get_name_prefix(trial.model_name))
        ]
        return sorted(comparisons, key=lambda pair: (pair[1].size, -pair[0].finished))

    def compare_trials(self, trial: Trial) -> list[tuple[TrialRecord, dict[str, Difference]]]:
        """Return the finished trials of the same model, the most similar first.

        Each has its difference from `trial` in the stages `decode` and `score`.
        """
        comparisons = [
            (
                record,
                {
                    stage: _compare_inputs(
                        record.inputs.get(stage) or _infer_inputs(record, trial, stage),
                        trial.inputs[stage],
                    )
                    for stage in ("decode", "score")
                },
            )
            for record in self._list_trials(_get_name_prefix(trial.model_name))
            if record.model_name == trial.model_name
        ]
        return sorted(
            comparisons,
            key=lambda pair: ([d.size for d in pair[1].values()], -pair[0].finished),
        )

    def explain_stage(self, trial: Trial, stage: str) -> str:
        """Return why `stage` of `trial` has to run, or "" if nothing similar is stored."""
        if stage != "train":
            comparisons = self.compare_trials(trial)
            differences = comparisons[0][1] if comparisons else {}
            reason = str(differences.get(stage, "")) or str(differences.get("decode", ""))
            return reason or "the model is stored without these scores"
        for model, difference in self.compare_models(trial)[:1]:
            if model.name == trial.model_name:
                return "the model's weights were deleted"
            hint = "" if difference.settings else " (accept_other_code=true reuses it)"
            return f"{difference}{hint}"
        return ""

    @cached_property
    def _names_by_directory(self) -> dict[str, list[str]]:
        """The names of the finished models and trials, under `models` and `trials`."""
        return {
            directory: [
                key.split("/")[1]
                for key in self._storage.list_keys(directory)
                if key.split("/")[2:] == [file_name]
            ]
            for directory, file_name in (("models", "model.json"), ("trials", "result.json"))
        }

    def _list_names(self, directory: str, prefix: str) -> list[str]:
        """Return the names in `directory` that consist of `prefix` and a digest."""
        names = self._names_by_directory[directory]
        return [name for name in names if _get_name_prefix(name) == prefix]

    def _list_trials(self, prefix: str) -> list[TrialRecord]:
        """Return the finished trials whose names start with `prefix`."""
        if prefix not in self._trials:
            stores = (
                TrialStore(self._storage, name) for name in self._list_names("trials", prefix)
            )
            self._trials[prefix] = [record for store in stores if (record := store.load_record())]
        return self._trials[prefix]

    def _list_models(self, prefix: str) -> list[ModelRecord]:
        """Return the trained models whose names start with `prefix`, in any format version."""
        if prefix not in self._models:
            stores = (
                ModelStore(self._storage, name) for name in self._list_names("models", prefix)
            )
            self._models[prefix] = [record for store in stores if (record := store.load_record())]
            self._models[prefix] += [
                ModelRecord.from_version_1_trial(record)
                for record in self._list_trials(prefix)
                if not record.model
            ]
        return self._models[prefix]


def list_changed_modules(stored_code: dict[str, str], requested_code: dict[str, str]) -> list[str]:
    """Return the modules whose hashes differ, or that only one side has."""
    if VERSION_1_CODE in stored_code:
        return [VERSION_1_CODE]
    return sorted(
        {resolve_code_key(key) for key, _ in stored_code.items() ^ requested_code.items()}
    )


def _compare_inputs(stored: StageInputs, requested: StageInputs) -> Difference:
    """Return the difference between two sets of inputs of the same stage."""
    requested_settings = {key: _normalize_value(value) for key, value in requested.settings.items()}
    settings = {
        key: (stored.settings.get(key), requested_settings.get(key))
        for key in requested_settings | stored.settings
        if _normalize_value(stored.settings.get(key)) != requested_settings.get(key)
    }
    modules = list_changed_modules(stored.code, requested.code)
    if settings:  # Other settings, such as a further metric, explain why other modules run.
        modules = [name for name in modules if name in stored.code.keys() & requested.code.keys()]
    return Difference(settings, modules)


def _infer_inputs(record: ModelRecord | TrialRecord, trial: Trial, stage: str) -> StageInputs:
    """Return the inputs of `stage` for a `record` in format version 1, which stores only a config.

    A key that did not exist then is taken to have the value that `trial` requests.
    """
    requested = trial.inputs[stage].settings
    stored = flatten_dict(record.config) | {"label": record.provenance.label}
    data = record.provenance.data
    if stored["backbone"] == trial.config.backbone or not trial.config.composition.has_backbone:
        del stored["backbone"]
    if stored.get("input.markers") is None:
        stored["input.markers"] = SYSTEMS[trial.config.system].markers
    if data.fingerprint != trial.training_fingerprint:
        stored["train split"] = data.fingerprint
    if data.fingerprint != trial.corpus.fingerprint:
        stored["test split"] = data.fingerprint
    if stored.get("eval.limit") == 0 and trial.config.eval.limit != 0:
        stored["select.limit"] = 0
    stored["select.metric"] = "bleu"
    stored["decode.faithful"] = False
    stored["metrics.protocol"] = data.protocol
    stored["metrics.names"] = sorted(set(stored.get("metrics.names", ())))
    settings = {key: stored.get(key, value) for key, value in requested.items()}
    return StageInputs(settings, {VERSION_1_CODE: record.provenance.source})


def _normalize_value(value: Any) -> Any:
    """Return `value` as it is after a round trip through JSON."""
    return list(value) if isinstance(value, tuple) else value


def _get_name_prefix(name: str) -> str:
    """Return the `SYSTEM-sSEED` part of a model's or a trial's name."""
    return name.rpartition("-")[0]


def _format_value(value: Any) -> str:
    """Return a setting's value in command-line syntax, with quotes if it is empty."""
    return format_setting_value(value) or "''"


def _join_first(phrases: list[str], separator: str) -> str:
    """Join the first `_MAX_NAMED_DIFFERENCES` of `phrases`, and count the others."""
    remaining_count = len(phrases) - _MAX_NAMED_DIFFERENCES
    suffix = f" and {remaining_count} more" if remaining_count > 0 else ""
    return separator.join(phrases[:_MAX_NAMED_DIFFERENCES]) + suffix
