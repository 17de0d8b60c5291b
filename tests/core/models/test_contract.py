"""The requirements on every entry of `SYSTEMS`. A new entry is tested automatically."""

import json
from functools import cache

import pytest
import torch
from safetensors import safe_open
from transformers import AutoModelForSeq2SeqLM

import g2t_core
from g2t_core.errors import UserError
from g2t_core.metrics import MetricsConfig
from g2t_core.models.systems import SYSTEMS
from g2t_core.testing.examples import GRAPHS, TEXTS
from g2t_core.testing.metric_checks import METRIC_CHECKS
from g2t_core.testing.system_checks import SYSTEM_CHECKS, overfit_system


@pytest.fixture(scope="module")
def get_overfitted_system(backbones, tmp_path_factory):
    """Return a function that overfits each system once."""

    @cache
    def train_once(system, backbone):
        return overfit_system(system, backbones[backbone], tmp_path_factory.mktemp("trained"))

    return train_once


@pytest.fixture
def get_trained_model(get_overfitted_system):
    """Return a function that gives the model directory of an overfitted system."""
    return lambda system, backbone="t5": get_overfitted_system(system, backbone).directory


@pytest.mark.parametrize("check", SYSTEM_CHECKS.values(), ids=lambda check: check.__name__)
@pytest.mark.parametrize("system", SYSTEMS)
def test_system_meets_contract(get_overfitted_system, system, check):
    check(get_overfitted_system(system, "t5"))


@pytest.mark.parametrize("check", METRIC_CHECKS.values(), ids=lambda check: check.__name__)
@pytest.mark.parametrize("metric", MetricsConfig().names)
def test_default_metric_meets_contract(metric, check):
    check(metric, MetricsConfig())


@pytest.mark.parametrize("backbone", ["t5", "bart"])
def test_finetuned_model_loads_in_transformers(get_trained_model, backbone):
    directory = get_trained_model("finetune", backbone)
    codec = g2t_core.load(directory).codec
    ids = torch.tensor([codec.encode(GRAPHS[0]).ids])
    output = AutoModelForSeq2SeqLM.from_pretrained(directory).generate(ids)
    assert codec.decode(GRAPHS[0], output[0].tolist()) == TEXTS[0]


def test_saved_adapter_model_omits_frozen_weights(get_trained_model):
    directory = get_trained_model("saca_dgp")
    assert sorted(file.name for file in directory.iterdir()) == ["g2t.json", "parts.safetensors"]
    with safe_open(directory / "parts.safetensors", "pt") as reader:
        assert {name.split(".")[0] for name in reader.keys()} == {"part", "head"}  # noqa: SIM118


def test_model_saved_with_backbone_loads_without_the_original(get_trained_model, tmp_path):
    g2t_core.load(get_trained_model("saca_dgp")).save(tmp_path, include_backbone=True)
    edit_manifest(tmp_path, lambda record: record["config"].update(backbone="/nowhere"))
    assert g2t_core.load(tmp_path).generate(GRAPHS, raw=True) == TEXTS


def edit_manifest(directory, edit_record):
    record = json.loads((directory / "g2t.json").read_text())
    edit_record(record)
    (directory / "g2t.json").write_text(json.dumps(record))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: (path / "g2t.json").unlink(), "not a g2t model"),
        (lambda path: (path / "parts.safetensors").write_bytes(b"cut"), "incomplete or damaged"),
        (
            lambda path: edit_manifest(path, lambda record: record.update(format=99)),
            "format version 99",
        ),
        (
            lambda path: edit_manifest(path, lambda record: record.update(backbone_revision="0")),
            "has changed",
        ),
        (
            lambda path: edit_manifest(path, lambda record: record["config"].update(system="saca")),
            "does not hold",
        ),
    ],
)
def test_load_rejects_damaged_model_directory(get_trained_model, tmp_path, damage, message):
    g2t_core.load(get_trained_model("saca_dgp")).save(tmp_path)
    damage(tmp_path)
    with pytest.raises(UserError, match=message):
        g2t_core.load(tmp_path)


def test_generate_accepts_triples_and_penman_and_rejects_invalid_input(get_trained_model):
    generator = g2t_core.load(get_trained_model("finetune"))
    graphs = [[("Ada", "job", "pilot")], "(r / rain-01)"]
    assert generator.generate(graphs, raw=True) == ["Ada is a pilot.", "It rains."]
    assert generator.generate([]) == []
    with pytest.raises(UserError, match=r"graphs\[1\]"):
        generator.generate([graphs[0], [("Ada", "job")]])
    with pytest.raises(UserError, match="list of graphs"):
        generator.generate("(r / rain-01)")


def test_generate_partitions_graph_that_exceeds_max_tokens(get_trained_model):
    generator = g2t_core.load(get_trained_model("finetune"))
    generator.codec.config.max_tokens = len(generator.codec.encode(GRAPHS[1]).ids)
    long_graph = [*GRAPHS[1].triples, *GRAPHS[1].triples]
    texts = generator.generate([long_graph, GRAPHS[0]], raw=True)
    assert texts == [f"{TEXTS[1]} {TEXTS[1]}", TEXTS[0]]
