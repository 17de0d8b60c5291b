"""Simulated machines: groups of processes with their own `HOME`, `G2T_HOME` and `TMPDIR`."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil

from g2t_platform.utils.telemetry import TELEMETRY_OPT_OUTS
from tests.support.shell import is_alive

UNSHARE = ["unshare", "--map-root-user"]


class Program(psutil.Popen):
    """A process whose output goes to a file, which remains after a failed test."""

    def __init__(self, command, log, **options):
        with log.open("wb") as file:
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
            super().__init__([*map(str, command)], start_new_session=True, **streams, **options)
        self.log = log

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def wait_for_exit(self, status=0, seconds=900):
        assert self.wait(seconds) == status, self.output
        return self.output

    def wait_until(self, condition, seconds=600):
        """Wait until `condition` returns a true value. Fail if this program exits first."""
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert self.poll() is None and time.monotonic() < deadline, self.output
            time.sleep(0.2)
        return value

    def list_processes(self):
        return [*filter(is_alive, [self, *self.children(recursive=True)])] if is_alive(self) else []

    def kill_all(self):
        """Suspend and then kill all processes, so that none sees another end, as in a power cut."""
        processes = self.list_processes()
        for send in (psutil.Process.suspend, psutil.Process.kill):
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    send(process)
        self.wait()


class Machine:
    def __init__(self, directory, **variables):
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.programs = []
        self._numbers = count(1)
        self.variables = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
            "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
            "AWS_EC2_METADATA_DISABLED": "true",
            "CUDA_VISIBLE_DEVICES": "",
            "HF_HUB_OFFLINE": "1",
            "OMP_NUM_THREADS": "1",
            "PYTHONUNBUFFERED": "1",
            **TELEMETRY_OPT_OUTS,
            **self.get_path_variables(directory),
            **variables,
        }

    def get_path_variables(self, disk):
        path_variables = dict.fromkeys(["HOME", "TMPDIR", "RAY_TMPDIR"], str(disk))
        return path_variables | {"G2T_HOME": str(disk / f"g2t-{self.directory.name}")}

    def start(self, *command, cwd=None, **variables):
        log = self.directory / f"{next(self._numbers)}-{Path(command[0]).name}.log"
        program = Program(command, log, cwd=cwd or self.directory, env=self.variables | variables)
        self.programs.append(program)
        return program

    def run(self, *command, status=0, **options):
        return self.start(*command, **options).wait_for_exit(status)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for program in reversed(self.programs):
            program.kill_all()
