"""Starts, records and stops a Ray head on this machine."""

import json
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from g2t_core.errors import UserError
from g2t_platform.cluster import processes
from g2t_platform.cluster.environment import (
    LOOPBACK_VARIABLES,
    RAY_TRAIN_VARIABLES,
    resolve_environment_paths,
)
from g2t_platform.utils.paths import get_home_directory

_NODE_VARIABLES = {
    # Process titles would overwrite the environment, including the cluster name.
    "SPT_NOENV": "1",
    # Jobs and trials have their own variables, so they cannot use prestarted workers.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    # By default `ray job stop` allows three seconds, too short to close many MLflow runs.
    "RAY_JOB_STOP_WAIT_TIME_S": "30",
    # Use any free port, so that several heads do not conflict.
    "AUTOSCALER_METRIC_PORT": "0",
    "DASHBOARD_METRIC_PORT": "0",
}


@dataclass(frozen=True)
class HeadRecord:
    """Describes a started head. The field names are keys in `head.json`."""

    name: str
    """The random cluster name that identifies the head's processes."""
    address: str = ""
    """The GCS address, which is empty until Ray has started."""
    dashboard: str = ""
    token_path: str = ""
    directory: str = ""
    """The working directory of jobs."""
    choices: Sequence[str] = ()
    """The names of the run variables, such as `G2T_STORAGE`, that the head started with."""


def get_symlink_path(cluster_name: str) -> Path:
    """Return the short symlink through which Ray accesses the head's directory.

    The path of a Unix socket is limited to about 100 bytes.
    """
    return Path("/tmp", f"g2t-{cluster_name}")


def ensure_token(path: Path) -> None:
    """Create a token file that only its owner can read, unless `path` already has a token."""
    if not (path.exists() and path.read_bytes().strip()):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        path.write_text(secrets.token_hex(32))


@dataclass(frozen=True)
class Head:
    """A local Ray head whose record and logs are in `directory`."""

    directory: Path

    @property
    def _record_path(self) -> Path:
        return self.directory / "head.json"

    def save_record(self, record: HeadRecord) -> None:
        """Write `record` to `head.json` atomically."""
        temp_path = self._record_path.with_suffix(".tmp")
        temp_path.write_text(json.dumps({"format": 1, "head": asdict(record)}))
        temp_path.replace(self._record_path)

    def load_record(self) -> HeadRecord | None:
        """Return the record of the last started head, running or not, or None if there is none."""
        try:
            return HeadRecord(**json.loads(self._record_path.read_text())["head"])
        except FileNotFoundError:
            return None

    def get_running_record(self) -> HeadRecord | None:
        """Return the record if the head is running, else None."""
        record = self.load_record()
        if record and record.address and processes.has_process(record.name, "gcs_server"):
            return record
        return None

    def launch_node(
        self, token_path: Path, *, shared: bool, port: int = 0
    ) -> subprocess.Popen[bytes]:
        """Start the node process and return it, without waiting until Ray is ready.

        Args:
            token_path: The authentication token file, which is created if necessary.
            shared: If true, the head accepts jobs and outlives the caller. Otherwise it stops
                when the caller exits.
            port: The preferred dashboard port, or 0 for any free port.
        """
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        ensure_token(token_path)
        record = HeadRecord(secrets.token_hex(6))
        self.save_record(record)
        with (self.directory / "head.log").open("wb") as log:
            command = [sys.executable, "-P", "-m", "g2t_platform.cluster.node", str(self.directory)]
            return subprocess.Popen(
                [*command, str(port), "shared" if shared else "private"],
                env=_build_node_environment(record.name, token_path),
                stdin=subprocess.DEVNULL if shared else subprocess.PIPE,
                stdout=log,
                stderr=log,
                # Ctrl-C must reach only the driver, which needs Ray during its shutdown.
                start_new_session=True,
            )

    def wait_until_ready(self, node_process: subprocess.Popen[bytes]) -> HeadRecord:
        """Wait until Ray has started, and return its record.

        There is no timeout, because each of Ray's startup steps has one.

        Raises:
            UserError: `node_process` exited before Ray was ready.
        """
        while node_process.poll() is None:
            if (record := self.load_record()) and record.address:
                return record
            time.sleep(0.05)
        raise UserError(f"Ray did not start; see {self.directory / 'head.log'}")

    def stop_node(self) -> None:
        """Terminate the head's processes, and delete its symlink and record."""
        if record := self.load_record():
            processes.terminate_cluster_processes(record.name)
            get_symlink_path(record.name).unlink(missing_ok=True)
            self._record_path.unlink(missing_ok=True)


def _build_node_environment(cluster_name: str, token_path: Path) -> Mapping[str, str]:
    """Return the environment of the node process, which all Ray processes inherit."""
    inherited = resolve_environment_paths(os.environ)
    # These would connect the head's processes to another cluster.
    for variable in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS", "RAY_REDIS_ADDRESS"):
        inherited.pop(variable, None)
    # Otherwise Ray sends requests to its own HTTP servers, with the token, through any proxy.
    no_proxy = inherited.get("no_proxy") or inherited.get("NO_PROXY") or "localhost"
    overrides = {
        "no_proxy": no_proxy if no_proxy == "*" else f"{no_proxy},127.0.0.1",
        processes.CLUSTER_NAME_VARIABLE: cluster_name,
        "RAY_AUTH_TOKEN_PATH": str(token_path),
        "G2T_HOME": str(get_home_directory()),
        # A job's `#!/usr/bin/env python` must find the environment that g2t is installed in.
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
    }
    return RAY_TRAIN_VARIABLES | inherited | LOOPBACK_VARIABLES | _NODE_VARIABLES | overrides
