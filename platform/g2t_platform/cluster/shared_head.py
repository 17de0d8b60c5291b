"""Manages the head of `g2t cluster up`, which accepts jobs. There is one per `G2T_HOME`."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from g2t_platform.cluster.head import Head, HeadRecord
from g2t_platform.utils.paths import get_home_directory


def get_head() -> Head:
    """Return the shared head of the current `G2T_HOME`, which may not be running."""
    return Head(get_home_directory() / "ray" / "head")


def start_head(port: int) -> HeadRecord:
    """Start the head unless it is running, and make it the default for `ray job submit`."""
    with _create_lock():
        record = get_head().get_running_record() or _launch_head(port)
    # Another user may own the file, in which case `is_default_head` returns False.
    with suppress(PermissionError):
        address_file = _get_address_file()
        address_file.parent.mkdir(parents=True, exist_ok=True)
        address_file.write_text(record.address)
    return record


def stop_head() -> bool:
    """Stop the head and its jobs, and return whether it was running.

    Its logs are kept until the next `start_head`.
    """
    with _create_lock():
        was_running = get_head().get_running_record() is not None
        _terminate_head()
    return was_running


def is_default_head(record: HeadRecord) -> bool:
    """Return whether Ray's commands select this head when several run on the machine."""
    with suppress(OSError):
        return _get_address_file().read_text() == record.address
    return False


def _launch_head(port: int) -> HeadRecord:
    """Clean up any previous head, start a new one and wait until it is ready."""
    _terminate_head()
    head = get_head()
    shutil.rmtree(head.directory, ignore_errors=True)
    token_path = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or "~/.ray/auth_token")
    try:
        node_process = head.launch_node(token_path.expanduser().resolve(), shared=True, port=port)
        return head.wait_until_ready(node_process)
    except BaseException:
        head.stop_node()
        raise


def _terminate_head() -> None:
    """Stop the head's processes, and delete Ray's address file if it points to this head."""
    head = get_head()
    if (record := head.load_record()) and is_default_head(record):
        _get_address_file().unlink()
    head.stop_node()


def _create_lock() -> FileLock:
    """Return the lock that serializes starting and stopping the head."""
    return FileLock(get_head().directory.with_suffix(".lock"))


def _get_address_file() -> Path:
    """Return the file from which Ray's commands read the address of the default cluster."""
    from ray._common.utils import get_ray_address_file

    return Path(get_ray_address_file(None))
