"""Reports trials whose workers Ray cannot place, which would otherwise wait silently."""

import math

import ray
from ray._common.constants import HEAD_NODE_RESOURCE_NAME
from ray._private.state import available_resources_per_node, state
from ray.core.generated.gcs_pb2 import PlacementGroupTableData  # type: ignore[attr-defined]

from g2t_platform.utils.progress import print_status
from g2t_platform.workers.resources import Node, ResourceAllocation, sum_resource

POLL_INTERVAL_SECONDS = 5
REPORT_DELAY_SECONDS = 10
"""Ray reserves free resources in milliseconds, so a longer wait indicates a shortage."""
REPORT_INTERVAL_SECONDS = 60


class PlacementMonitor:
    """Polls Ray for this job's pending workers, and prints what they wait for."""

    def __init__(self, allocation: ResourceAllocation) -> None:
        self._allocation = allocation
        self._waiting_count = 0
        self._pending_since: float | None = None
        self._polled_at = -math.inf
        self._reported_at = -math.inf
        self._last_message = ""

    def poll_waiting_trials(self, now: float, queued_count: int) -> int:
        """Return how many trials wait for resources, and print the cause if it has changed.

        Args:
            now: The value of `time.monotonic()`.
            queued_count: The number of trials that no worker has taken.
        """
        if now - self._polled_at < POLL_INTERVAL_SECONDS:
            return self._waiting_count
        self._polled_at = now
        # Ray Train replaces a pending placement group every minute, which resets the group's age.
        pending_count = min(queued_count, count_pending_workers())
        if not pending_count:
            self._pending_since = None
            self._waiting_count = 0
            self._last_message = ""
        elif self._pending_since is None:
            self._pending_since = now
        elif now - self._pending_since >= REPORT_DELAY_SECONDS:
            self._waiting_count = pending_count
            self._report_shortage(now)
        return self._waiting_count

    def _report_shortage(self, now: float) -> None:
        """Print the required and the free resources, unless that would repeat a recent line."""
        if now - self._reported_at < REPORT_INTERVAL_SECONDS:
            return
        message = describe_shortage(self._waiting_count, self._allocation, get_free_resources())
        if message != self._last_message:
            self._last_message = message
            self._reported_at = now
            print_status(message)


def count_pending_workers() -> int:
    """Return the number of this job's worker groups that Ray has not placed."""
    job_id = ray.get_runtime_context().get_job_id()
    # `ray.util.placement_group_table` omits the job, and other jobs may be waiting too.
    table = state._connect_and_get_accessor().get_placement_group_table()
    return sum(
        group.state == PlacementGroupTableData.PENDING
        and group.creator_job_id.hex() == job_id
        # The groups of Tune trials reserve this resource, and no CPU.
        and HEAD_NODE_RESOURCE_NAME not in group.bundles[0].unit_resources
        for group in map(PlacementGroupTableData.FromString, table)
    )


def get_free_resources() -> dict[str, Node]:
    """Return the unreserved resources of each running node, by node ID."""
    free_by_node = available_resources_per_node()
    return {
        node["NodeID"]: free_by_node.get(node["NodeID"], {})
        for node in ray.nodes()
        if node["Alive"]
    }


def describe_shortage(
    trial_count: int, allocation: ResourceAllocation, free_by_node: dict[str, Node]
) -> str:
    """Return a message with the resources that a trial needs and those that are free."""
    nodes = [
        free
        for node_id, free in free_by_node.items()
        if node_id not in allocation.excluded_node_ids
    ]
    required = f"{allocation.threads_per_worker} CPU(s)"
    available = f"{sum_resource(nodes, 'CPU'):g} CPU(s)"
    if allocation.gpus_per_worker:
        required += f" and {allocation.gpus_per_worker:.2g} GPU"
        available += f" and {sum_resource(nodes, 'GPU'):g} GPU(s)"
    return (
        f"{trial_count} trial(s) waiting for resources: "
        f"each needs {allocation.workers_per_trial} worker(s) with {required} on one node; "
        f"free on {len(nodes)} node(s): {available}. They start when "
        "resources are released or a node joins; `ray status` shows the usage and the autoscaler."
    )
