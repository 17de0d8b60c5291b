from types import SimpleNamespace

import pytest
import ray
import torch
from ray._private.state import state

from g2t_core.errors import UserError
from g2t_platform.workers import gpus
from g2t_platform.workers.gpus import (
    GpuNode,
    check_gpu,
    choose_allocation,
    find_gpu_problem,
)
from g2t_platform.workers.resources import ResourceAllocation, ResourceConfig

GPU_NODE = {"CPU": 8, "GPU": 1}


@pytest.fixture
def set_cluster(monkeypatch):
    """A function that mocks Ray's running nodes, its autoscaling group and the GPU probe."""

    def set_nodes(resources_by_id, unusable_ids=(), autoscaled_count=0):
        nodes = [
            {"NodeID": node_id, "Alive": True, "Resources": resources}
            for node_id, resources in resources_by_id.items()
        ]
        group = SimpleNamespace(resources=GPU_NODE, max_count=autoscaled_count)
        config = SimpleNamespace(node_group_configs=[group])
        unusable = [
            GpuNode(node_id, f"node {node_id}", "its torch lacks CUDA") for node_id in unusable_ids
        ]
        monkeypatch.setattr(ray, "nodes", lambda: nodes)
        monkeypatch.setattr(state, "get_cluster_config", lambda: config)
        monkeypatch.setattr(gpus, "probe_gpu_nodes", lambda: unusable)

    return set_nodes


def test_unusable_gpu_falls_back_to_cpus_with_a_warning(set_cluster, caplog):
    set_cluster({"laptop": GPU_NODE}, ["laptop"])
    assert choose_allocation(ResourceConfig(), 4) == ResourceAllocation(4, 1, 2, 0)
    assert caplog.messages == [
        "Ray advertises a GPU on node laptop, but its torch lacks CUDA; training on CPUs."
    ]


def test_required_gpu_that_is_unusable_is_an_error(set_cluster):
    set_cluster({"laptop": GPU_NODE}, ["laptop"])
    with pytest.raises(UserError, match=r"resources\.gpu=true .* node laptop, .*gpu=false"):
        choose_allocation(ResourceConfig(gpu=True), 4)


def test_disabled_gpu_gives_no_warning(set_cluster, caplog):
    set_cluster({"laptop": GPU_NODE}, ["laptop"])
    assert choose_allocation(ResourceConfig(gpu=False), 4) == ResourceAllocation(4, 1, 2, 0)
    assert not caplog.messages


def test_only_unusable_nodes_are_excluded(set_cluster, caplog):
    set_cluster({"a": GPU_NODE, "b": GPU_NODE, "c": GPU_NODE}, ["a"])
    assert choose_allocation(ResourceConfig(), 4) == ResourceAllocation(2, 1, 4, 1, ("a",))
    assert "training on the other GPU nodes" in caplog.text


@pytest.mark.parametrize("head_cpu_count", [0, 64])
@pytest.mark.parametrize("worker_nodes", [{}, {"a": GPU_NODE}, {"a": GPU_NODE, "b": GPU_NODE}])
def test_cpu_head_uses_the_gpus_of_an_autoscaling_group(
    set_cluster, caplog, head_cpu_count, worker_nodes
):
    set_cluster({"head": {"CPU": head_cpu_count}} | worker_nodes, autoscaled_count=2)
    assert choose_allocation(ResourceConfig(), 4) == ResourceAllocation(2, 1, 4, 1)
    assert not caplog.messages


@pytest.mark.parametrize(("is_built", "cause"), [(False, "without CUDA"), (True, "driver missing")])
def test_worker_check_distinguishes_cpu_build_from_missing_driver(monkeypatch, is_built, cause):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: is_built)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(UserError, match=cause):
        check_gpu()
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert find_gpu_problem() is None
