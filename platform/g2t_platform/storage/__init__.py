"""Stores results in a directory or an S3 bucket, behind one interface."""

import os
from pathlib import Path

from g2t_core.errors import UserError
from g2t_platform.storage.base import Storage, StorageError
from g2t_platform.storage.local import LocalStorage
from g2t_platform.utils.paths import get_home_directory

__all__ = ["Storage", "StorageError", "open_storage"]


def open_storage(uri: str | Path | None = None, was_reachable: bool = False) -> Storage:
    """Return the storage at `uri`.

    Args:
        uri: A directory or `s3://bucket/prefix`. Default: `G2T_STORAGE`, else `G2T_HOME/storage`.
        was_reachable: Whether another process has reached this storage. If so, a transient S3
            error is retried even on the first request.

    Raises:
        UserError: `uri` has another scheme, or contains credentials.
    """
    uri = str(uri or os.environ.get("G2T_STORAGE") or get_home_directory() / "storage")
    scheme, separator, location = uri.partition("://")
    if not separator:
        return LocalStorage(Path(uri).expanduser().resolve())
    bucket, _, prefix = location.partition("/")
    if scheme.lower() != "s3" or not bucket or "@" in bucket:
        # The message omits the value, which may contain a password.
        raise UserError(
            "G2T_STORAGE must be a directory or s3://bucket/prefix, without credentials"
        )
    from g2t_platform.storage.s3 import S3Storage  # boto3 is slow to import

    return S3Storage(bucket, prefix.strip("/"), was_reachable)
