"""`output=` and `g2t export` replace a model completely, or leave the previous one as it was."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from g2t_platform.selection.runs import select_best_trial


def read_files(directory):
    """Return the content of each entry of `directory` by name, or False for a subdirectory."""
    return {path.name: path.is_file() and path.read_bytes() for path in Path(directory).iterdir()}


@pytest.fixture(params=["output", "export"])
def replace_model(request, g2t, tiny):
    """A function that replaces the model in the directory `model` with another stored model."""
    keys = [*tiny, "system=finetune", "train.max_steps=1", "eval.limit=0"]
    assert not g2t("train", *keys, "output=model").error
    Path("model/notes.txt").write_text("user content")
    assert not g2t("train", *keys, "seed=2").error
    if request.param == "output":
        return lambda: g2t("train", *keys, "seed=2", "output=model")
    return lambda: g2t("export", "train", "model")


def test_failure_leaves_the_previous_model(replace_model, storage, monkeypatch):
    previous_files = read_files("model")
    stored_directory = Path(storage.get_uri(select_best_trial(storage, "train", None).model_prefix))
    for name in ("model.safetensors", "tokenizer.json"):
        content = (stored_directory / name).read_bytes()
        (stored_directory / name).write_bytes(content[:-20])
        assert f"{stored_directory / name} is incomplete or damaged" in replace_model().error
        assert read_files("model") == previous_files
        (stored_directory / name).write_bytes(content)

    def copy_until_disk_is_full(source, target):
        if "model/" in target.name and ".g2t-staging" in target.name:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        target.write(source.read())

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfileobj", copy_until_disk_is_full)
        assert "No space left" in replace_model().error
    assert read_files("model") == previous_files

    assert not replace_model().error
    files = read_files("model")
    assert files.keys() == previous_files.keys()
    assert files["model.safetensors"] == (stored_directory / "model.safetensors").read_bytes()
    assert files["notes.txt"] == b"user content"
