"""Runs the trials that are too short to be worth a Ray worker in the driver's own process."""

import os
from collections.abc import Callable, Mapping, Sequence

import torch

from g2t_core.decoding.generator import select_device
from g2t_core.errors import UserError
from g2t_core.metrics import METRICS
from g2t_core.metrics.meteor import share_meteor_server
from g2t_platform.storage import Storage, StorageError
from g2t_platform.trials.run import run_stored_trial
from g2t_platform.trials.trial import Trial
from g2t_platform.workers.jobs import TrialOutcome
from g2t_platform.workers.resources import ResourceConfig

MAX_DRIVER_GRAPH_COUNT = 2000
"""Up to this many graphs are decoded in the driver, where starting Ray would take longer."""


def select_driver_trials(trials: Mapping[str, Trial], stages: Mapping[str, str]) -> list[str]:
    """Return the names of the trials to run in the driver, given each one's next stage.

    The driver of a cluster runs on its head node, so it does not run any model.
    """
    trained_names = [name for name, stage in stages.items() if stage != "train"]
    heavy_names = {
        name
        for name in trained_names
        if stages[name] == "decode"
        or any(METRICS[metric].runs_model for metric in trials[name].config.metrics.names)
    }
    graph_count = sum(len(rows) for name in heavy_names for rows in trials[name].rows.values())
    if "RAY_ADDRESS" in os.environ or graph_count > MAX_DRIVER_GRAPH_COUNT:
        return [name for name in trained_names if name not in heavy_names]
    return trained_names


def run_in_driver(
    trials: Sequence[Trial],
    storage: Storage,
    resources: ResourceConfig,
    on_trial_end: Callable[[TrialOutcome], None],
) -> None:
    """Decode and score `trials`, whose models are trained."""
    device = torch.device("cpu") if resources.gpu is False else select_device()
    with share_meteor_server():
        for trial in trials:
            failure = None
            try:
                run_stored_trial(trial, storage, device, lambda progress: None)
            except StorageError:
                raise
            except UserError as error:
                failure = str(error)
            on_trial_end(TrialOutcome(trial.name, failure))
