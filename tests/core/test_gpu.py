"""Every system on a CUDA device: it agrees with the CPU, resumes, and decodes in bf16."""

import shutil

import pytest
import torch

import g2t_core
from g2t_core.data.corpus import Corpus
from g2t_core.models.systems import SYSTEMS
from g2t_core.serialization import from_dict
from g2t_core.training import capture
from g2t_core.training.trial import run_trial
from g2t_core.training.trial_config import TrialConfig
from tests.support.model_pairs import EXAMPLES, GRAPHS
from tests.support.trial_groups import (
    assert_same_training,
    build_config,
    build_group_step,
    build_member_configs,
    train_separately,
    train_together,
)

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

CUDA = torch.device("cuda")
CORPUS = Corpus("five", {"train": EXAMPLES, "dev": EXAMPLES[:3], "test": EXAMPLES[3:]})
TEXTS = [example.texts[0] for example in EXAMPLES]
MODEL_SETTINGS = {
    "adapter_width": 64,
    "saca_width": 32,
    "graphwriter_width": 32,
    "graphwriter_layers": 1,
}


def make_config(backbone, system, dropout=0, **train):
    settings = {
        "system": system,
        "backbone": backbone,
        "model": MODEL_SETTINGS | {"dropout": dropout, "graphwriter_min_count": 1},
        "train": {"max_steps": 6, "batch_size": 5, "lr": 1e-3, "log_every": 1} | train,
        "decode": {"max_tokens": 40, "length_penalty": 0},
        "select": {"max_tokens": 40, "length_penalty": 0},
    }
    return from_dict(TrialConfig, settings)


def train_and_get_losses(config, directory, device="cuda", **options):
    result = run_trial(
        config,
        CORPUS,
        directory,
        cache_directory=directory.parent,
        device=torch.device(device),
        **options,
    )
    return [point["loss"] for point in result.curves]


@pytest.mark.parametrize("backbone", ["t5", "bart"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_fp32_losses_equal_the_cpu_losses(backbones, tmp_path, backbone, system):
    config = make_config(backbones[backbone], system, precision="fp32", eval_every=6)
    expected = train_and_get_losses(config, tmp_path / "cpu", "cpu")
    assert train_and_get_losses(config, tmp_path / "cuda") == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("system", SYSTEMS)
def test_resumed_training_repeats_the_losses_with_dropout(backbones, tmp_path, system):
    config = make_config(backbones["t5"], system, dropout=0.1, eval_every=3, recompute=True)
    checkpoint_path = tmp_path / "checkpoint"
    expected = train_and_get_losses(
        config,
        tmp_path / "uninterrupted",
        on_checkpoint=lambda path: shutil.copy(path, checkpoint_path),
    )
    resumed = train_and_get_losses(config, tmp_path / "resumed", checkpoint_path=checkpoint_path)
    assert resumed == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("system", SYSTEMS)
def test_bf16_training_overfits_and_decodes_on_either_device(backbones, tmp_path, system):
    train = {"max_steps": 120, "lr": 8e-3, "warmup_steps": 10, "eval_every": 120}
    config = make_config(backbones["t5"], system, **train)
    config.decode.precision = "bf16"
    train_and_get_losses(config, tmp_path / "model")
    assert g2t_core.load(tmp_path / "model", "cuda").generate(GRAPHS, raw=True) == TEXTS
    assert g2t_core.load(tmp_path / "model", "cpu").generate(GRAPHS, raw=True) == TEXTS


@pytest.mark.parametrize("backbone", ["t5", "bart"])
@pytest.mark.parametrize("system", ["adapt", "sa_rgcn", "saca", "saca_dgp", "saca_dgp_sparse"])
def test_members_train_and_decode_as_they_do_alone(backbones, tmp_path, backbone, system):
    configs = build_member_configs(backbones[backbone], system, dropout=0, precision="fp32")
    together = train_together(configs, tmp_path, device=CUDA)
    assert_same_training(together, train_separately(configs, tmp_path, device=CUDA), 1e-3)


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("backbone", ["t5", "bart"])
@pytest.mark.parametrize("system", ["adapt", "saca_dgp", "saca_dgp_sparse"])
def test_captured_steps_equal_eager_steps(backbones, tmp_path, backbone, system, size):
    settings = {"dropout": 0, "precision": "fp32", "accumulate": 2}
    eager_configs, captured_configs = (
        build_member_configs(backbones[backbone], system, cuda_graphs=flag, **settings)[:size]
        for flag in (False, True)
    )
    captured = train_together(captured_configs, tmp_path, device=CUDA)
    assert_same_training(captured, train_together(eager_configs, tmp_path, device=CUDA), 1e-3)


def test_replay_draws_the_dropout_masks_of_an_eager_step_in_bf16(backbones, tmp_path, monkeypatch):
    configs = build_member_configs(backbones["t5"], dropout=0.3, cuda_graphs=True, accumulate=2)
    captured = train_together(configs, tmp_path, device=CUDA)
    monkeypatch.setattr(capture, "MAX_GRAPH_COUNT", 0)
    for actual, expected in zip(
        captured, train_together(configs, tmp_path, device=CUDA), strict=True
    ):
        expected_losses = [point["loss"] for point in expected.result.curves]
        losses = [point["loss"] for point in actual.result.curves]
        assert losses == pytest.approx(expected_losses, rel=2e-3)


@pytest.mark.parametrize("cuda_graphs", [False, True])
def test_group_step_does_not_wait_for_the_device(backbones, cuda_graphs):
    update = build_group_step(
        build_config(backbones["t5"], train={"cuda_graphs": cuda_graphs}), 2, CUDA
    )
    torch.cuda.set_sync_debug_mode("error")
    try:
        sums = update()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert sums.isfinite().all()
