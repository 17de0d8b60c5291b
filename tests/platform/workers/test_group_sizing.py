from dataclasses import replace

import pytest

from g2t_platform.workers import group_sizing
from g2t_platform.workers.group_sizing import compute_max_group_size, count_trials_per_gpu
from g2t_platform.workers.resources import ResourceAllocation

GIB = 1 << 30


@pytest.fixture
def get_trial(plan, monkeypatch):
    """A function that returns a system's trial, which needs 5 GiB and 2 GiB for each member."""
    monkeypatch.setattr(group_sizing, "estimate_group_bytes", lambda *_: (5 * GIB, 2 * GIB))
    return lambda system: next(iter(plan("fusion", f"system={system}", "seeds=1").trials.values()))


@pytest.mark.parametrize(("gibibytes", "expected_size"), [(4, 1), (16, 2), (40, 11), (80, 16)])
def test_group_fits_the_memory_of_the_gpu(get_trial, gibibytes, expected_size):
    allocation = ResourceAllocation(1, 1, 4, 1, gpu_bytes=gibibytes * GIB + 1000)
    assert compute_max_group_size(get_trial("saca_dgp"), allocation) == expected_size


def test_requested_size_applies_only_to_trials_that_can_be_grouped(get_trial):
    allocation = ResourceAllocation(1, 1, 1, 0, group_size=3)
    assert compute_max_group_size(get_trial("saca_dgp"), allocation) == 3
    assert compute_max_group_size(get_trial("bdcc"), allocation) == 1
    assert compute_max_group_size(get_trial("adapt"), replace(allocation, workers_per_trial=2)) == 1


def test_only_ungrouped_trials_share_a_gpu(get_trial):
    assert count_trials_per_gpu([get_trial("saca_dgp")], 80 * GIB) == 1
    counts = [count_trials_per_gpu([get_trial("bdcc")], size * GIB) for size in (8, 24, 80)]
    assert counts == [1, 2, 4]


def test_halving_the_workers_per_gpu_doubles_their_share():
    assert ResourceAllocation(8, 1, 2, 0.25).halve_workers_per_gpu() == ResourceAllocation(
        4, 1, 2, 0.5
    )
