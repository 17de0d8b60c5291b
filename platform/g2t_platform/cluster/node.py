"""The process that starts a loopback-only Ray node, monitors it and terminates it.

`Head.launch_node` runs it with the arguments `DIRECTORY PORT shared|private`. It builds Ray's
`Node` itself, because `ray start` has no option for either change that `LocalNode` makes.
"""

import os
import select
import shutil
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from ray._private.node import Node
from ray._private.parameter import RayParams
from ray._private.utils import write_ray_address

from g2t_platform.cluster import processes
from g2t_platform.cluster.environment import list_run_variables, override_environment
from g2t_platform.cluster.head import Head, HeadRecord, get_symlink_path

# 127.0.0.1, spelt so that Ray does not recognise it. A plain `ray job submit` replaces the usual
# spelling with the machine's network address, found by a route look-up, where nothing listens.
LOOPBACK_ALIAS = "[::ffff:127.0.0.1]"


class LocalNode(Node):
    """A Ray node that advertises a loopback address and does not probe cloud metadata."""

    def start_raylet(self, *arguments: Any, **options: Any) -> None:
        # Ray's commands read the address from the raylet's command line. If the alias were set
        # earlier, the autoscaler would receive it and listen on every interface.
        self._gcs_address = f"{LOOPBACK_ALIAS}:{self._ray_params.gcs_server_port}"
        super().start_raylet(*arguments, **options)

    def start_api_server(self, **options: Any) -> None:
        # This server probes the clouds' metadata addresses, even with usage statistics off,
        # unless HOME contains a cluster launcher config. Other processes keep the real HOME.
        temp_directory = self.get_temp_dir_path()
        Path(temp_directory, "ray_bootstrap_config.yaml").write_text("{}\n")
        with override_environment({"HOME": temp_directory}):
            super().start_api_server(**options)


def choose_port(port: int) -> int:
    """Return `port` if it is free, else 0, which lets the system choose a port."""
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return port
    return 0


def run_node(head: Head, cluster_name: str, port: int, shared: bool) -> None:
    """Start Ray, save the head's record, and block until the driver or a Ray process exits."""
    symlink = get_symlink_path(cluster_name)
    symlink.symlink_to(head.directory)
    parameters = RayParams(
        node_ip_address="127.0.0.1",
        temp_dir=str(symlink),
        # Ray Train polls the dashboard's API; without it, each trial ends with a 12 s timeout.
        include_dashboard=True,
        dashboard_host="127.0.0.1",
        dashboard_port=choose_port(port),  # type: ignore[arg-type]
        dashboard_agent_listen_port=0,
        gcs_server_port=0,
        no_monitor=not shared,
    )
    node = LocalNode(parameters, head=True, shutdown_at_exit=False, spawn_reaper=True)
    # Jobs read this file to distinguish their cluster from others on this machine.
    write_ray_address(node.gcs_address, str(symlink))
    dashboard = f"http://{node.webui_url}"
    token_path = os.environ["RAY_AUTH_TOKEN_PATH"]
    head.save_record(
        HeadRecord(
            cluster_name,
            node.gcs_address,
            dashboard,
            token_path,
            str(Path.cwd()),
            list_run_variables(os.environ),
        )
    )
    # A private node's stdin is a pipe from its driver, which closes even if the driver is killed.
    driver_pipes = [] if shared else [sys.stdin]
    while not select.select(driver_pipes, [], [], 1)[0]:
        if dead_processes := node.dead_processes():
            process_type, _ = dead_processes[0]
            sys.exit(f"Ray process {process_type} has exited")


def main(directory: str, port: str, kind: str) -> None:
    """Run the node until it is stopped, then terminate all processes of its cluster."""
    head = Head(Path(directory))
    cluster_name = os.environ[processes.CLUSTER_NAME_VARIABLE]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            run_node(head, cluster_name, int(port), shared=kind == "shared")
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        processes.terminate_cluster_processes(cluster_name)
        get_symlink_path(cluster_name).unlink(missing_ok=True)
    # Not reached if Ray failed, so that its logs are kept.
    if kind == "private":
        shutil.rmtree(directory)


if __name__ == "__main__":
    main(*sys.argv[1:])
