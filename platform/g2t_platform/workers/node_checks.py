"""Checks that a worker runs before training, because its node can differ from the driver's."""

import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from g2t_core.errors import UserError
from g2t_platform.storage import Storage, StorageError


@contextmanager
def write_storage_marker(storage: Storage) -> Iterator[str]:
    """Keep an empty file in `storage` for the duration of the block, and yield its key.

    The key is random, so a node-local directory cannot contain it from an earlier run or a copy.
    """
    marker_key = f"drivers/{secrets.token_hex(8)}"
    storage.write(marker_key, b"")
    try:
        yield marker_key
    finally:
        # A leftover marker is harmless, and this error would hide the one that ended the block.
        with suppress(StorageError):
            storage.delete(marker_key)


def check_storage(storage: Storage, marker_key: str) -> None:
    """Check that this node reads the driver's storage and can write to it.

    Raises:
        UserError: If `marker_key` is missing, which means that the storage is not shared.
        StorageError: If a read or write fails. The trial is retried, as after any outage.
    """
    try:
        is_shared = storage.read(marker_key) is not None
        if is_shared:
            storage.write(marker_key, b"")
    except StorageError as error:
        raise StorageError(
            f"{error}; every node needs read and write access to G2T_STORAGE "
            "(for S3, credentials in the node's own environment)"
        ) from error
    if not is_shared:
        raise UserError(
            f"storage {storage.root} is not shared with the driver; set G2T_STORAGE to "
            "s3://bucket/prefix or to a directory that every node mounts at the same path"
        )


@contextmanager
def add_node_name_to_errors() -> Iterator[None]:
    """Prefix the message of a `UserError` from the block with this Ray node's name."""
    from ray.util import get_node_ip_address

    try:
        yield
    except UserError as error:
        node_name = format_node_name(socket.gethostname(), get_node_ip_address())
        error.args = (f"on {node_name}: {error}",)
        raise


def format_node_name(hostname: str, address: str) -> str:
    """Return a node's name as messages show it.

    >>> format_node_name("gpu-3", "10.0.0.7")
    'node gpu-3 (10.0.0.7)'
    """
    return f"node {hostname} ({address})"
