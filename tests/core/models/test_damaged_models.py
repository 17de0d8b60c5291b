"""Loading a model directory with a missing or truncated file raises an error that names it."""

import shutil
from pathlib import Path

import pytest
from safetensors.torch import load_file, save_file

import g2t_core
from g2t_core.errors import UserError

MODELS = Path(__file__).parents[2] / "fixtures" / "format_1" / "models"
REQUIRED_FILES = [
    *(("finetune", name) for name in ("g2t.json", "config.json", "tokenizer.json")),
    *(("bdcc", name) for name in ("tokenizer.json", "model.safetensors", "parts.safetensors")),
    ("graphwriter", "vocabulary.json"),
]


@pytest.mark.parametrize(("model", "name"), REQUIRED_FILES)
def test_load_error_names_missing_file(tmp_path, model, name):
    directory = shutil.copytree(MODELS / model, tmp_path / "model")
    (directory / name).unlink()
    with pytest.raises(UserError, match=name):
        g2t_core.load(directory)


@pytest.mark.parametrize("size", [0, -20])
@pytest.mark.parametrize(("model", "name"), [*REQUIRED_FILES, ("bdcc", "tokenizer_config.json")])
def test_load_error_names_truncated_file(tmp_path, model, name, size):
    directory = shutil.copytree(MODELS / model, tmp_path / "model")
    (directory / name).write_bytes((directory / name).read_bytes()[:size])
    with pytest.raises(UserError, match=name):
        g2t_core.load(directory)


def test_load_rejects_missing_backbone_weight(tmp_path):
    path = shutil.copytree(MODELS / "finetune", tmp_path / "model") / "model.safetensors"
    weights = {name: weight.clone() for name, weight in load_file(path).items()}
    del weights["decoder.block.1.layer.0.SelfAttention.q.weight"]
    save_file(weights, path, {"format": "pt"})
    with pytest.raises(UserError, match="lacks 1 weight"):
        g2t_core.load(path.parent)
