import json
from pathlib import Path

import pytest
import torch

import g2t_core
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.storage import open_storage
from g2t_platform.trials.run import run_stored_trial
from tests.platform.test_storage import endpoint, s3  # noqa: F401  (fixtures)
from tests.support.fake_plan_results import parse_table_row

CPU = torch.device("cpu")


def read_weight_files(storage, name):
    """Return the content of each weight file of the trial `name`."""
    model_keys = storage.list_keys(TrialStore(storage, name).load_record().model_prefix)
    return [storage.read(key) for key in model_keys if key.endswith(".safetensors")]


def test_train_stores_and_tracks_a_result_and_reuses_it(g2t, tiny, storage, tmp_path, mlflow_runs):
    first_run = g2t("train", *tiny)
    name = first_run.out.split("Model of ")[1].split(":")[0]
    record = TrialStore(storage, name).load_record()
    assert record.config["dgp"].keys() >= {"lambda"}
    assert record.provenance.versions["torch"] == torch.__version__
    assert f"{record.scores['test']['chrf++']:.2f}" in first_run.out

    second_run = g2t("train", *tiny, f"output={tmp_path / 'model'}")
    assert "0 trial(s) to train" in second_run.err
    assert TrialStore(storage, name).load_record() == record
    (mlflow_run,) = mlflow_runs()
    assert mlflow_run.data.metrics["test_chrfpp"] == record.scores["test"]["chrf++"]

    predictions = storage.read(record.get_predictions_key("test")).decode().splitlines()
    lines = (Path(g2t_core.__file__).parent / "data/sample/test.jsonl").read_text().splitlines()
    graphs = [json.loads(lines[row])["triples"] for row in record.result.rows["test"]]
    assert g2t_core.load(tmp_path / "model").generate(graphs, raw=True) == predictions


@pytest.mark.usefixtures("s3")
def test_train_works_with_s3_storage(g2t, tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("G2T_STORAGE", "s3://results/runs")
    result = g2t("train", *tiny, "train.checkpoint_every=1", f"output={tmp_path / 'model'}")
    assert parse_table_row(result.out, "saca_dgp") == parse_table_row(g2t("report").out, "saca_dgp")
    assert len(g2t_core.load(tmp_path / "model").generate([[("a", "b", "c")]])) == 1
    assert not [key for key in open_storage().list_keys("models") if "checkpoints" in key]


def test_train_rejects_sweep_only_keys(g2t):
    assert "seeds is a key of `g2t sweep`" in g2t("train", "seeds=1,2").error


@pytest.mark.parametrize(("is_damaged", "first_step"), [(False, 4), (True, 3)])
def test_interrupted_trial_resumes_to_the_same_weights(plan, storage, is_damaged, first_step):
    arguments = ["fusion", "system=saca_dgp", "seeds=1", "train.checkpoint_every=1", "eval.limit=0"]
    (reference_trial,) = plan(*arguments).trials.values()
    (trial,) = plan(*arguments, "label=interrupted").trials.values()
    run_stored_trial(reference_trial, storage, CPU, lambda progress: None)

    def interrupt_at_step_3(progress):
        if progress.step == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_stored_trial(trial, storage, CPU, interrupt_at_step_3)
    assert TrialStore(storage, trial.name).load_record() is None
    _, newest_key = storage.list_keys(f"models/{trial.model_name}/checkpoints")
    if is_damaged:
        storage.write(newest_key, storage.read(newest_key)[:-1] + b"?")

    steps = []
    run_stored_trial(trial, storage, CPU, lambda progress: steps.append(progress.step))
    assert steps[0] == first_step
    expected_weights = read_weight_files(storage, reference_trial.name)
    assert expected_weights
    assert read_weight_files(storage, trial.name) == expected_weights
    assert storage.list_keys(f"models/{trial.model_name}/checkpoints") == []
