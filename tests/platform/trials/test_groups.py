"""Trials that train as one group keep their own results in storage."""

import pytest
import torch
from safetensors.torch import load

from g2t_core.training.divergence import DivergenceError
from g2t_core.training.progress import TrainingStopped
from g2t_platform.results.model_store import ModelStore
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.storage import open_storage
from g2t_platform.trials.run import run_stored_trial, run_stored_trials
from g2t_platform.trials.training import TrialRun

CPU = torch.device("cpu")
# Adam would turn a rounding error in a gradient near zero into a whole step.
KEYS = ["system=saca_dgp", "seeds=1", "train.optimizer=sgd", "train.eval_every=2"]


def ignore_progress(progress):
    pass


def load_outputs(storage, trial):
    record = TrialStore(storage, trial.name).load_record()
    weights = load(storage.read(f"{record.model_prefix}/parts.safetensors"))
    return record, weights, storage.read(record.get_predictions_key("test"))


def test_members_that_diverge_or_pause_leave_the_others_as_they_are_alone(plan, storage, tmp_path):
    trials = list(plan("fusion", *KEYS, "train.lr=0.1,1e38,0.2,0.3").trials.values())
    runs = [
        TrialRun(trial, ignore_progress, pause_after=1 if index == 2 else None)
        for index, trial in enumerate(trials)
    ]
    errors = dict(run_stored_trials(runs, storage, CPU))
    expected_types = [type(None), DivergenceError, TrainingStopped, type(None)]
    assert [type(errors[run]) for run in runs] == expected_types
    assert ModelStore(storage, trials[1].model_name).load_record() is None

    steps = []
    run_stored_trial(trials[2], storage, CPU, lambda progress: steps.append(progress.step))
    assert steps[0] == 3

    alone_storage = open_storage(tmp_path / "alone")
    for trial, group_size in ((trials[0], 4), (trials[2], 1), (trials[3], 4)):
        run_stored_trial(trial, alone_storage, CPU, ignore_progress)
        record, weights, texts = load_outputs(storage, trial)
        expected_record, expected_weights, expected_texts = load_outputs(alone_storage, trial)
        assert record.provenance.hardware.group_size == group_size
        torch.testing.assert_close(weights, expected_weights, atol=1e-5, rtol=0)
        assert texts == expected_texts
        losses, expected_losses = (
            [point["loss"] for point in each.result.curves] for each in (record, expected_record)
        )
        assert losses == pytest.approx(expected_losses, abs=1e-5)
