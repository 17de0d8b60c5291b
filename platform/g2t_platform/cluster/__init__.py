"""Connects to an existing Ray cluster, or starts one on this machine."""

from g2t_platform.cluster.connection import connect_to_ray, start_private_cluster

__all__ = ["connect_to_ray", "start_private_cluster"]
