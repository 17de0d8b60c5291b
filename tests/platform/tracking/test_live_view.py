"""Runs of trials that are training. The tests write the status files that a worker would."""

import time

import pytest

from g2t_platform.results.model_record import STATUS_TIMEOUT_SECONDS, TrainingStatus
from g2t_platform.results.model_store import ModelStore
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import Candidate, SweepRecord, SweepRow
from g2t_platform.tracking import tracker
from g2t_platform.tracking.monitor import PROBE_COUNT, TrainingMonitor
from tests.support.fake_plan_results import finish_trial
from tests.support.shell import wait_until

POINTS = [
    {"step": 1, "seconds": 1.0, "loss": 3.0},
    {"step": 2, "seconds": 2.0, "loss": 2.0, "dev_chrf++": 20.0},
    {"step": 3, "seconds": 3.0, "loss": 1.0, "dev_chrf++": 30.0},
]


def save_status(storage, model_name, points, age_seconds=0):
    """Store the status of a worker that started 100 s before its last write."""
    updated = time.time() - age_seconds
    status = TrainingStatus(updated - 100, updated, len(points), 3, points)
    ModelStore(storage, model_name).save_status(status)


@pytest.fixture
def trial(plan, storage, tmp_path, mlflow_runs, client, monkeypatch):
    """The only trial of a stored sweep, with functions that advance it and read its run."""
    monkeypatch.setattr(tracker, "POLL_INTERVAL_SECONDS", 0.05)
    sweep_plan = plan("fusion", "system=ge", "seeds=1")
    sweep_plan.sweep.record.save(storage)
    ((name, model_name),) = sweep_plan.sweep.record.model_names.items()

    class Trial:
        sweep = sweep_plan.sweep

        def save_points(self, points, age_seconds=0):
            save_status(storage, model_name, points, age_seconds)

        def finish(self, points):
            finish_trial(sweep_plan, storage, tmp_path, name, 1, 10, curves=points)
            self.sweep.results.update(sweep_plan.sweep.results)

        def get_run(self):
            (run,) = mlflow_runs("seed")
            return run

        def get_curve(self, metric):
            history = client.get_metric_history(self.get_run().info.run_id, f"curve/{metric}")
            return sorted((point.step, point.value) for point in history)

        def wait_for_run(self, status, loss):
            def list_states():
                runs = mlflow_runs("seed")
                return [
                    (run.info.status, run.data.metrics.get("curve/loss"))
                    for run in runs
                    if run.info.end_time
                ]

            wait_until(lambda: list_states() == [(status, loss)])

    return Trial()


def test_live_points_become_the_final_curves(trial, storage):
    with tracker.track_sweeps(storage, trial.sweep, is_running=True):
        trial.save_points(POINTS[:1])
        trial.wait_for_run("RUNNING", loss=3)
        run_id = trial.get_run().info.run_id
        trial.save_points(POINTS[:2])
        trial.wait_for_run("RUNNING", loss=2)
        assert trial.get_curve("dev_chrfpp") == [(2, 20)]
        # A resumed trial has the same losses on a CPU, but other times.
        trial.finish([point | {"seconds": 9.0} for point in POINTS])
    assert (trial.get_run().info.run_id, trial.get_run().info.status) == (run_id, "FINISHED")
    assert trial.get_curve("loss") == [(1, 3), (2, 2), (3, 1)]
    assert trial.get_curve("dev_chrfpp") == [(2, 20), (3, 30)]
    assert trial.get_curve("seconds") == [(1, 9), (2, 9), (3, 9)]


@pytest.mark.parametrize(
    "final_points", [[POINTS[0], POINTS[1] | {"loss": 2.5}], POINTS[:1]], ids=["value", "length"]
)
def test_run_is_replaced_if_a_resumed_trial_contradicts_it(trial, storage, final_points):
    with tracker.track_sweeps(storage, trial.sweep, is_running=True):
        trial.save_points(POINTS[:2])
        trial.wait_for_run("RUNNING", loss=2)
        trial.finish(final_points)
    assert trial.get_curve("loss") == [(point["step"], point["loss"]) for point in final_points]


def test_run_is_killed_with_its_worker_and_with_its_driver(trial, storage, g2t, mlflow_runs):
    with (
        pytest.raises(KeyboardInterrupt),
        tracker.track_sweeps(storage, trial.sweep, is_running=True),
    ):
        trial.save_points(POINTS[:1])
        trial.wait_for_run("RUNNING", loss=3)
        trial.save_points(POINTS[:1], age_seconds=STATUS_TIMEOUT_SECONDS)
        trial.wait_for_run("KILLED", loss=3)
        trial.save_points(POINTS[:2])
        trial.wait_for_run("RUNNING", loss=2)
        g2t("report")  # Another command leaves the running trial to its driver.
        assert trial.get_run().info.status == "RUNNING"
        raise KeyboardInterrupt
    wait_until(lambda: {run.info.status for run in mlflow_runs()} == {"KILLED"})

    g2t("report")
    assert trial.get_curve("loss") == [(1, 3), (2, 2)]
    assert trial.get_run().data.tags["g2t.problem"] == "Interrupted."
    states = [(run.info.status, run.info.end_time - run.info.start_time) for run in mlflow_runs()]
    assert states == [("KILLED", 100_000)] * 3


def test_candidate_that_a_search_adds_is_shown_while_it_trains(trial, storage, mlflow_runs):
    (row,) = trial.sweep.record.rows
    row.candidate_target = 2
    with tracker.track_sweeps(storage, trial.sweep, is_running=True):
        wait_until(lambda: mlflow_runs("configuration"))
        row.candidates.append(Candidate({}, row.candidates[0].config, ["new"], ["new-model"]))
        save_status(storage, "new-model", POINTS)
        trial.wait_for_run("RUNNING", loss=1)
    assert {run.info.status for run in mlflow_runs()} == {"KILLED"}


def test_stopped_trial_keeps_its_curves(trial, storage):
    trial.save_points(POINTS[:2], age_seconds=3600)
    (name,) = trial.sweep.list_required_trials()
    trial.sweep.record.stopped[name] = {"step": 2, "dev_chrf++": 20.0}
    tracker.Tracker(storage, [trial.sweep], is_running=False).close()
    assert trial.get_run().info.status == "KILLED"
    assert trial.get_curve("loss") == [(1, 3), (2, 2)]
    assert trial.get_curve("dev_chrfpp") == [(2, 20)]


def test_poll_reads_few_of_many_pending_trials_and_finds_all_running_ones(storage, monkeypatch):
    rows = [SweepRow({}, [Candidate({}, {}, [f"t{n}"], [f"m{n}"])]) for n in range(1000)]
    sweep = Sweep(SweepRecord("large", "sweep", "quick", "grid", [1], rows, 0), {})
    for model_name in ("m0", "m999"):
        save_status(storage, model_name, POINTS)
    save_status(storage, "m1", POINTS, age_seconds=3600)
    storage.write("models/m2/progress/status.json", b"damaged")
    read_keys, read = [], storage.read
    monkeypatch.setattr(storage, "read", lambda key: read_keys.append(key) or read(key))

    monitor = TrainingMonitor(storage)
    monitor.poll_statuses([sweep])
    assert set(monitor.get_progress(sweep, (), is_running=True)) == {"t0"}
    for _ in range(1000 // PROBE_COUNT + 1):
        read_keys.clear()
        monitor.poll_statuses([sweep])
        assert len(read_keys) <= 2 * PROBE_COUNT + 2
    assert set(monitor.get_progress(sweep, (), is_running=True)) == {"t0", "t999"}
