"""Reads and writes a model's files in storage. A model is trained if `model.json` exists."""

import hashlib
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from g2t_core.results import DecodingResult
from g2t_platform.results.model_record import ModelRecord, TrainingStatus
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.results.weights import is_model_complete
from g2t_platform.storage import Storage
from g2t_platform.storage.records import encode_record, read_record

MAX_CHECKPOINTS = 2
"""The older checkpoint is the fallback if the newest one is damaged."""
_TEMPORARY_DIRECTORY = re.compile("checkpoints|progress|[0-9a-f]{8}")
"""The last alternative matches an attempt's directory. Any other name belongs to the user."""


@dataclass
class Evaluation:
    """One evaluation on dev during training."""

    step: int
    curve_name: str
    """The name of the score, such as `dev_bleu`."""
    value: float
    sign: int
    """The factor that makes a higher value better."""


@dataclass
class _EvaluationsRecord:
    """The content of `progress/evaluations.json`."""

    evaluations: list[Evaluation]


class ModelStore:
    """The record, weights, checkpoints and progress files of one model, under `models/NAME/`."""

    def __init__(self, storage: Storage, name: str) -> None:
        self.storage = storage
        self.name = name
        self.prefix = f"models/{name}"
        self._record_key = f"{self.prefix}/model.json"
        self._checkpoint_prefix = f"{self.prefix}/checkpoints"
        self._evaluations_key = f"{self.prefix}/progress/evaluations.json"
        self._status_key = f"{self.prefix}/progress/status.json"

    def load_record(self) -> ModelRecord | None:
        """Return the model's record, or None if training has not finished.

        Format version 1 stored a model inside its trial, so the trial's name is the model's.
        """
        if record := read_record(self.storage, self._record_key, ModelRecord):
            return record
        trial = TrialStore(self.storage, self.name).load_record()
        return ModelRecord.from_version_1_trial(trial) if trial else None

    def save_model(self, record: ModelRecord, model_directory: Path) -> None:
        """Store the weights and then `record`, unless another attempt has finished first."""
        self.storage.upload_directory(model_directory, record.weights_prefix)
        self.storage.create(self._record_key, encode_record(asdict(record)))
        self.delete_temporary_files()

    def delete_record(self) -> None:
        """Mark the model as untrained, so that it can be trained again."""
        self.storage.delete(self._record_key)

    def delete_temporary_files(self) -> None:
        """Delete a trained model's checkpoints, progress files and other attempts."""
        # The stored record names the attempt to keep. The result of `create` cannot: a retried
        # request can succeed and still report that the key exists.
        record = read_record(self.storage, self._record_key, ModelRecord)
        if not record:
            return
        names = {key.split("/")[2] for key in self.storage.list_keys(self.prefix)}
        for name in filter(_TEMPORARY_DIRECTORY.fullmatch, names - {Path(record.directory).name}):
            self.storage.delete_directory(f"{self.prefix}/{name}")

    def save_checkpoint(self, path: Path) -> None:
        """Upload the checkpoint at `path`, and keep only the newest `MAX_CHECKPOINTS`.

        The file name holds a sequence number and a checksum.
        """
        older_keys = self.storage.list_keys(self._checkpoint_prefix)
        number = int(Path(older_keys[-1]).name.split("-")[0]) + 1 if older_keys else 1
        file_name = f"{number:08}-{_compute_checksum(path)}.safetensors"
        self.storage.upload(path, f"{self._checkpoint_prefix}/{file_name}")
        for key in older_keys[: max(0, len(older_keys) + 1 - MAX_CHECKPOINTS)]:
            self.storage.delete(key)

    def fetch_checkpoint(self, target_path: Path) -> str | None:
        """Download the newest intact checkpoint and return its key, or None if there is none.

        A checkpoint that fails its checksum is deleted.
        """
        for key in reversed(self.storage.list_keys(self._checkpoint_prefix)):
            is_downloaded = self.storage.download(key, target_path)
            if is_downloaded and Path(key).stem.endswith(_compute_checksum(target_path)):
                return key
            self.storage.delete(key)
        return None

    def load_evaluations(self) -> list[Evaluation]:
        """Return the evaluations on dev so far, in order."""
        if record := self.load_record():
            score = record.result.selection
            return [
                Evaluation(
                    int(point["step"]), score.curve_name, point[score.curve_name], score.sign
                )
                for point in record.result.curves
                if score and score.curve_name in point
            ]
        stored = read_record(self.storage, self._evaluations_key, _EvaluationsRecord)
        return stored.evaluations if stored else []

    def save_evaluations(self, evaluations: list[Evaluation]) -> None:
        """Store the evaluations of a model that is being trained."""
        record = _EvaluationsRecord(evaluations)
        self.storage.write(self._evaluations_key, encode_record(asdict(record)))

    def load_status(self) -> TrainingStatus | None:
        """Return the last status that a worker wrote, or None before and after training."""
        return read_record(self.storage, self._status_key, TrainingStatus)

    def save_status(self, status: TrainingStatus) -> None:
        """Replace the status of a model that is being trained."""
        self.storage.write(self._status_key, encode_record(asdict(status)))


def has_weights(storage: Storage, model: ModelRecord) -> bool:
    """Return whether the weights of `model` are in storage. Its record outlives their deletion."""
    return is_model_complete(storage, model.weights_prefix)


def load_decoding(storage: Storage, model: ModelRecord, name: str) -> DecodingResult | None:
    """Return the predictions of `model` that are stored as `name`, or None if there are none."""
    return read_record(storage, model.get_decoding_key(name), DecodingResult)


def save_decoding(storage: Storage, model: ModelRecord, name: str, result: DecodingResult) -> None:
    """Store predictions of `model` as `name`."""
    storage.write(model.get_decoding_key(name), encode_record(asdict(result)))


def _compute_checksum(path: Path) -> str:
    """Return the first 16 hexadecimal digits of the SHA-256 hash of the file at `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
