import json
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil
import pytest


def test_ui_serves_runs_on_loopback_with_the_assistant_disabled(
    g2t, plan, storage, tmp_path, mlflow_runs
):
    plan("fusion", "system=ge").sweep.record.save(storage)
    g2t("report")
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        port = occupied_socket.getsockname()[1]
        assert "is not free" in g2t("ui", "--port", port).error
    command = [Path(sys.executable).with_name("g2t"), "ui", "--port", str(port)]
    (working_directory := tmp_path / "cwd").mkdir()
    ui = psutil.Popen(command, cwd=working_directory, stdout=subprocess.DEVNULL)
    try:
        run_id = mlflow_runs("sweep")[0].info.run_id
        page = None
        while page is None and ui.poll() is None:
            time.sleep(0.2)
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                url = f"http://127.0.0.1:{port}/get-artifact?path=report.md&run_id={run_id}"
                page = urllib.request.urlopen(url).read()
        assert b"| ge " in page
        with pytest.raises(urllib.error.HTTPError, match="404"):
            urllib.request.urlopen(f"http://127.0.0.1:{port}/ajax-api/3.0/mlflow/assistant/config")
        create_url = f"http://127.0.0.1:{port}/api/2.0/mlflow/experiments/create"
        body = json.dumps({"name": "new", "artifact_location": str(tmp_path)}).encode()
        request = urllib.request.Request(create_url, body, {"Content-Type": "application/json"})
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(request)
        processes = [ui, *ui.children(recursive=True)]
        listeners = [
            connection
            for process in processes
            for connection in process.net_connections()
            if connection.status == "LISTEN"
        ]
        assert {connection.laddr.ip for connection in listeners} == {"127.0.0.1"}
        assert list(working_directory.iterdir()) == []
    finally:
        ui.terminate()
        ui.wait(30)
