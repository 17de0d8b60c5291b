import json
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load

from g2t_platform.results.model_store import ModelStore
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import find_sweep
from g2t_platform.results.trial_store import TrialStore
from tests.support.fake_plan_results import parse_table_row

pytestmark = pytest.mark.usefixtures("ray_cluster")


def load_record(storage, name):
    """Return the record of the trial `name`, or None if it is not finished."""
    return TrialStore(storage, name).load_record()


def load_workers_and_weights(storage, spec_name):
    """Return the worker count and the weights of the latest sweep's only trial."""
    record = load_record(storage, find_sweep(storage, spec_name).rows[0].candidates[0].trials[0])
    model_files = storage.list_keys(record.model_prefix)
    (weights_key,) = [key for key in model_files if key.endswith(".safetensors")]
    return record.provenance.hardware.workers, load(storage.read(weights_key))


def test_failed_trial_is_reported_and_rerun_trains_only_that_trial(
    g2t, plan, tiny, storage, mlflow_runs
):
    overrides = ["dgp.lambda=1e-2,1e-3", "seeds=2", "train.checkpoint_every=1", "retries=0"]
    sweep_plan = plan("dgp", *overrides)
    failing_trial = sweep_plan.sweep.record.rows[0].candidates[0].trials[1]
    blocking_key = f"models/{sweep_plan.trials[failing_trial].model_name}/checkpoints"
    storage.write(blocking_key, b"a file in place of the directory")

    first_run = g2t("sweep", "dgp", *tiny, *overrides)
    assert "1 trial(s) failed" in first_run.error
    assert f"Failed: {failing_trial}: storage" in first_run.out
    assert parse_table_row(first_run.out, "sa_rgcn")["seeds"] == "1 of 2"
    assert parse_table_row(first_run.out, "saca_dgp")["seeds"] == "2"
    assert sorted(run.info.status for run in mlflow_runs("seed")) == ["FAILED"] + ["FINISHED"] * 4
    records_before = {
        name: load_record(storage, name) for name in sweep_plan.trials if name != failing_trial
    }

    storage.delete(blocking_key)
    second_run = g2t("sweep", "dgp", *tiny, *overrides)
    assert (second_run.error, second_run.out) == (None, g2t("report").out)
    assert {name: load_record(storage, name) for name in records_before} == records_before
    names = sweep_plan.sweep.record.rows[0].candidates[0].trials
    scores = [load_record(storage, name).scores["test"]["chrf++"] for name in names]
    expected = f"{statistics.mean(scores):.2f}±{statistics.stdev(scores):.2f}"
    assert parse_table_row(second_run.out, "sa_rgcn")["chrF++"] == expected
    assert [run.info.status for run in mlflow_runs()] == ["FINISHED"] * (1 + 3 + 5)


def test_two_workers_train_the_same_weights_as_one(g2t, tiny, storage):
    # Adam would hide a gradient of the wrong scale. A batch of 5 is split unevenly.
    overrides = [
        *tiny,
        "system=saca_dgp",
        "model.dropout=0",
        "dgp.lambda=0.1",
        "train.batch_size=5",
    ]
    overrides += ["train.optimizer=sgd", "train.clip=1000", "train.lr=0.1", "seed=1"]
    assert g2t("sweep", "dgp", *overrides, "resources.workers=2", "label=two").error is None
    distributed_count, distributed_weights = load_workers_and_weights(storage, "dgp")
    g2t("train", *overrides)
    single_count, single_weights = load_workers_and_weights(storage, "train")
    g2t("train", *overrides, "train.lr=0.2")
    _, other_lr_weights = load_workers_and_weights(storage, "train")

    assert (single_count, distributed_count) == (1, 2)
    torch.testing.assert_close(distributed_weights, single_weights, atol=1e-5, rtol=0)
    # Control: the tolerance above is tight enough to detect an update of the wrong scale.
    differences = [other_lr_weights[key] - single_weights[key] for key in single_weights]
    assert max(difference.abs().max() for difference in differences) > 1e-3


