"""Locates a backbone's files by hub name or directory, and identifies their revision."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from g2t_core import hub
from g2t_core.errors import UserError, validate_setting
from g2t_core.model_files import (
    CONFIGURATION_PATTERNS,
    WEIGHT_PATTERNS,
    check_model_files,
    report_damage,
)
from g2t_core.models.backbone import BACKBONES


@dataclass(frozen=True)
class BackboneFiles:
    """The local directory of a transformers model, and its revision."""

    directory: Path
    revision: str
    """The hub's commit, or a hash of the directory's files."""

    @property
    def config(self) -> dict[str, Any]:
        return dict(json.loads((self.directory / "config.json").read_text("utf-8")))

    @property
    def decoder_start(self) -> int:
        return int(self.config.get("decoder_start_token_id") or 0)  # T5 starts from its padding.

    def load_tokenizer(self) -> Any:
        """Load the transformers tokenizer. Raise `UserError` if its files are damaged."""
        with report_damage(self.directory):
            return _import_transformers().AutoTokenizer.from_pretrained(self.directory)

    def load_model(self) -> Any:
        """Load the transformers model in fp32. Raise `UserError` for damaged or missing weights."""
        model_class = _import_transformers().AutoModelForSeq2SeqLM
        with report_damage(self.directory):
            model, loading_info = model_class.from_pretrained(
                self.directory, dtype="float32", output_loading_info=True
            )
        # transformers would initialise missing weights randomly.
        if missing_keys := sorted(loading_info["missing_keys"]):
            raise UserError(
                f"{self.directory} lacks {len(missing_keys)} weight(s), first {missing_keys[0]}"
            )
        return model


@cache
def find_backbone(name: str, revision: str | None = None) -> BackboneFiles:
    """Return the verified files of a directory or hub model, downloading those not yet cached.

    Raises:
        UserError: The model is unavailable, damaged, not T5 or BART, or not at `revision`.
    """
    directory = Path(name).expanduser()
    if directory.is_dir():
        _check_architecture(name, directory)
        check_model_files(directory)
        pretrained = BackboneFiles(directory, _hash_files(directory))
    else:
        # Check the architecture before downloading gigabytes of weights.
        directory = hub.download_configuration(name, revision)
        _check_architecture(name, directory)
        pretrained = BackboneFiles(hub.download_model(name, directory.name), directory.name)
    if revision is not None and revision != pretrained.revision:
        raise UserError(
            f"backbone {name} has changed, or differs on this machine: expected revision "
            f"{revision[:12]}, found {pretrained.revision[:12]}"
        )
    return pretrained


def _check_architecture(name: str, directory: Path) -> None:
    """Raise `UserError` unless `config.json` in `directory` describes a T5 or BART model."""
    if not (directory / "config.json").exists():
        raise UserError(f"backbone {name} has no config.json, so it is not a transformers model")
    with report_damage(directory / "config.json"):
        model_type = BackboneFiles(directory, "").config.get("model_type")
    validate_setting(model_type in BACKBONES, f"backbone {name}", model_type, "a T5 or BART model")


def _hash_files(directory: Path) -> str:
    """Return a SHA-256 digest of the names and contents of the model files in `directory`."""
    digest = hashlib.sha256()
    patterns = (*CONFIGURATION_PATTERNS, *WEIGHT_PATTERNS)
    for file in sorted({file for pattern in patterns for file in directory.glob(pattern)}):
        with file.open("rb") as stream:
            digest.update(file.name.encode() + hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _import_transformers() -> Any:
    """Import transformers and disable its progress bars."""
    import transformers  # Deferred: the import takes seconds, and planning does not need it.

    transformers.logging.disable_progress_bar()
    return transformers
