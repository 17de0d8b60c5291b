import pytest
from hypothesis import given
from hypothesis import strategies as st

from g2t_core.errors import UserError
from g2t_platform.workers.resources import ResourceAllocation, ResourceConfig, allocate_resources

LAPTOP_NODES = [{"CPU": 2, "memory": 14e9}]
GPU_CLUSTER_NODES = [{"CPU": 0, "memory": 8e9}, *[{"CPU": 32, "GPU": 4, "memory": 200e9}] * 2]


@pytest.mark.parametrize(
    ("nodes", "settings", "trial_count", "expected"),
    [
        (LAPTOP_NODES, {}, 11, ResourceAllocation(2, 1, 1, 0)),
        (LAPTOP_NODES, {}, 1, ResourceAllocation(1, 1, 2, 0)),
        (LAPTOP_NODES, {"workers": 2}, 11, ResourceAllocation(1, 2, 1, 0)),
        (LAPTOP_NODES, {"concurrency": 1}, 11, ResourceAllocation(1, 1, 2, 0)),
        ([{"CPU": 8, "memory": 9e9}], {}, 11, ResourceAllocation(2, 1, 4, 0)),
        ([{"CPU": 8, "memory": 1e9}], {}, 11, ResourceAllocation(1, 1, 8, 0)),
        (GPU_CLUSTER_NODES, {}, 28, ResourceAllocation(8, 1, 4, 1)),
        (GPU_CLUSTER_NODES, {"workers": 4}, 28, ResourceAllocation(2, 4, 4, 1)),
        (GPU_CLUSTER_NODES, {"trials_per_gpu": 3}, 28, ResourceAllocation(24, 1, 2, 0.3333)),
        (GPU_CLUSTER_NODES, {"gpu": False}, 4, ResourceAllocation(4, 1, 16, 0)),
    ],
)
def test_allocation_prefers_concurrency_within_cluster_limits(
    nodes, settings, trial_count, expected
):
    assert allocate_resources(ResourceConfig(**settings), nodes, trial_count) == expected


@pytest.mark.parametrize(
    ("nodes", "settings"),
    [
        (LAPTOP_NODES, {"gpu": True}),
        (LAPTOP_NODES, {"workers": 3}),
        (GPU_CLUSTER_NODES, {"threads": 33}),
        (GPU_CLUSTER_NODES, {"workers": 9}),
    ],
)
def test_trial_larger_than_the_cluster_is_rejected(nodes, settings):
    with pytest.raises(UserError, match="can never place"):
        allocate_resources(ResourceConfig(**settings), nodes, 4)


@given(st.lists(st.integers(1, 40), min_size=3, max_size=5), st.integers(1, 3), st.integers(1, 50))
def test_allocated_workers_fit_on_the_nodes(free_cores, worker_count, trial_count):
    allocation = allocate_resources(
        ResourceConfig(workers=worker_count), [{"CPU": count} for count in free_cores], trial_count
    )
    for _ in range(allocation.concurrency * allocation.workers_per_trial):
        free_cores[free_cores.index(max(free_cores))] -= allocation.threads_per_worker
    assert min(free_cores) >= 0
