import os
import signal
import socket

import psutil
import pytest

from g2t_core.errors import UserError
from g2t_platform.cluster import connect_to_ray
from g2t_platform.cluster.head import Head, get_symlink_path
from tests.support.shell import Shell, is_alive, wait_until

LONG_RUNNING_JOB = """#!/usr/bin/env python
import time
import ray
from g2t_platform.cluster import connect_to_ray

with connect_to_ray():
    worker = ray.remote(type("Worker", (), {"ready": lambda self: "READY"})).remote()
    print(ray.get(worker.ready.remote()), flush=True)
    time.sleep(600)
"""


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_private_cluster_stops_when_its_driver_exits(signal_number, tmp_path):
    shell = Shell(tmp_path)
    shell.write_script("busy.py", LONG_RUNNING_JOB)
    with shell.start_command("jobs/busy.py") as driver:
        try:
            assert "READY\n" in driver.stdout
            descendants = psutil.Process(driver.pid).children(recursive=True)
            assert "raylet" in [process.name() for process in descendants if is_alive(process)]
            [head_directory] = (tmp_path / ".g2t" / "ray").iterdir()
            symlink = get_symlink_path(Head(head_directory).load_record().name)
        finally:
            driver.send_signal(signal_number)
    assert driver.returncode != 0
    wait_until(lambda: not any(map(is_alive, descendants)))
    assert not head_directory.exists() and not symlink.is_symlink()
    # No token or address file is left in the locations that Ray's commands read.
    assert {path.name for path in tmp_path.iterdir()} == {".g2t", "project"}


def test_each_connection_passes_current_variables_to_workers(ray_cluster, monkeypatch):
    import ray

    for profile in ("paper", "quick"):
        monkeypatch.setenv("G2T_PROFILE", profile)
        original_environment = dict(os.environ)
        with connect_to_ray(), connect_to_ray():
            assert ray.get_runtime_context().gcs_address == ray_cluster
            assert ray.get(ray.remote(lambda: os.environ["G2T_PROFILE"]).remote()) == profile
        assert not ray.is_initialized()
        assert {name: os.getenv(name) for name in original_environment} == original_environment


def test_connection_preserves_sigterm_handler(ray_cluster):
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with connect_to_ray():
            assert signal.getsignal(signal.SIGTERM) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("http://127.0.0.1:{port}", "names a dashboard"),
        ("127.0.0.1:{port}", "cannot reach Ray at"),
        ("ray://127.0.0.1:{port}", "cannot reach Ray at"),
        ("127.0.0.1", "expected HOST:PORT"),
    ],
)
def test_unusable_ray_address_raises_user_error(address, message, monkeypatch):
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        monkeypatch.setenv(
            "RAY_ADDRESS", address.format(port=non_listening_socket.getsockname()[1])
        )
        with pytest.raises(UserError, match=message), connect_to_ray():
            pass
