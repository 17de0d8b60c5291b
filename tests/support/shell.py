"""Runs commands as a user would, with an isolated home, working directory and Ray address file."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

# Prints the environment, code paths and cluster address of a driver and of one worker.
PROBE_SCRIPT = """#!/usr/bin/env python
import json, os, sys
import ray
from g2t_platform.cluster import connect_to_ray

def describe_process():
    import g2t_core, g2t_platform.utils.paths
    return {
        "variables": dict(os.environ),
        "code": [g2t_core.__file__, g2t_platform.__file__, g2t_platform.utils.paths.__file__],
        "runtime_env": dict(ray.get_runtime_context().runtime_env),
        "address": ray.get_runtime_context().gcs_address,
    }

with connect_to_ray():
    worker = ray.get(ray.remote(describe_process).remote())
    report = {"driver": describe_process(), "worker": worker, "argv": sys.argv[1:]}
print("PROBE_REPORT", json.dumps(report))
"""


class Shell:
    """Runs subprocesses in `root`/project, with a minimal environment and `root` as HOME."""

    def __init__(self, root):
        self.directory = root / "project"
        self.variables = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
            "HOME": str(root),
            "RAY_TMPDIR": str(root),
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.write_script("probe.py", PROBE_SCRIPT)

    def write_script(self, name, text):
        """Write the executable script jobs/`name`."""
        path = self.directory / "jobs" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)

    def start_command(self, *command, **variables):
        """Start `command` with the extra environment `variables`, and return its process."""
        return subprocess.Popen(
            command,
            cwd=self.directory,
            env=self.variables | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run_command(self, *command, expected_status=0, **variables):
        """Run `command`, assert its exit status, and return its stdout and stderr."""
        process = self.start_command(*command, **variables)
        output = process.communicate(timeout=400)[0]
        assert process.returncode == expected_status, output
        return output

    def run_probe(self, *command, **variables):
        """Run a `command` that executes jobs/probe.py, and return the probe's report."""
        output = self.run_command(*command, **variables)
        return json.loads(output.partition("PROBE_REPORT")[2].splitlines()[0])


def is_alive(process):
    """Return whether `process` is running and is not a zombie."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition):
    """Poll `condition` until it is true, and fail after a timeout of 120 seconds."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)
