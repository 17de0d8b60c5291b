"""Saves and loads a model directory.

`g2t.json` holds the settings and `parts.safetensors` the weights that a system adds. A trained
backbone is stored next to them in transformers' format; a frozen one is only referenced by name.
"""

import json
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file

from g2t_core.data.codec import Codec, InputConfig
from g2t_core.data.readers.config import DEFAULT_READ_CONFIG, ReadConfig
from g2t_core.data.subwords import SubwordCodec
from g2t_core.data.words import VOCABULARY_FILE, Vocabulary, WordCodec
from g2t_core.errors import UserError
from g2t_core.model_files import check_model_files, report_damage
from g2t_core.models import building
from g2t_core.models.model import Model
from g2t_core.models.pretrained import BackboneFiles, find_backbone
from g2t_core.models.seq2seq import Seq2Seq
from g2t_core.models.systems import SystemConfig
from g2t_core.plugins import requirements
from g2t_core.serialization import check_format_version, from_dict, to_dict

FORMAT_VERSION = 2
"""Version 2 adds the fields after `backbone_revision`. Version 1 has their defaults."""
MANIFEST_FILE = "g2t.json"
PARTS_FILE = "parts.safetensors"


@dataclass
class Manifest:
    """The contents of `g2t.json`. The field names are its keys."""

    config: SystemConfig
    decode: dict[str, Any]
    backbone_revision: str | None = None
    """The revision of the referenced frozen backbone. None: the directory is self-contained."""
    added_tokens: list[str] = field(default_factory=list)
    read_config: ReadConfig = DEFAULT_READ_CONFIG
    """How the training data was read, which is the default for the files to describe."""
    plugins: list[requirements.Requirement] = field(default_factory=list)
    """The plugins that trained the model, which the user must load in order to open it."""
    states_values: bool | None = None
    """Whether the training texts state their graphs' values, which makes generation faithful by
    default. None: it was not recorded."""
    min_graph_size: int = 1
    """The number of triples in the smallest training graphs, without outliers."""
    median_graph_size: int = 3
    """The median number of triples. The defaults of the three sizes are those of WebNLG."""
    max_graph_size: int = 5
    """The number of triples in the largest training graphs, without outliers."""
    format: int = FORMAT_VERSION

    @classmethod
    def from_directory(cls, directory: Path) -> "Manifest":
        """Read the manifest in `directory`.

        Raises:
            UserError: It is missing or invalid, or needs a plugin that is not loaded.
        """
        try:
            record = json.loads((directory / MANIFEST_FILE).read_text("utf-8"))
            check_format_version(directory, record["format"], FORMAT_VERSION)
            requirements.check_requirements(directory, record.get("plugins", ()))
            return from_dict(cls, record)
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            raise UserError(
                f"{directory} is not a g2t model: it has no readable {MANIFEST_FILE}"
            ) from None

    def find_backbone(self, directory: Path) -> BackboneFiles:
        """Return the backbone's files: those in the model `directory`, or the referenced ones."""
        if self.backbone_revision is None:
            check_model_files(directory)
            return BackboneFiles(directory, "")
        return find_backbone(self.config.backbone, self.backbone_revision)


def save_model(
    directory: Path, model: Model, codec: Codec, manifest: Manifest, include_backbone: bool = False
) -> None:
    """Write the manifest, the added weights and, if it was trained, the backbone to `directory`.

    Args:
        include_backbone: Also write a frozen backbone, for a machine that does not have it.
    """
    directory.mkdir(parents=True, exist_ok=True)
    system_settings = {
        field.name: getattr(manifest.config, field.name) for field in fields(SystemConfig)
    }
    manifest = replace(
        manifest,
        config=SystemConfig(**system_settings),
        added_tokens=list(codec.added_tokens),
        plugins=manifest.plugins
        or requirements.describe_requirements(manifest.config.list_system_plugins()),
        format=FORMAT_VERSION,
    )
    if not isinstance(model, Seq2Seq):
        codec.save(directory)
    elif include_backbone or any(weight.requires_grad for weight in model.backbone.parameters()):
        model.backbone.save_pretrained(directory)
        codec.save(directory)
        manifest.backbone_revision = None
    save_file(_copy_added_weights(model), directory / PARTS_FILE)
    save_manifest(directory, manifest)


def save_manifest(directory: Path, manifest: Manifest) -> None:
    """Write `manifest` to the model `directory`."""
    (directory / MANIFEST_FILE).write_text(json.dumps(to_dict(manifest), indent=2) + "\n", "utf-8")


def load_model(directory: Path) -> tuple[Model, Codec, Manifest]:
    """Load a model directory. Raise `UserError` if one of its files is missing or damaged."""
    manifest = Manifest.from_directory(directory)
    requirements.warn_about_changed_code(manifest.plugins)
    codec = _load_saved_codec(directory, manifest)
    model: Model
    with torch.random.fork_rng(devices=[]):  # Preserves the caller's random state.
        if isinstance(codec, SubwordCodec):
            model = building.build_seq2seq(
                manifest.config, manifest.find_backbone(directory), codec
            )
        else:
            model, _ = building.build_graphwriter(manifest.config, codec.vocabulary)
    with report_damage(directory / PARTS_FILE):
        weights = load_file(directory / PARTS_FILE)
    shapes = {name: weight.shape for name, weight in weights.items()}
    if shapes != {name: weight.shape for name, weight in _copy_added_weights(model).items()}:
        raise UserError(
            f"{directory / PARTS_FILE} does not hold the weights that {MANIFEST_FILE} describes"
        )
    model.load_state_dict(weights, strict=False)
    return model.eval(), codec, manifest


def load_codec(name: str) -> Codec:
    """Load the codec of the model directory `name`, or a default codec for the backbone `name`."""
    directory = Path(name).expanduser()
    if not (directory / MANIFEST_FILE).exists():
        return building.build_subword_codec(find_backbone(name), InputConfig())
    return _load_saved_codec(directory, Manifest.from_directory(directory))


def _load_saved_codec(directory: Path, manifest: Manifest) -> SubwordCodec | WordCodec:
    """Load the codec that `manifest` describes."""
    config = manifest.config.resolved_input
    if manifest.config.composition.has_backbone:
        return building.build_subword_codec(
            manifest.find_backbone(directory), config, manifest.added_tokens
        )
    with report_damage(directory / VOCABULARY_FILE):
        return WordCodec(Vocabulary.load(directory), config)


def _copy_added_weights(model: Model) -> dict[str, torch.Tensor]:
    """Return a copy of every parameter outside the backbone, by name."""
    parameters = model.named_parameters()
    return {
        name: weight.detach().clone()
        for name, weight in parameters
        if not name.startswith("backbone.")
    }
