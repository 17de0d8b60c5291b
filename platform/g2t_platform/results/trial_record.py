"""The content of a trial's `result.json`. The field names are its keys."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from g2t_core.results import SelectionScore, StageInputs, TrialResult


@dataclass
class DataProvenance:
    """The corpus that a trial used, and the protocol that it was scored under."""

    name: str
    fingerprint: str
    protocol: str
    graphs: dict[str, int]
    """The size of each split, whether or not all of it was evaluated."""


@dataclass
class Hardware:
    """The machine that ran a trial, and the numbers of workers and threads that it used."""

    platform: str
    device: str
    workers: int
    threads: int
    group_size: int = 1
    """The number of trials that trained as one batch, this one included."""


@dataclass
class Provenance:
    """The data, code and hardware of a trial, which a rerun needs in addition to the config."""

    data: DataProvenance
    label: str
    commit: str | None
    source: str
    """The hash of the source of `g2t_core`."""
    versions: dict[str, str]
    hardware: Hardware


@dataclass
class TrialRecord:
    """The config, provenance and result of a finished trial."""

    name: str
    config: dict[str, Any]
    """A `TrialConfig` as a dictionary: it has the keys of the g2t that wrote it."""
    provenance: Provenance
    finished: float
    """Seconds since the epoch."""
    graphs: dict[str, int]
    """The number of evaluated graphs in each split."""
    result: TrialResult
    attempt: str = field(default_factory=lambda: secrets.token_hex(4))
    """The directory of the predictions. Concurrent attempts each write their own."""
    started: float | None = None
    """When the run that stored this record began. This and the next fields are not in version 1."""
    model: str | None = None
    """The name of the trained model, which other trials may share."""
    model_directory: str | None = None
    """That model's `ModelRecord.directory`."""
    inputs: dict[str, StageInputs] = field(default_factory=dict)
    """The inputs of each stage, by stage."""

    @property
    def system(self) -> str:
        return str(self.config["system"])

    @property
    def backbone(self) -> str:
        return str(self.config["backbone"])

    @property
    def seed(self) -> int:
        return int(self.config["seed"])

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        return self.result.scores

    @property
    def is_imported(self) -> bool:
        """Whether the predictions came from `g2t runs import`, with no model and no training."""
        # Format version 1 has no `model` either, and allows `train.max_steps=0`.
        is_untrained = self.config.get("train", {}).get("max_steps") == 0
        return self.model is None and self.result.steps == 0 and not is_untrained

    @property
    def selection(self) -> SelectionScore | None:
        """The dev score that ranks this trial. If training measured none, its final dev BLEU."""
        dev_scores = self.scores.get("dev")
        if self.result.selection or not dev_scores:
            return self.result.selection
        protocol = self.provenance.data.protocol if "bleu" in dev_scores else "sacrebleu"
        bleu = dev_scores["bleu" if "bleu" in dev_scores else "sacrebleu"]
        return SelectionScore("bleu", bleu, protocol, self.graphs["dev"])

    @property
    def model_name(self) -> str:
        """The name of the model. Format version 1 stored it inside the trial."""
        return self.model or self.name

    @property
    def model_prefix(self) -> str:
        """The storage prefix of the model's files."""
        if self.model_directory:
            return f"{self.model_directory}/model"
        return self.get_artifact_key("model")

    def get_predictions_key(self, split: str) -> str:
        """Return the storage key of the predictions for `split`."""
        return self.get_artifact_key(f"{split}.txt")

    def get_artifact_key(self, file_name: str) -> str:
        """Return the storage key of a file that this attempt wrote."""
        return f"trials/{self.name}/{self.attempt}/{file_name}"
