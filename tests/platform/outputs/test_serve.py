"""`g2t serve`, as a process and as the model that it gives to MLflow."""

import json
import signal
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pytest

from g2t_platform.exporting import server


def post_inputs(port, inputs):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        headers = {"Content-Type": "application/json"}
        connection.request("POST", "/invocations", json.dumps({"inputs": inputs}), headers)
        response = connection.getresponse()
        return response.status, json.load(response)


def read_json_lines(name):
    return [json.loads(line) for line in Path(name).read_text("utf-8").splitlines()]


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_server_returns_the_records_of_generate_on_loopback_and_stops(g2t, free_port, tmp_path):
    assert not g2t("generate", "model", "in.jsonl", "--output", "out.jsonl").error
    expected = read_json_lines("out.jsonl")
    inputs = read_json_lines("in.jsonl")
    original_files = set(tmp_path.rglob("*"))
    command = [sys.executable, "-c", "from g2t_platform.cli import main; main()", "serve", "model"]
    with subprocess.Popen(
        [*command, f"--port={free_port}"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert process.stdout.readline() == f"http://127.0.0.1:{free_port}/invocations\n"
            assert post_inputs(free_port, inputs) == (200, {"predictions": expected})
            assert post_inputs(free_port, [{"triples": inputs[0]["triples"]}]) == (
                200,
                {"predictions": [expected[0]["text"]]},
            )
            assert post_inputs(free_port, [{"id": 1, "triples": [["a", "b"]]}])[0] == 400
            connections = psutil.Process(process.pid).net_connections()
            assert {connection.laddr for connection in connections} == {("127.0.0.1", free_port)}
            process.send_signal(signal.SIGTERM)
            assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)
        finally:
            process.kill()
    assert set(tmp_path.rglob("*")) == original_files


def test_raw_option_and_settings_reach_the_served_model(g2t, free_port, monkeypatch):
    models = []
    monkeypatch.setattr(server, "run_scoring_server", lambda model, _: models.append(model))
    options = ("--raw", "decode.max_tokens=3")
    assert not g2t("serve", "model", "--port", free_port, *options).error
    assert not g2t("generate", "model", "in.jsonl", "--output", "out.jsonl", *options).error
    records = models[0].predict(read_json_lines("in.jsonl"))
    assert records == read_json_lines("out.jsonl")
    assert "40.99" in records[0]["omitted_values"]


def test_errors_are_reported_before_the_server_starts(g2t, free_port):
    with socket.create_server(("127.0.0.1", free_port)):
        assert f"port {free_port} is not free" in g2t("serve", "model", "--port", free_port).error
    assert "is not a g2t model" in g2t("serve", "absent", "--port", free_port).error
    assert "must be from 1" in g2t("serve", "model", "--port", free_port, "decode.beams=0").error
