"""Sets up the `torch.distributed` rendezvous of a trial's workers."""

import os
import secrets
from typing import Any

import ray.train
from ray.train.torch import TorchConfig
from ray.train.torch.config import (
    _set_torch_distributed_env_vars,
    _setup_torch_process_group,
    _TorchBackend,
)

from g2t_platform.cluster.head import get_symlink_path
from g2t_platform.cluster.processes import CLUSTER_NAME_VARIABLE


class LoopbackTorchConfig(TorchConfig):
    """A `TorchTrainer`'s `torch_config`, which uses a file store on a local cluster.

    PyTorch's default store listens on every interface, without a token, and looks up its peers
    in DNS. Other clusters keep the default store, which multi-node training needs.
    """

    @property
    def backend_cls(self) -> type[_TorchBackend]:
        return _FileStoreBackend


class _FileStoreBackend(_TorchBackend):
    """Initializes the process group through a file if the cluster is local."""

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        if CLUSTER_NAME_VARIABLE not in os.environ:
            return super().on_start(worker_group, backend_config)
        uses_gpu = worker_group.get_resources_per_worker().get("GPU")
        backend = backend_config.backend or ("nccl" if uses_gpu else "gloo")
        store_path = (
            get_symlink_path(os.environ[CLUSTER_NAME_VARIABLE])
            / f"rendezvous-{secrets.token_hex(8)}"
        )
        worker_group.execute(
            _join_process_group, backend, store_path.as_uri(), backend_config.timeout_s
        )


def _join_process_group(backend: str, uri: str, timeout_seconds: int) -> None:
    """Join the process group whose file store is at `uri`. This runs in each worker."""
    context = ray.train.get_context()
    rank = context.get_world_rank()
    world_size = context.get_world_size()
    _set_torch_distributed_env_vars()
    _setup_torch_process_group(backend, rank, world_size, uri, timeout_seconds)
