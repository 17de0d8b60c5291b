import shutil
from dataclasses import replace

import pytest
from huggingface_hub import constants

from g2t_core.data.catalogue import DATASETS, SAMPLE_DIRECTORY, SplitSpec
from g2t_core.models.pretrained import find_backbone
from tests.platform.datasets.conftest import loopback_only_downloads  # noqa: F401
from tests.platform.sweeps.conftest import g2t, mlflow_runs, storage, tiny  # noqa: F401
from tests.support.tiny_backbones import save_tiny_t5

BACKBONES = [f"google-t5/t5-{size}" for size in ("small", "base", "large")] + ["facebook/bart-base"]


@pytest.fixture(scope="session")
def hub_cache(tmp_path_factory):
    """A Hugging Face cache with a tiny model under each backbone name that the profiles use."""
    cache = tmp_path_factory.mktemp("hub")
    model_directory = save_tiny_t5(cache / "tiny")
    for index, name in enumerate(BACKBONES):
        repository = cache / f"models--{name.replace('/', '--')}"
        revision = str(index) * 40
        shutil.copytree(model_directory, repository / "snapshots" / revision)
        (repository / "refs").mkdir()
        (repository / "refs/main").write_text(revision)
    return cache


@pytest.fixture(autouse=True)
def offline_environment(hub_cache, tmp_path, monkeypatch):
    """Restrict models to `hub_cache` and datasets to an empty directory."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(hub_cache))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("G2T_DATA", str(tmp_path / "data"))
    find_backbone.cache_clear()
    yield
    find_backbone.cache_clear()


@pytest.fixture
def publish_sample(tmp_path, monkeypatch):
    """A function that installs the sample data as the published splits of a catalogue dataset."""

    def install_dataset(name):
        shutil.copytree(SAMPLE_DIRECTORY, tmp_path / "data" / name)
        sizes = {"train": 300, "dev": 50, "test": 50}
        splits = {split: SplitSpec((f"{split}.jsonl",), size) for split, size in sizes.items()}
        monkeypatch.setitem(DATASETS, name, replace(DATASETS[name], splits=splits))
        return tmp_path / "data" / name

    return install_dataset