def test_halving_stops_low_bleu_trials_without_result(g2t, plan, tiny, storage, tmp_path):
    # Every graph has the same text, which even a tiny model can learn.
    (data_directory := tmp_path / "data").mkdir()
    for split in ("train", "dev", "test"):
        example = {"triples": [[split, "is", "a"]], "texts": ["it is in the a of"]}
        (data_directory / f"{split}.jsonl").write_text(json.dumps(example))
    overrides = [
        "system=finetune",
        f"data={data_directory}",
        "model.dropout=0",
        "select.max_tokens=20",
    ]
    overrides += ["train.max_steps=60", "train.eval_every=40"]
    g2t("train", *tiny, *overrides, "train.lr=1e-2")
    spec = tmp_path / "rates.yaml"
    spec.write_text("search: halving\nseeds: 1\ncandidates: {train.lr: [1e-9, 1e30, 1e-2, 1.1e-2]}")
    trial_names = plan(spec, *overrides).sweep.list_required_trials()
    stopped_trial, diverging_trial, finished_trial, promoted_trial = trial_names

    result = g2t("sweep", spec, *tiny, *overrides)
    sweep_record = find_sweep(storage, "rates")
    assert parse_table_row(result.out, "finetune")["train.lr"] == "0.01"
    assert sweep_record.stopped[stopped_trial]["step"] == 40
    reference_store = ModelStore(storage, sweep_record.model_names[finished_trial])
    reference_bleu = reference_store.load_evaluations()[0].value
    assert sweep_record.stopped[stopped_trial]["dev_bleu"] < reference_bleu
    assert "stopped at step 40" in result.out
    assert load_record(storage, stopped_trial) is None
    assert load_record(storage, promoted_trial).result.steps == 60
    assert "stopped being finite" in sweep_record.failed[diverging_trial]

    assert plan(spec, *overrides).sweep.list_trials_with_status("pending") == [diverging_trial]
    rescored_sweep = plan(spec, *overrides, "metrics.names=bleu").sweep
    assert list(rescored_sweep.record.stopped.values()) == list(sweep_record.stopped.values())
    staged_sweep = plan(spec, *overrides, "search=staged").sweep
    assert staged_sweep.list_trials_with_status("pending") == [stopped_trial, diverging_trial]


def test_trial_larger_than_the_cluster_is_rejected(g2t, tiny, mlflow_runs):
    assert "can never place" in g2t("sweep", "dgp", *tiny, "resources.workers=9999").error
    assert "RUNNING" not in {run.info.status for run in mlflow_runs()}


def test_sigterm_after_a_checkpoint_marks_mlflow_runs_killed(plan, tiny, storage, mlflow_runs):
    overrides = ["system=adapt", "seeds=1", "train.max_steps=1000000", "train.checkpoint_every=5"]
    (trial,) = plan("dgp", *overrides).trials.values()
    command = [Path(sys.executable).with_name("g2t"), "sweep", "dgp", *tiny, *overrides]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as driver:
        try:
            while not (
                storage.list_keys(f"models/{trial.model_name}/checkpoints")
                and mlflow_runs("configuration")
            ):
                assert driver.poll() is None, driver.stderr.read()
                time.sleep(0.5)
            assert {run.info.status for run in mlflow_runs()} == {"RUNNING"}
        finally:
            driver.send_signal(signal.SIGTERM)
        stderr = driver.communicate(timeout=120)[1]
    assert driver.returncode != 0
    assert "Run the same command again" in stderr
    assert "Traceback" not in stderr
    assert {run.info.status for run in mlflow_runs()} == {"KILLED"}


def test_halving_regroups_the_trials_of_one_warm_worker(g2t, tiny, storage):
    overrides = ["system=saca_dgp", "seeds=3", "search=halving", "train.eval_every=2"]
    overrides += ["resources.group_size=4", "resources.concurrency=1"]
    result = g2t("sweep", "dgp", *tiny, *overrides)
    assert result.error is None
    assert "in groups of up to 4 trials" in result.err
    sweep = Sweep.load(storage, find_sweep(storage, "dgp"))
    best = sweep.get_best_candidate(sweep.record.rows[0])
    sizes = [trial.provenance.hardware.group_size for trial in sweep.get_results(best.trials)]
    assert sizes[1:] == [2, 2]
    assert len(sweep.results) + len(sweep.record.stopped) == 6
