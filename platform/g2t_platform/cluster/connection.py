"""Connects a driver to Ray, starting a private cluster if none exists."""

import logging
import os
import secrets
import signal
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import g2t_core
from g2t_core.errors import UserError
from g2t_platform.cluster import shared_head
from g2t_platform.cluster.environment import (
    LOOPBACK_VARIABLES,
    get_worker_environment,
    is_secret,
    override_environment,
)
from g2t_platform.cluster.head import Head, HeadRecord
from g2t_platform.utils.paths import get_home_directory


@contextmanager
def connect_to_ray() -> Iterator[None]:
    """Connect to a Ray cluster for the duration of the block.

    In order of preference, the cluster is: the one that this process is connected to; the one in
    `RAY_ADDRESS`, which Ray sets for jobs; the head of `g2t cluster up`; a private cluster that is
    stopped on exit. To stay on loopback, a `TorchTrainer` also needs a `LoopbackTorchConfig`.

    Raises:
        UserError: The cluster cannot be started or reached.
    """
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
        return
    address = os.environ.get("RAY_ADDRESS", "")
    worker_variables = get_worker_environment(os.environ)
    with ExitStack() as stack:
        stack.enter_context(override_environment(worker_variables))
        record = shared_head.get_head().get_running_record()
        if record and address in ("", "auto", record.address, record.dashboard):
            address = stack.enter_context(_use_loopback_head(record))
            # Clear the head's values, so that workers use this driver's storage and profile.
            cleared_variables = {name: "" for name in record.choices if name not in os.environ}
            worker_variables = (
                cleared_variables | {"G2T_HOME": str(get_home_directory())} | worker_variables
            )
        elif address in ("", "local"):
            address = stack.enter_context(start_private_cluster())
            # Its workers inherit this environment, and start faster without a runtime environment.
            worker_variables = {}
        else:
            # Remote nodes use their own G2T_HOME, which has the disk space for their caches.
            worker_variables.pop("G2T_HOME", None)
            if address != "auto":
                _check_reachable(address)
        stack.enter_context(_connect_driver(address, worker_variables))
        yield


@contextmanager
def start_private_cluster() -> Iterator[str]:
    """Run a private Ray cluster for the duration of the block, and yield its address.

    Every `connect_to_ray` inside the block connects to this cluster.
    """
    head = Head(get_home_directory() / "ray" / f"private-{secrets.token_hex(4)}")
    # A separate token prevents an unrelated `ray job submit` or `ray.init` from connecting.
    node_process = head.launch_node(head.directory / "token", shared=False)
    try:
        import ray.tune  # noqa: F401  (this slow import overlaps with the node's startup)

        with _use_loopback_head(head.wait_until_ready(node_process)) as address:
            yield address
    finally:
        node_process.terminate()
        node_process.communicate()
        head.stop_node()


def _check_reachable(address: str) -> None:
    """Raise `UserError` unless `address` accepts a TCP connection.

    Ray itself would retry for many minutes.
    """
    if address.startswith(("http://", "https://")):
        raise UserError(
            "RAY_ADDRESS names a dashboard, which only accepts `ray job submit`; "
            "submit a job, or unset it to run on this machine"
        )
    try:
        url = urlsplit(address if "://" in address else f"//{address}")
        if not (url.hostname and url.port):
            raise ValueError("expected HOST:PORT")
        socket.create_connection((url.hostname, url.port), timeout=20).close()
    except (OSError, ValueError) as error:
        raise UserError(f"cannot reach Ray at RAY_ADDRESS={address}: {error}") from error


@contextmanager
def _use_loopback_head(record: HeadRecord) -> Iterator[str]:
    """Configure this process for the loopback head `record`, and yield the head's address.

    Ray caches the token and the cluster flag, so environment variables alone are not enough.
    """
    from ray._private import ray_constants
    from ray._private.authentication.authentication_token_setup import AuthenticationTokenLoader

    was_cluster_enabled = ray_constants.ENABLE_RAY_CLUSTER
    ray_constants.ENABLE_RAY_CLUSTER = False
    try:
        head_variables = {"RAY_AUTH_TOKEN_PATH": record.token_path, "RAY_ADDRESS": record.address}
        with override_environment(LOOPBACK_VARIABLES | head_variables):
            AuthenticationTokenLoader.instance().reset_cache()
            yield record.address
    finally:
        AuthenticationTokenLoader.instance().reset_cache()
        ray_constants.ENABLE_RAY_CLUSTER = was_cluster_enabled


@contextmanager
def _connect_driver(address: str, worker_variables: Mapping[str, str]) -> Iterator[None]:
    """Connect this process as a driver for the block, preserving its SIGTERM handler."""
    import ray
    from ray.tune.execution.class_cache import ENV_VARS_TO_PROPAGATE

    # Tune would copy AWS keys into each trial's runtime environment, and so into command lines.
    ENV_VARS_TO_PROPAGATE -= {name for name in ENV_VARS_TO_PROPAGATE if is_secret(name)}
    sigterm_handler = signal.getsignal(signal.SIGTERM)
    try:
        _initialize_ray(address, worker_variables)
        # Ray installs a handler that exits. Keep it only if the caller had no handler.
        if callable(sigterm_handler):
            signal.signal(signal.SIGTERM, sigterm_handler)
        yield
    finally:
        ray.shutdown()
        signal.signal(signal.SIGTERM, sigterm_handler)


def _initialize_ray(address: str, worker_variables: Mapping[str, str]) -> None:
    """Call `ray.init`, passing `worker_variables` to the workers in the runtime environment."""
    import ray
    from ray.exceptions import AuthenticationError

    runtime_env = {"env_vars": dict(worker_variables)} if worker_variables else None
    try:
        with (
            # Otherwise Ray rejects variables that the submitted job's environment also sets.
            override_environment({"RAY_OVERRIDE_JOB_RUNTIME_ENV": "1"}),
            # Workers import first from this directory, so it must contain the driver's code.
            chdir(Path(g2t_core.__file__).parents[1]),
        ):
            ray.init(
                address,
                runtime_env=runtime_env,
                logging_level=logging.WARNING,
                # g2t reports trial failures itself, so worker logs are off unless requested.
                log_to_driver=None if "RAY_LOG_TO_DRIVER" in os.environ else False,
            )
    except (AuthenticationError, ConnectionError) as error:
        raise UserError(f"cannot connect to Ray at {address} (RAY_ADDRESS): {error}") from error
