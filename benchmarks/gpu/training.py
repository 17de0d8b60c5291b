"""Trains trials with g2t, through the same function as a sweep's workers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import torch

from benchmarks.gpu.environment import Environment, load_sample
from g2t_core.training.progress import Progress
from g2t_core.training.train_stage import TrainedModel, TrainingJob, run_training_group
from g2t_core.training.trial_config import TrialConfig


def train_group(
    environment: Environment,
    configs: Sequence[TrialConfig],
    on_progress: Callable[[Progress], None] = lambda progress: None,
    **checkpoint_options: Any,
) -> list[TrainedModel]:
    """Train `configs` as one group. The callbacks and `checkpoint_options` are the first's."""
    jobs = [
        TrainingJob(config, Path(mkdtemp(dir=environment.directory), "model")) for config in configs
    ]
    jobs[0] = replace(jobs[0], on_progress=on_progress, **checkpoint_options)
    device = torch.device(environment.device)
    trained = {}
    for index, outcome in run_training_group(
        jobs, load_sample(), cache_directory=environment.directory, device=device
    ):
        if isinstance(outcome, Exception):
            raise outcome
        trained[index] = outcome
    return [trained[index] for index in range(len(jobs))]


def get_losses(*models: TrainedModel) -> list[float]:
    """Return the loss at each point of the training curves of `models`."""
    return [point["loss"] for model in models for point in model.result.curves]
