"""The live view and the prediction tables, through an MLflow server and S3."""

import signal

import pytest

from g2t_platform import datasets
from g2t_platform.tracking.tracker import delete_sweep_runs
from tests.fault_injection.proxy import CHECKPOINT

pytestmark = pytest.mark.drill


def test_interrupted_trial_is_shown_live_and_ends_with_one_curve_and_its_tables(
    machine, keys, servers, state, monkeypatch
):
    def find_live_run():
        runs = [run for run in state.list_runs() if "curve/dev_bleu" in run.data.metrics]
        return next((run for run in runs if run.info.status == "RUNNING"), None)

    def get_curve(run, name):
        history = state.mlflow.get_metric_history(run.info.run_id, f"curve/{name}")
        return sorted((point.step, point.value) for point in history)

    # Training waits for its fifth checkpoint, so the trial is running for as long as necessary.
    servers.s3.stall_request(CHECKPOINT, skip_count=4)
    train = machine.start("g2t", "train", *keys)
    live_run = train.wait_until(find_live_run)
    assert not state.load_results()
    live_losses = get_curve(live_run, "loss")
    train.send_signal(signal.SIGTERM)
    servers.s3.drop_stalled_request()
    assert train.wait(120) != 0
    assert state.get_run_statuses() == {"KILLED"}

    machine.run("g2t", "train", *keys)
    (result,) = state.load_results()
    (run,) = state.list_runs()
    assert (run.info.run_id, run.info.status) == (live_run.info.run_id, "FINISHED")
    for name in ("loss", "dev_bleu", "seconds"):
        points = [point for point in result.result.curves if name in point]
        assert get_curve(run, name) == [(point["step"], point[name]) for point in points]
    assert live_losses and get_curve(run, "loss")[: len(live_losses)] == live_losses

    corpus = datasets.load_corpus(result.config["data"])
    for split in ("dev", "test"):
        table = state.mlflow.load_table(run.info.experiment_id, f"{split}_predictions.json")
        assert list(table["graph"]) == [index + 1 for index in result.result.rows[split]]
        predictions = state.storage.read(result.get_predictions_key(split)).decode().splitlines()
        assert list(table["prediction"].fillna("")) == predictions
        for number, graph, references in table[["graph", "input", "references"]].to_numpy():
            example = corpus.get_split(split)[number - 1]
            assert all(name in graph for name in example.graph.names)
            assert all(text in references for text in example.texts)

    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", state.experiment)
    delete_sweep_runs(state.storage, run.data.tags["g2t.sweep"])
    assert state.list_runs() == []
