import re
from types import SimpleNamespace

import pytest
import ray
from ray._private.state import state
from ray.autoscaler._private.kuberay.autoscaling_config import (
    _derive_autoscaling_config_from_ray_cr,
)

from g2t_core.errors import UserError
from g2t_platform.workers.resources import (
    ResourceAllocation,
    ResourceConfig,
    allocate_resources,
    list_cluster_nodes,
)
from infra.announce_size import announce_cluster_size
from tests.infra.files import INFRA, load_document


def read_announced_size(name):
    (numbers,) = re.findall(r"announce_size.py (\d+) (\d+) (\d+)", (INFRA / name).read_text())
    return [int(number) for number in numbers]


def test_each_cluster_announces_the_workers_that_its_autoscaler_may_start():
    cluster = load_document("kuberay/cluster.yaml") | {
        "metadata": {"name": "g2t", "namespace": "g2t"}
    }
    for name, config in [
        ("kuberay/cluster.yaml", _derive_autoscaling_config_from_ray_cr(cluster)),
        ("aws.yaml", load_document("aws.yaml")),
    ]:
        group = config["available_node_types"]["gpu"]
        max_workers = min(group["max_workers"], config["max_workers"])
        assert read_announced_size(name) == [
            max_workers,
            group["resources"]["CPU"],
            group["resources"]["GPU"],
        ]


def test_sweep_on_a_cluster_without_workers_plans_for_the_announced_ones(monkeypatch):
    records = {}
    head = SimpleNamespace(
        internal_kv_put=lambda key, value, overwrite, namespace: records.update(
            {(namespace, key): value}
        ),
        get_internal_kv=lambda namespace, key: records.get((namespace, key)),
    )
    monkeypatch.setattr(state, "_connect_and_get_accessor", lambda: head)
    node = {"NodeID": "head", "Alive": True, "Resources": {"memory": 16e9}}
    monkeypatch.setattr(ray, "nodes", lambda: [node])
    with pytest.raises(UserError, match="can never place"):
        allocate_resources(ResourceConfig(), list_cluster_nodes(), trial_count=20)
    announce_cluster_size(head, workers=8, cpus=6, gpus=1)
    assert allocate_resources(
        ResourceConfig(), list_cluster_nodes(), trial_count=20
    ) == ResourceAllocation(8, 1, 4, 1)
