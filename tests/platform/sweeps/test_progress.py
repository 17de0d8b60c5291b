import pytest

from g2t_platform.sweeps.outcomes import describe_finished_trial
from g2t_platform.workers import placement
from g2t_platform.workers.placement import PlacementMonitor, describe_shortage
from g2t_platform.workers.resources import ResourceAllocation
from tests.support.fake_results import make_trial_record


@pytest.fixture
def poll_monitor(monkeypatch):
    """A function that polls a monitor once per simulated second, with given pending counts."""

    def collect_waiting_counts(pending_counts):
        monitor = PlacementMonitor(ResourceAllocation(2, 1, 4, 0))
        waiting_counts = []
        monkeypatch.setattr(placement, "get_free_resources", lambda: {"a": {"CPU": 3}})
        monkeypatch.setattr(
            placement, "count_pending_workers", lambda: pending_counts[len(waiting_counts)]
        )
        for now in range(len(pending_counts)):
            waiting_counts.append(monitor.poll_waiting_trials(now, 1000))
        return waiting_counts

    return collect_waiting_counts


def test_short_waits_are_not_reported(poll_monitor, capsys):
    assert not any(poll_monitor(([1] * 9 + [0] * 6) * 10))
    assert capsys.readouterr().err == ""


def test_long_wait_is_reported_once_and_cleared(poll_monitor, capsys):
    assert poll_monitor([2] * 300 + [0] * 5) == [0] * 10 + [2] * 290 + [0] * 5
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(
        "2 trial(s) waiting for resources: each needs 1 worker(s) with 4 CPU(s) on one node; "
        "free on 1 node(s): 3 CPU(s)."
    )


def test_changing_counts_are_reported_once_a_minute(poll_monitor, capsys):
    poll_monitor(range(200, 20, -1))
    assert len(capsys.readouterr().err.splitlines()) == 3


def test_excluded_nodes_do_not_count_as_free():
    free_by_node = {"excluded": {"CPU": 8, "GPU": 1}, "busy": {"CPU": 2}}
    message = describe_shortage(1, ResourceAllocation(1, 2, 4, 1, ("excluded",)), free_by_node)
    assert "2 worker(s) with 4 CPU(s) and 1 GPU on one node" in message
    assert "free on 1 node(s): 2 CPU(s) and 0 GPU(s)" in message


@pytest.mark.parametrize(
    ("result_overrides", "expected_suffix"),
    [
        ({}, ""),
        ({"planned_steps": None}, ""),
        ({"planned_steps": 600}, ""),
        (
            {"planned_steps": 2000},
            "; stopped early at step 600 of 2,000 (train.patience), keeping step 100",
        ),
    ],
)
def test_finished_trial_mentions_early_stopping(result_overrides, expected_suffix):
    result = {"scores": {"dev": {"bleu": 12.5}}, "steps": 600, "best_step": 100} | result_overrides
    trial = make_trial_record(predictions={"dev": ["a"]}, **result)
    assert describe_finished_trial(trial) == f"finished with dev BLEU 12.50{expected_suffix}"
