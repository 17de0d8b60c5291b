"""Configures and trains groups of tiny trials, and compares their results."""

import os
import sys
from functools import partial

import pytest
import torch

from g2t_core.data.corpus import Corpus
from g2t_core.models.shared_backbone import build_model_on_shared_backbone
from g2t_core.serialization import from_dict
from g2t_core.training.group_update import GroupUpdater
from g2t_core.training.train_stage import TrainingJob, run_training_group
from g2t_core.training.trial_config import TrialConfig
from g2t_core.training.update import Updater
from tests.support.model_pairs import CPU, EXAMPLES, build_batch

CORPUS = Corpus("five", {"train": EXAMPLES, "dev": EXAMPLES[:3], "test": EXAMPLES[3:]})


def build_config(backbone, system="saca_dgp", dropout=None, train=(), **settings):
    defaults = {
        "system": system,
        "backbone": backbone,
        "model": {"adapter_width": 8, "saca_width": 8, "dropout": dropout},
        "train": {"max_steps": 4, "batch_size": 3, "lr": 3e-3, "log_every": 1, "eval_every": 4}
        | dict(train),
        "decode": {"max_tokens": 4},
        "select": {"max_tokens": 4},
    }
    return from_dict(TrialConfig, defaults | settings)


def build_member_configs(backbone, system="saca_dgp", dropout=None, **train):
    """Return three trials that differ in every setting that members may differ in."""
    overrides = [
        {},
        {"lr": 1e-3, "clip": 0.05, "weight_decay": 0.5, "warmup_steps": 2, "max_steps": 5},
        {"lr": 0.1, "optimizer": "sgd", "clip": 100, "max_steps": 3, "eval_every": 2},
    ]
    return [
        build_config(
            backbone, system, dropout, train | override, seed=seed, dgp={"lambda": 0.03 * seed}
        )
        for seed, override in enumerate(overrides)
    ]


def train_jobs(jobs, directory, device=CPU, corpus=CORPUS):
    """Return the outcomes of `jobs` as one group, in the order of `jobs`."""
    outcomes = dict(run_training_group(jobs, corpus, cache_directory=directory, device=device))
    return [outcomes[index] for index in range(len(jobs))]


def train_together(configs, directory, **options):
    jobs = [TrainingJob(config, directory / f"model{i}") for i, config in enumerate(configs)]
    return train_jobs(jobs, directory, **options)


def train_separately(configs, directory, **options):
    return [train_together([config], directory, **options)[0] for config in configs]


def build_group_step(config, size, device):
    """Return a function that runs a step for `size` seeds of `config`, after calling it once."""
    updaters = []
    for seed in range(size):
        model, codec = build_model_on_shared_backbone(config, CORPUS, None, device)
        updaters.append(Updater(model, codec.start, config.train, 1e-3, seed))
    pairs = list(zip(*build_batch(codec, EXAMPLES[:4], CPU)[:2], strict=True))
    update = partial(GroupUpdater(updaters), [pairs] * size, [0] * size, [1e-3] * size)
    update()  # Creates the optimiser's state.
    return update


def list_curves(trained):
    """Return the curves without their times."""
    return [
        {key: value for key, value in point.items() if key != "seconds"}
        for point in trained.result.curves
    ]


def assert_same_training(actual_models, expected_models, tolerance=1e-5):
    for actual, expected in zip(actual_models, expected_models, strict=True):
        expected_curves = [pytest.approx(point, rel=tolerance) for point in list_curves(expected)]
        assert list_curves(actual) == expected_curves
        assert actual.selection_predictions == expected.selection_predictions
        # Adam amplifies the rounding errors of gradients near zero.
        torch.testing.assert_close(
            actual.generator.model.get_trainable_parameters(),
            expected.generator.model.get_trainable_parameters(),
            atol=50 * tolerance,
            rtol=0,
        )


def run_on_two_ranks(function, directory, *arguments):
    """Call `function(rank, *arguments)` in two processes that form a gloo group on loopback."""
    # A fork saves the imports, but autograd rejects it once it has threads for a GPU.
    start_method = "spawn" if torch.accelerator.is_available() else "fork"
    torch.multiprocessing.start_processes(
        _run_rank, (function, directory, arguments), nprocs=2, start_method=start_method
    )


def _run_rank(rank, function, directory, arguments):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", f"file://{directory}/store", None, 2, rank)
    function(rank, *arguments)
    torch.distributed.destroy_process_group()
