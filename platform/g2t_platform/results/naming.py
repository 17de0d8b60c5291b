"""Names stored results by a hash of their inputs, so that one name never has two meanings."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

from g2t_core.results import StageInputs


def compute_model_name(training: StageInputs) -> str:
    """Return `SYSTEM-sSEED-DIGEST` for the model that the inputs `training` produce."""
    settings = training.settings
    return f"{settings['system']}-s{settings['seed']}-{compute_digest(asdict(training))}"


def compute_trial_name(model_name: str, decoding: StageInputs, scoring: StageInputs) -> str:
    """Return `SYSTEM-sSEED-DIGEST` for the scores of the model `model_name`."""
    digest = compute_digest([model_name, asdict(decoding), asdict(scoring)])
    return f"{model_name.rpartition('-')[0]}-{digest}"


def compute_decoding_name(decoding: StageInputs, split: str, rows: list[int]) -> str:
    """Return `SPLIT-DIGEST` for a model's predictions for the graphs at `rows` of `split`."""
    settings = {
        key: value
        for key, value in decoding.settings.items()
        if key.startswith("decode.") or key == f"{split} split"
    }
    return f"{split}-{compute_digest([settings, decoding.code, rows])}"


def compute_digest(content: Any) -> str:
    """Return a 12-digit hexadecimal hash of JSON-serialisable `content`, ignoring key order.

    >>> compute_digest({"a": 1, "b": 2}) == compute_digest({"b": 2, "a": 1})
    True
    """
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]
