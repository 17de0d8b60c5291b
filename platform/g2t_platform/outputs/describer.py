"""Turns chunks of inputs into output records, with one model and one set of options."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import g2t_core
from g2t_core.data.words import VOCABULARY_FILE
from g2t_core.decoding.describing import WINDOW_SIZE, load_entailment_checker
from g2t_core.decoding.output_records import OutputRecord, add_rule_findings, build_output_record
from g2t_core.errors import UserError
from g2t_core.graph import Example
from g2t_core.model_files import CONFIGURATION_PATTERNS, WEIGHT_PATTERNS
from g2t_core.models.loading import MANIFEST_FILE, PARTS_FILE
from g2t_core.plugins.requirements import describe_requirements
from g2t_core.serialization import to_dict
from g2t_core.source_hash import compute_source_hash
from g2t_platform.outputs.output_file import hash_file

CPU_CHUNK_SIZE = 256
"""The number of inputs between two checkpoints on a CPU. A GPU needs `WINDOW_SIZE` to be busy."""

_MODEL_FILE_PATTERNS = (
    *(MANIFEST_FILE, PARTS_FILE, VOCABULARY_FILE),
    *CONFIGURATION_PATTERNS,
    *WEIGHT_PATTERNS,
)


@dataclass(frozen=True)
class GenerationOptions:
    """The options of `g2t generate` that select a model and change its output records."""

    model_directory: Path
    device: str | None
    faithful: bool | None
    """None: the model's default."""
    entailment: bool
    decode_settings: dict[str, Any]
    """Values for fields of `DecodeConfig`."""
    truncate: bool
    check: bool
    """Whether to check the texts of plain beam search too."""

    def __post_init__(self) -> None:
        if self.truncate and self.faithful:
            raise UserError("--truncate drops facts, so it cannot be combined with --faithful")


class Describer:
    """A loaded model that describes inputs as `options` specify."""

    def __init__(self, options: GenerationOptions) -> None:
        self._options = options
        self._generator = g2t_core.load(options.model_directory, options.device)
        self._generator.config = replace(self._generator.config, **options.decode_settings)
        self._device = self._generator.model.device
        self._checker = load_entailment_checker(str(self._device)) if options.entailment else None

    @property
    def chunk_size(self) -> int:
        """The number of inputs between two checkpoints."""
        return CPU_CHUNK_SIZE if self._device.type == "cpu" else WINDOW_SIZE

    def describe_chunk(self, examples: Sequence[Example], first_number: int) -> list[OutputRecord]:
        """Return a record for each of `examples`. Warnings number them from `first_number`."""
        descriptions = self._generator.iter_descriptions(
            [example.graph for example in examples],
            faithful=self._options.faithful,
            truncate=self._options.truncate,
            checker=self._checker,
            first_number=first_number,
        )
        records = []
        for example, description in zip(examples, descriptions, strict=True):
            if self._options.check:
                description = add_rule_findings(example.graph, description)
            records.append(build_output_record(example.id, description))
        return records

    def compute_fingerprint(self) -> dict[str, Any]:
        """Return all that the records depend on except the inputs, by its name in messages."""
        options = self._options
        plugins = describe_requirements(self._generator.manifest.config.list_system_plugins())
        return {
            "the model": _hash_model_files(options.model_directory),
            "the version of g2t": compute_source_hash(),
            "a plugin": plugins,
            "--device": self._device.type,
            "--raw or --faithful": options.faithful,
            "--entailment": options.entailment,
            "--truncate": options.truncate,
            "--check": options.check,
            **{f"decode.{key}": value for key, value in to_dict(self._generator.config).items()},
        }


def _hash_model_files(directory: Path) -> dict[str, str]:
    """Return the SHA-256 of each model file in `directory`, by name. Other files are ignored."""
    paths = {path for pattern in _MODEL_FILE_PATTERNS for path in directory.glob(pattern)}
    return {path.name: hash_file(path) for path in sorted(paths)}
