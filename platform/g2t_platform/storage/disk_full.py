"""Recognises a full disk in the errors of any library."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

from g2t_platform.storage.base import StorageError


@contextmanager
def translate_disk_full_error(advice: str) -> Iterator[None]:
    """Turn a full disk or an exceeded quota into a `StorageError` that ends with `advice`."""
    try:
        yield
    except StorageError:
        raise
    except Exception as error:
        # Match the message, because safetensors and tokenizers raise no `OSError`.
        for cause in map(os.strerror, (errno.ENOSPC, errno.EDQUOT)):
            if cause in str(error):
                raise StorageError(f"{cause}; {advice}") from error
        raise
