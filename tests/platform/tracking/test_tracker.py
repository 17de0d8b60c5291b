import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from threading import Barrier, get_ident
from types import SimpleNamespace

import pytest
from mlflow import MlflowClient

from g2t_platform.tracking import sync_markers, tracker
from g2t_platform.tracking.curves import MAX_CURVE_POINTS, Curves
from g2t_platform.tracking.sync_markers import SyncMarkers
from g2t_platform.tracking.writer import RunWriter
from tests.support.fake_plan_results import finish_dgp_sweep, finish_trial


def find_run_by_name(runs, name):
    """Return the only run in `runs` that is called `name`."""
    (run,) = [run for run in runs if run.info.run_name == name]
    return run


def test_runs_are_nested_and_contain_the_results(g2t, plan, storage, tmp_path, mlflow_runs, client):
    finish_dgp_sweep(plan("dgp"), storage, tmp_path)
    table = g2t("report").out
    runs = mlflow_runs()
    (sweep_run,) = mlflow_runs("sweep")
    assert len(runs) == 1 + 5 + 11
    assert {run.info.status for run in runs} == {"FINISHED"}
    report_path = client.download_artifacts(sweep_run.info.run_id, "report.md", str(tmp_path))
    assert Path(report_path).read_text().startswith(table.partition("\n\nReport: ")[0])

    chosen_run = find_run_by_name(runs, "★ λ=0.005 saca_dgp")
    assert chosen_run.data.tags["mlflow.parentRunId"] == sweep_run.info.run_id
    assert chosen_run.data.metrics["test_bleu_mean"] == 32.5
    assert chosen_run.data.metrics["test_bleu_sd"] == pytest.approx((5 / 3) ** 0.5)

    seed_run = find_run_by_name(runs, "seed=2 λ=0.005 saca_dgp")
    assert seed_run.data.tags["mlflow.parentRunId"] == chosen_run.info.run_id
    assert (seed_run.data.params["dgp.lambda"], seed_run.data.params["seed"]) == ("0.005", "2")
    assert (
        Path(seed_run.data.tags["g2t.model"], "weights").read_text()
        == seed_run.data.tags["g2t.trial"]
    )
    curve = client.get_metric_history(seed_run.info.run_id, "curve/loss")
    assert [(point.step, point.value) for point in curve] == [(1, 2), (2, 1)]
    predictions_path = client.download_artifacts(
        seed_run.info.run_id, "predictions/test.txt", str(tmp_path)
    )
    assert Path(predictions_path).read_text() == "Łódź\ntwo lines\n"

    rejected_metrics = find_run_by_name(runs, "seed=1 λ=0.01 saca_dgp").data.metrics
    assert "dev_bleu" in rejected_metrics
    assert "test_bleu" not in rejected_metrics


def test_retry_completes_a_partial_write_without_duplicates(
    g2t, plan, storage, tmp_path, mlflow_runs, client, monkeypatch
):
    sweep_plan = plan("fusion", "system=ge", "seeds=2")
    first_trial, second_trial = sweep_plan.sweep.list_required_trials()
    finish_trial(sweep_plan, storage, tmp_path, first_trial, 1, 10)
    g2t("report")
    assert mlflow_runs("sweep")[0].info.status == "KILLED"

    finish_trial(sweep_plan, storage, tmp_path, second_trial, 1, 20)
    with monkeypatch.context() as patch:
        patch.setattr(RunWriter, "_write_artifacts", lambda self, _, run: run.files and 1 / 0)
        assert "MLflow is not up to date" in g2t("report").err
    for _ in range(2):
        assert g2t("report").err == ""
    assert [run.info.status for run in mlflow_runs()] == ["FINISHED"] * 4
    assert mlflow_runs("configuration")[0].data.metrics["test_bleu_mean"] == 15
    for run in mlflow_runs("seed"):
        assert len(client.get_metric_history(run.info.run_id, "curve/loss")) == 2
        assert len(client.list_artifacts(run.info.run_id, "predictions")) == 2


def test_million_steps_are_mirrored_once(plan, storage, tmp_path, mlflow_runs, client, monkeypatch):
    sweep_plan = plan("fusion", "system=ge", "seeds=1")
    (name,) = sweep_plan.sweep.list_required_trials()
    points = [{"step": step, "loss": 1 / step} for step in range(10, 1_000_001, 10)]
    for point in points[76::777]:
        point["dev_bleu"] = 30.0
    finish_trial(sweep_plan, storage, tmp_path, name, 1, 10)
    sweep_plan.sweep.results[name].result.curves = points
    tracker.Tracker(storage, [sweep_plan.sweep], is_running=False).close()

    run_id = mlflow_runs("seed")[0].info.run_id
    losses = {point.step: point.value for point in client.get_metric_history(run_id, "curve/loss")}
    assert (len(losses), losses[10], losses[1_000_000]) == (MAX_CURVE_POINTS, 0.1, 1e-6)
    evaluations = client.get_metric_history(run_id, "curve/dev_bleu")
    assert sorted(point.step for point in evaluations) == list(range(770, 1_000_001, 7770))

    # A changed tag rewrites the run, without reading its curves again.
    monkeypatch.delattr(Curves, "sample_metrics")
    sweep_plan.sweep.record.profile = "paper"
    tracker.Tracker(storage, [sweep_plan.sweep], is_running=False).close()
    assert mlflow_runs("seed")[0].data.tags["g2t.profile"] == "paper"
    assert storage.list_keys("untracked") == []


