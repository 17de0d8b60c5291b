import json
import shutil
from pathlib import Path

import pytest

from g2t_core.decoding.generator import Generator
from g2t_core.graph import Example, Graph
from g2t_core.models.building import build_model
from g2t_core.models.loading import Manifest
from g2t_core.models.systems import SystemConfig
from g2t_platform.outputs import describer
from tests.platform.sweeps.conftest import g2t  # noqa: F401
from tests.support.tiny_backbones import save_tiny_t5


@pytest.fixture(scope="session")
def untrained_model(tmp_path_factory):
    """A tiny model whose texts are noise, so that faithful generation needs its templates."""
    backbone = save_tiny_t5(tmp_path_factory.mktemp("backbone"), num_layers=1)
    config = SystemConfig("finetune", str(backbone))
    model, codec = build_model(config, [Example(Graph((("Ada", "job", "pilot"),)), ("Ada",))])
    decode = {"beams": 2, "min_tokens": 3, "max_tokens": 4}
    directory = tmp_path_factory.mktemp("model")
    Generator(model, codec, Manifest(config, decode, states_values=True)).save(directory)
    return directory


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch, untrained_model):
    """A working directory with `model` and five inputs in `in.jsonl`, which make three chunks."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(describer, "CPU_CHUNK_SIZE", 2)
    shutil.copytree(untrained_model, "model")
    records = (
        {"id": f"K{number}", "triples": [[f"Kettle {number}", "price", f"{number + 40}.99"]]}
        for number in range(5)
    )
    Path("in.jsonl").write_text("\n".join(map(json.dumps, records)))
