import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pytest

import g2t_core
from g2t_core.data.records import to_record
from g2t_platform.datasets.loading import load_corpus
from g2t_platform.selection.runs import select_best_trial
from tests.support.tiny_backbones import save_tiny_t5

GENERATE_WITHOUT_SERVICES_SCRIPT = """
import sys
from g2t_platform.cli import main
try:
    main(sys.argv[1:])
finally:
    assert not {"ray", "mlflow", "boto3"} & sys.modules.keys()
"""


@pytest.fixture
def train_model(g2t, tiny, storage):
    """A function that trains, writes the test graphs to graphs.jsonl and returns predictions."""

    def run_training(*keys):
        assert not g2t("train", *tiny, "decode.min_tokens=3", *keys).error
        trial = select_best_trial(storage, "train", None)
        examples = [
            load_corpus("sample").get_split("test")[row] for row in trial.result.rows["test"]
        ]
        lines = [json.dumps(to_record(example)) for example in examples]
        Path("graphs.jsonl").write_text("\n".join(lines))
        texts = storage.read(trial.get_predictions_key("test")).decode()
        assert texts.strip()
        return texts

    return run_training


def test_exported_directory_reproduces_predictions_offline(g2t, train_model, storage):
    backbone = save_tiny_t5(Path("backbone").absolute())
    expected = train_model("system=saca_dgp", f"backbone={backbone}", "input.max_tokens=512")
    assert not g2t("export", "saca_dgp", "model").error
    shutil.rmtree(backbone)
    shutil.rmtree(storage.root)
    Path("model").rename("moved")
    process = subprocess.run(
        [
            sys.executable,
            "-c",
            GENERATE_WITHOUT_SERVICES_SCRIPT,
            "generate",
            "moved",
            "graphs.jsonl",
            "--raw",
            "--check",
        ],
        env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(Path("empty").absolute())},
        capture_output=True,
        text=True,
    )
    assert (process.returncode, process.stdout) == (0, expected), process.stderr
    name = json.loads(Path("graphs.jsonl").read_text().splitlines()[0])["triples"][0][0]
    assert f"line 1: omits {name!r}" in process.stderr
    assert "4 of 4 texts flagged. This is a heuristic" in process.stderr


@pytest.mark.parametrize("system", ["finetune", "graphwriter"])
def test_generate_with_truncate_matches_evaluation_predictions(g2t, train_model, system):
    expected = train_model(f"system={system}", "input.max_tokens=24")
    assert not g2t("export", "train", "model").error
    result = g2t("generate", "model", "graphs.jsonl", "--truncate")
    assert result.out == expected


def test_export_preserves_unrelated_files(g2t, train_model, mlflow_runs):
    train_model("system=adapt")
    Path("model").mkdir()
    Path("model/notes.txt").write_text("user content")
    (run,) = mlflow_runs()
    for name in ("adapt", run.info.run_id):
        assert not g2t("export", name, "model").error
    assert Path("model/notes.txt").read_text() == "user content"
    Path("project").mkdir()
    Path("project/config.json").write_text("user content")
    assert "config.json is not from g2t" in g2t("export", "adapt", "project").error
    assert {file.name: file.read_text() for file in Path("project").iterdir()} == {
        "config.json": "user content"
    }
    assert "cannot be a directory" in g2t("export", "adapt", "model/notes.txt").error
    assert "cannot load MLflow run" in g2t("export", "0" * 32, "model").error


@pytest.fixture
def start_server():
    """A function that runs an `mlflow models serve` command on a free port and returns the port."""
    servers = []

    def run_serve_command(command):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        # Remove the variable, so that the command itself must set the registry's location.
        env = {key: value for key, value in os.environ.items() if key != "MLFLOW_TRACKING_URI"}
        env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
        server = psutil.Popen(["env", *shlex.split(command)[:-1], str(port)], env=env)
        servers.append(server)
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return port
            time.sleep(0.2)
        pytest.fail("the server exited original_environment it accepted a connection")

    yield run_serve_command
    for server in (server for server in servers if server.poll() is None):
        for process in [*server.children(recursive=True), server]:
            process.kill()
        server.wait()


def test_registered_model_serves_predictions_over_http(g2t, train_model, start_server):
    train_model("system=saca_dgp", "input.max_tokens=512")
    Path("model").mkdir()
    Path("model/private.txt").write_text("user content")
    original_environment = dict(os.environ)
    out = g2t("export", "train", "model", "--register", "describer").out
    assert os.environ.get("MLFLOW_TRACKING_URI") == original_environment.get("MLFLOW_TRACKING_URI")
    stored_files = list(Path(os.environ["G2T_HOME"], "mlflow/artifacts/models").rglob("*"))
    assert {"MLmodel", "model.safetensors"} <= {file.name for file in stored_files}
    assert not [
        file for file in stored_files if file.suffix == ".pkl" or file.name == "private.txt"
    ]

    port = start_server(out.splitlines()[-1])

    def post_records(*records):
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            body = json.dumps({"inputs": records})
            headers = {"Content-Type": "application/json"}
            connection.request("POST", "/invocations", body, headers)
            response = connection.getresponse()
            return response.status, json.load(response)

    records = [json.loads(line) for line in Path("graphs.jsonl").read_text().splitlines()]
    records_with_ids = [record | {"id": str(number)} for number, record in enumerate(records)]
    Path("graphs.jsonl").write_text("\n".join(map(json.dumps, records_with_ids)))
    assert not g2t("generate", "model", "graphs.jsonl", "--output", "texts.jsonl").error
    expected = [json.loads(line) for line in Path("texts.jsonl").read_text().splitlines()]
    assert expected[0]["template_facts"]
    assert post_records(*records_with_ids) == (200, {"predictions": expected})
    assert post_records(*({"triples": record["triples"]} for record in records)) == (
        200,
        {"predictions": [record["text"] for record in expected]},
    )
    amr = "(g / go-02 :ARG0 (b / boy))"
    assert post_records({"amr": amr}) == (
        200,
        {"predictions": g2t_core.load("model").generate([amr])},
    )
    for record, message in [({"triples": [["a", "b"]]}, "a triple is"), ({"x": "y"}, "no input")]:
        status, response_body = post_records(record)
        assert status == 400
        assert message in response_body["message"]
