"""Tells a head how far its cluster can grow: `announce_size.py WORKERS CPUS GPUS`, per worker.

A sweep sizes itself by this record, which Ray defines but its autoscalers never write. Without it,
a cluster that has scaled to zero looks as if no trial could ever be placed.
"""

import sys

from ray._private.services import canonicalize_bootstrap_address_or_die
from ray._raylet import (  # type: ignore[attr-defined]
    GCS_AUTOSCALER_CLUSTER_CONFIG_KEY,
    GCS_AUTOSCALER_STATE_NAMESPACE,
    GcsClient,
)
from ray.core.generated.autoscaler_pb2 import (  # type: ignore[attr-defined]
    ClusterConfig,
    NodeGroupConfig,
)


def announce_cluster_size(head: GcsClient, workers: int, cpus: int, gpus: int) -> None:
    """Store on `head` that up to `workers` nodes, each with `cpus` and `gpus`, can start."""
    group = NodeGroupConfig(name="gpu", max_count=workers, resources={"CPU": cpus, "GPU": gpus})
    head.internal_kv_put(
        GCS_AUTOSCALER_CLUSTER_CONFIG_KEY.encode(),
        ClusterConfig(node_group_configs=[group]).SerializeToString(),
        overwrite=True,
        namespace=GCS_AUTOSCALER_STATE_NAMESPACE.encode(),
    )


if __name__ == "__main__":
    address = canonicalize_bootstrap_address_or_die("auto")
    announce_cluster_size(GcsClient(address=address), *map(int, sys.argv[1:]))
