"""Downloads from a local mock of the model hub, which returns errors and gets new commits."""

import hashlib
import json
import shutil
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from huggingface_hub import constants
from transformers import AutoModel

from g2t_core import hub
from g2t_core.auto_models import check_model_available, load_pretrained
from g2t_core.errors import UserError
from g2t_core.models.pretrained import find_backbone
from g2t_platform.storage import open_storage
from g2t_platform.sweeps.plan import make_plan
from g2t_platform.sweeps.spec import load_spec

NAME = "local/tiny-t5"


class HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        state = self.server.state
        state.request_count += 1
        path = urlsplit(self.path).path
        if state.statuses:
            return self.send_body(b"{}", state.statuses.pop())
        if "/resolve/" in path:
            revision, _, name = path.partition("/resolve/")[2].partition("/")
            return self.send_body(state.files[name], commit=revision)
        if "/tree/" in path:
            entries = [
                {"type": "file", "path": name, "size": len(content), "oid": compute_hash(content)}
                for name, content in state.files.items()
            ]
            return self.send_body(json.dumps(entries).encode())
        return self.send_body(json.dumps({"id": NAME, "sha": state.commit}).encode())

    do_HEAD = do_GET

    def send_body(self, body, status=200, commit="main"):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", compute_hash(body))
        self.send_header("X-Repo-Commit", self.server.state.commit if commit == "main" else commit)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def compute_hash(content):
    return hashlib.sha1(content).hexdigest()


@pytest.fixture
def local_hub(backbones, tmp_path, monkeypatch):
    files = {path.name: path.read_bytes() for path in Path(backbones["t5"]).iterdir()}
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.state = SimpleNamespace(files=files, commit="a" * 40, statuses=[], request_count=0)
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(hub, "FIRST_DELAY_SECONDS", 0.001)
        find_backbone.cache_clear()
        yield server.state
        server.shutdown()
    find_backbone.cache_clear()


@pytest.mark.parametrize(
    "use_model",
    [
        find_backbone,
        lambda name: load_pretrained(AutoModel, name),
        lambda name: check_model_available("M", name),
    ],
)
def test_transient_errors_are_retried(local_hub, use_model):
    local_hub.statuses = [503, 502]
    use_model(NAME)
    assert local_hub.request_count > 2


@pytest.mark.parametrize(("status", "expected_count"), [(404, 1), (503, hub.MAX_ATTEMPTS)])
def test_persistent_error_raises_user_error(local_hub, status, expected_count):
    local_hub.statuses = [status] * 100
    with pytest.raises(UserError, match="could not be downloaded"):
        find_backbone(NAME)
    assert local_hub.request_count == expected_count


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_truncated_cache_file_is_downloaded_again(local_hub, name):
    path = hub.download_model(NAME) / name
    request_count = local_hub.request_count
    hub.download_model(NAME)
    assert local_hub.request_count == request_count
    path.write_bytes(local_hub.files[name][:-20])
    find_backbone(NAME)
    assert path.read_bytes() == local_hub.files[name]


def test_worker_with_empty_cache_gets_the_planned_revision(local_hub, tmp_path):
    spec = load_spec("dgp", [f"backbone={NAME}", "seeds=1"])
    trial, *_ = make_plan(spec, open_storage(tmp_path / "storage")).trials.values()
    local_hub.commit = "b" * 40
    shutil.rmtree(tmp_path / "cache")
    find_backbone.cache_clear()
    assert replace(trial).name == trial.name  # A copy computes its name again.
    assert find_backbone(NAME).revision == "b" * 40
