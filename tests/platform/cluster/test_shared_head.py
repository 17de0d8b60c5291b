import shutil
import socket
import stat
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest

from g2t_platform.cluster.head import Head, HeadRecord
from tests.support.shell import Shell, is_alive, wait_until

ROOT = Path(__file__).parents[3]

JOB_WITH_ORPHAN_PROCESS = """#!/usr/bin/env python
import os, pathlib, signal, subprocess, sys, time

signal.signal(signal.SIGTERM, lambda *_: sys.exit(pathlib.Path("closed").touch()))
orphan = subprocess.check_output("trap '' TERM; sleep 600 >&- & echo $!", shell=True,
                                 start_new_session=True, text=True)
pathlib.Path("pids.tmp").write_text(f"{os.getpid()} {orphan}")
os.rename("pids.tmp", "pids")
time.sleep(600)
"""


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    return Shell(tmp_path_factory.mktemp("user"))


@pytest.fixture(scope="module")
def home(shell):
    """A G2T_HOME with spaces that exceeds the maximum length of a socket path."""
    return shell.directory / ("state of mine " * 9).strip()


@pytest.fixture
def head(shell, home):
    """A running head whose requested port was in use. Tests share it until one stops it."""
    head = Head(home / "ray" / "head")
    if not head.get_running_record():
        with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
            port = str(occupied_socket.getsockname()[1])
            variables = {"G2T_DATA": "../sets", "G2T_STORAGE": "runs", "HF_TOKEN": "dummy-secret"}
            shell.run_command(
                "g2t", "cluster", "up", "--port", port, G2T_HOME=home.name, **variables
            )
    return head


@pytest.fixture(scope="module", autouse=True)
def head_cleanup(shell, home):
    yield
    shell.run_command("g2t", "cluster", "down", G2T_HOME=str(home))


def test_submitted_job_inherits_environment_of_cluster_up(shell, head, home, ray_cluster):
    report = shell.run_probe("ray", "job", "submit", "--", "jobs/probe.py", "train.lr=1e-3")
    assert report["argv"] == ["train.lr=1e-3"]
    expected = {
        "HOME": shell.variables["HOME"],
        "G2T_HOME": str(home),
        "G2T_DATA": str(shell.directory.parent / "sets"),
        "HF_TOKEN": "dummy-secret",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "RAY_JOB_STOP_WAIT_TIME_S": "30",
    }
    for process in (report["driver"], report["worker"]):
        assert process["address"] == head.load_record().address != ray_cluster
        assert expected.items() <= process["variables"].items()
        assert "dummy-secret" not in str(process["runtime_env"])


def test_workers_use_settings_and_code_of_connecting_driver(shell, head, home):
    stale_package = shell.directory / "g2t_core"
    stale_package.mkdir()
    (stale_package / "__init__.py").touch()
    report = shell.run_probe("jobs/probe.py", G2T_HOME=str(home), G2T_DATA="other")
    shutil.rmtree(stale_package)
    assert report["worker"]["address"] == head.load_record().address
    assert report["worker"]["variables"]["G2T_DATA"] == str(shell.directory / "other")
    assert not report["worker"]["variables"]["G2T_STORAGE"]
    assert report["worker"]["code"] == report["driver"]["code"]


def test_working_dir_upload_supplies_both_packages(shell, head, tmp_path):
    for directory in (ROOT / "g2t_core", ROOT / "platform", shell.directory / "jobs"):
        shutil.copytree(
            directory, tmp_path / directory.name, ignore=shutil.ignore_patterns("*.pyc")
        )
    options = ["--working-dir", tmp_path, "--runtime-env-json", '{"env_vars": {"G2T_X": "1"}}']
    report = shell.run_probe("ray", "job", "submit", *options, "--", "python", "jobs/probe.py")
    for process in (report["driver"], report["worker"]):
        assert all("working_dir_files" in file for file in process["code"]), process["code"]
        assert process["variables"]["G2T_X"] == "1"


def test_dashboard_requires_token_readable_only_by_owner(head):
    record = head.load_record()
    with pytest.raises(HTTPError, match="401"):
        build_opener(ProxyHandler({})).open(f"{record.dashboard}/api/jobs/")
    assert stat.S_IMODE(Path(record.token_path).stat().st_mode) == 0o600


def test_cluster_up_is_idempotent(shell, head, home):
    record = head.load_record()
    assert "Already up" in shell.run_command("g2t", "cluster", "up", G2T_HOME=str(home))
    assert record.dashboard in shell.run_command("g2t", "cluster", "status", G2T_HOME=str(home))
    assert head.get_running_record() == record


def test_cluster_down_terminates_only_its_own_processes(shell, head, home, ray_cluster):
    shell.write_script("orphan_job.py", JOB_WITH_ORPHAN_PROCESS)
    shell.run_command("ray", "job", "submit", "--no-wait", "jobs/orphan_job.py")
    wait_until((shell.directory / "pids").exists)
    job, orphan = map(psutil.Process, map(int, (shell.directory / "pids").read_text().split()))
    raylet = next(parent for parent in job.parents() if parent.name() == "raylet")
    head_processes = [orphan, raylet.parent(), *raylet.parent().children(recursive=True)]
    other_raylets = [
        child for child in psutil.Process().children(recursive=True) if child.name() == "raylet"
    ]

    shell.run_command("g2t", "cluster", "down", G2T_HOME=str(home))

    assert (shell.directory / "closed").exists()
    assert not any(map(is_alive, head_processes))
    assert other_raylets and all(map(is_alive, other_raylets))
    assert not Path(shell.variables["RAY_TMPDIR"], "ray", "ray_current_cluster").exists()
    shell.run_command("g2t", "cluster", "status", expected_status=1, G2T_HOME=str(home))


def test_stale_record_is_not_reported_as_running(tmp_path):
    shell = Shell(tmp_path)
    head = Head(tmp_path / ".g2t" / "ray" / "head")
    head.directory.mkdir(parents=True)
    head.save_record(HeadRecord("0123456789ab", "127.0.0.1:1"))
    shell.run_command("g2t", "cluster", "status", expected_status=1)
    assert "not running" in shell.run_command("g2t", "cluster", "down")
    assert head.load_record() is None
