"""Finds and terminates the processes of one local cluster, and no others.

Each process inherits the cluster's random name in an environment variable. Unlike a process id,
the name is never reused, and it still identifies a job that has left its process group or whose
parent has exited.
"""

import os
import time
from contextlib import suppress

import psutil

CLUSTER_NAME_VARIABLE = "RAY_G2T_CLUSTER"
GRACE_PERIOD_SECONDS = 5


def find_cluster_processes(cluster_name: str) -> list[psutil.Process]:
    """Return the cluster's live processes and their descendants, excluding the caller."""
    members = set()
    for process in psutil.process_iter():
        if process not in members and _get_variable(process, CLUSTER_NAME_VARIABLE) == cluster_name:
            with suppress(psutil.Error):
                members |= {process, *process.children(recursive=True)}
    return [process for process in members if process.pid != os.getpid() and _is_alive(process)]


def has_process(cluster_name: str, program: str) -> bool:
    """Return whether the cluster has a live process named `program`."""
    for process in find_cluster_processes(cluster_name):
        with suppress(psutil.Error):
            if process.name() == program:
                return True
    return False


def terminate_cluster_processes(cluster_name: str) -> None:
    """Send SIGTERM to the cluster's jobs, wait for them briefly, then kill all its processes.

    The jobs are stopped first, while Ray is still running, so that they can close their runs.
    """
    members = find_cluster_processes(cluster_name)
    jobs = [process for process in members if _get_variable(process, "RAY_JOB_CONFIG_JSON_ENV_VAR")]
    for process in jobs:
        with suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + GRACE_PERIOD_SECONDS
    while time.monotonic() < deadline and any(map(_is_alive, jobs)):
        time.sleep(0.05)
    # Search again in each iteration, to include processes that have started in the meantime.
    while remaining := {*filter(_is_alive, members), *find_cluster_processes(cluster_name)}:
        for process in remaining:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.05)


def _get_variable(process: psutil.Process, name: str) -> str | None:
    """Return the environment variable `name` of `process`, or None if it is unset or unreadable."""
    with suppress(psutil.Error):
        return process.environ().get(name)
    return None


def _is_alive(process: psutil.Process) -> bool:
    """Return whether `process` is running and is not a zombie."""
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
