"""The records of training: a finished model's `model.json`, and a running one's status."""

import time
from dataclasses import dataclass, field, replace
from typing import Any

from g2t_core.results import CurvePoint, StageInputs, TrainingResult
from g2t_platform.results.trial_record import Provenance, TrialRecord

STATUS_INTERVAL_SECONDS = 5
"""How often a worker rewrites its `TrainingStatus`."""
STATUS_TIMEOUT_SECONDS = 60
"""A status of this age belongs to a worker that has been stopped or killed."""


@dataclass
class ModelRecord:
    """The config, provenance and curves of a trained model. The field names are its keys."""

    name: str
    config: dict[str, Any]
    """The `TrialConfig` of the trial that trained it. Only the keys in `inputs` had an effect."""
    provenance: Provenance
    finished: float
    """Seconds since the epoch."""
    result: TrainingResult
    inputs: StageInputs | None
    """None for a model of format version 1."""
    directory: str
    """The storage prefix of the weights and of their predictions. Each attempt has its own."""

    @property
    def weights_prefix(self) -> str:
        """The storage prefix of the files that `g2t_core.load` opens."""
        return f"{self.directory}/model"

    def get_decoding_key(self, decoding_name: str) -> str:
        """Return the storage key of a `DecodingResult` of this model."""
        return f"{self.directory}/predictions/{decoding_name}.json"

    @classmethod
    def from_version_1_trial(cls, trial: TrialRecord) -> "ModelRecord":
        """Return the record of the model that format version 1 stored inside `trial`."""
        return cls(
            name=trial.name,
            config=trial.config,
            provenance=trial.provenance,
            finished=trial.finished,
            result=replace(trial.result, selection=trial.selection),
            inputs=None,
            directory=trial.model_prefix.removesuffix("/model"),
        )


@dataclass
class TrainingStatus:
    """The content of `progress/status.json`, which a worker rewrites while it trains."""

    started: float
    """The start of this attempt, in seconds since the epoch."""
    updated: float
    step: int = 0
    total_steps: int | None = None
    """None until the first step."""
    curves: list[CurvePoint] = field(default_factory=list)
    """Evenly spaced points of the curves so far, and every point that has a dev score."""
    has_ended: bool = False
    """Whether the worker has left the training loop, for any reason."""

    @property
    def is_running(self) -> bool:
        return not self.has_ended and time.time() - self.updated < STATUS_TIMEOUT_SECONDS