def test_each_batch_restarts_the_idle_timeout(plan, storage, tmp_path, monkeypatch):
    sweep_plan = plan("fusion", "system=ge", "seeds=1")
    (name,) = sweep_plan.sweep.list_required_trials()
    points = [{"step": step, "dev_bleu": 1.0} for step in range(3000)]
    finish_trial(sweep_plan, storage, tmp_path, name, 1, 10, curves=points)
    clock = SimpleNamespace(seconds=0)

    def log_batch_slowly(self, run_id, metrics, *_, **__):
        clock.seconds += tracker.IDLE_TIMEOUT_SECONDS * 0.7 * len(metrics) / 1000
        time.sleep(0.1)  # Lets `close` compare the clock with its timeout.

    monkeypatch.setattr(tracker, "time", SimpleNamespace(monotonic=lambda: clock.seconds))
    monkeypatch.setattr(MlflowClient, "log_batch", log_batch_slowly)
    tracker.Tracker(storage, [sweep_plan.sweep], is_running=False).close()
    assert clock.seconds > 2 * tracker.IDLE_TIMEOUT_SECONDS
    assert storage.list_keys("untracked") == []


def test_concurrent_trackers_leave_no_duplicate_runs(
    plan, storage, tmp_path, mlflow_runs, monkeypatch
):
    sweep_plan = plan("fusion", "system=ge", "seeds=2")
    for name in sweep_plan.sweep.list_required_trials():
        finish_trial(sweep_plan, storage, tmp_path, name, 1, 10)
    assert mlflow_runs() == []
    # Simulate two machines: no common lock, and both search for runs before either creates one.
    monkeypatch.setattr(tracker, "get_lock", nullcontext)
    barrier = Barrier(2, timeout=60)
    waited_thread_ids = set()
    create_run = MlflowClient.create_run

    def create_run_after_barrier(*arguments):
        if get_ident() not in waited_thread_ids:
            waited_thread_ids.add(get_ident())
            barrier.wait()
        return create_run(*arguments)

    monkeypatch.setattr(MlflowClient, "create_run", create_run_after_barrier)
    trackers = [tracker.Tracker(storage, [sweep_plan.sweep], is_running=False) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(tracker.Tracker.close, trackers))

    runs = {run.info.run_id: run for run in mlflow_runs()}
    assert len(waited_thread_ids) == 2
    assert [run.info.status for run in runs.values()] == ["FINISHED"] * 4
    for run in mlflow_runs("seed"):
        assert runs[run.data.tags["mlflow.parentRunId"]].data.metrics["test_bleu_mean"] == 10


def test_runs_are_running_until_the_driver_lease_expires(
    g2t, plan, storage, mlflow_runs, monkeypatch
):
    def get_run_statuses():
        return {run.info.status for run in mlflow_runs() if run.data.tags["g2t.sweep"] == name}

    sweep = plan("fusion", "system=ge").sweep
    name = sweep.record.name
    sweep.record.save(storage)
    plan("dgp").sweep.record.save(storage)
    SyncMarkers(storage).renew_lease(name)
    g2t("report", "fusion")
    g2t("report", "dgp")
    assert get_run_statuses() == {"RUNNING"}

    expiry_time = time.time() + sync_markers.LEASE_SECONDS
    monkeypatch.setattr(sync_markers, "time", SimpleNamespace(time=lambda: expiry_time))
    g2t("report", "dgp")
    assert get_run_statuses() == {"KILLED"}
    assert storage.list_keys("untracked") == []


@pytest.mark.parametrize("is_listening", [False, True], ids=["refused", "timeout"])
def test_runs_are_synced_after_a_server_outage(
    g2t, tiny, plan, storage, mlflow_runs, monkeypatch, is_listening
):
    with socket.socket() as server, monkeypatch.context() as patch:
        server.bind(("127.0.0.1", 0))
        if is_listening:
            server.listen()
            patch.setattr(tracker, "IDLE_TIMEOUT_SECONDS", 1)
        patch.setenv(
            "MLFLOW_TRACKING_URI", f"http://me:hunter2@127.0.0.1:{server.getsockname()[1]}"
        )
        result = g2t("train", *tiny)
    assert result.error is None
    assert "MLflow is not up to date" in result.err
    assert "hunter2" not in result.err

    plan("fusion", "system=ge").sweep.record.save(storage)
    g2t("report", "fusion")
    (run,) = mlflow_runs("seed")
    assert "test_bleu" in run.data.metrics
    assert storage.list_keys("untracked") == []
