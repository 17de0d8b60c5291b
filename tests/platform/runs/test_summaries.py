import shutil
import subprocess
import sys
import time
from pathlib import Path

from g2t_platform.results.model_record import TrainingStatus
from g2t_platform.results.model_store import ModelStore
from g2t_platform.storage.local import LocalStorage
from tests.platform.runs.conftest import get_file_sizes, list_rejected_candidates
from tests.platform.test_stored_formats import FIXTURES

WITHOUT_HEAVY_IMPORTS_SCRIPT = """
import sys
from g2t_platform.cli import g2t
for arguments in (["runs", "list"], ["runs", "show", "rates"]):
    g2t(arguments, standalone_mode=False)
assert not {"torch", "ray", "mlflow", "transformers"} & sys.modules.keys()
"""


def test_empty_storage_has_no_runs(read_json):
    assert read_json("runs", "list") == {"sweeps": [], "trials_without_sweep": [], "bytes": 0}


def test_total_counts_a_shared_model_once(sweep, evaluate, storage, read_json):
    evaluate("rates", "metrics.names=bleu")
    listing = read_json("runs", "list")
    sizes = get_file_sizes(storage.root)
    assert listing["bytes"] == sum(sizes[key] for key in sizes if not key.startswith("sweeps"))
    assert sum(summary["bytes"] for summary in listing["sweeps"]) > listing["bytes"]
    assert [summary["trial_counts"] for summary in listing["sweeps"]] == [
        {"finished": 4},
        {"finished": 6},
    ]


def test_list_and_show_import_no_torch(sweep):
    command = [sys.executable, "-c", WITHOUT_HEAVY_IMPORTS_SCRIPT]
    assert sweep.record.name in subprocess.check_output(command, text=True)


def test_list_reads_only_records(sweep, g2t, monkeypatch):
    keys = []
    read = LocalStorage.read
    monkeypatch.setattr(LocalStorage, "read", lambda self, key: keys.append(key) or read(self, key))
    assert not g2t("runs", "list").error
    assert {Path(key).name for key in keys} <= {
        "result.json",
        "model.json",
        f"{sweep.record.name}.json",
    }


def test_unfinished_trials_show_their_state_step_and_dev_score(sweep, storage, read_json, g2t):
    trials = sweep.list_required_trials()[:5]
    running, interrupted, failed, stopped, pending = trials
    for name in trials:
        storage.delete_directory(f"trials/{name}")
        storage.delete_directory(f"models/{sweep.record.model_names[name]}")
    sweep.record.failed[failed] = "the loss diverged"
    sweep.record.stopped[stopped] = {"step": 2, "dev_bleu": 1.5}
    sweep.record.save(storage)

    def save_status(trial, age):
        curves = [{"step": 2, "dev_chrf++": 7.0}, {"step": 3, "loss": 1.0}]
        status = TrainingStatus(0, time.time() - age, 3, 4, curves)
        ModelStore(storage, sweep.record.model_names[trial]).save_status(status)

    def show_trial(name):
        (trial,) = read_json("runs", "show", name)["trials"]
        return trial["state"], trial["step"], trial["dev"]

    save_status(interrupted, age=600)
    assert show_trial(interrupted) == ("interrupted", 3, {"metric": "chrf++", "value": 7})
    assert show_trial(stopped) == ("stopped", 2, {"metric": "bleu", "value": 1.5})
    assert show_trial(failed) == ("failed", None, None)
    assert show_trial(pending) == ("pending", None, None)
    assert "the loss diverged" in g2t("runs", "show", "rates").out
    assert read_json("runs", "list")["sweeps"][0]["state"] == "interrupted"
    save_status(running, age=0)
    assert show_trial(running)[:2] == ("running", 3)
    assert "running, step 3 of 4" in g2t("runs", "list").out


def test_rejected_candidates_show_no_test_scores(sweep, read_json):
    trials = read_json("runs", "show", "rates")["trials"]
    assert {trial["name"] for trial in trials if "test" not in trial["scores"]} == {
        candidate.trials[0] for candidate in list_rejected_candidates(sweep)
    }


def test_format_1_storage_is_listed_and_loses_only_rejected_weights(storage, read_json, g2t):
    shutil.copytree(FIXTURES / "storage", storage.root)
    before = get_file_sizes(storage.root)
    assert not g2t("runs", "delete", "dgp", "--rejected-weights", "--yes").error
    assert before.keys() - get_file_sizes(storage.root).keys() == {
        f"trials/saca_dgp-s1-22ddf5a37c1e/b3929e09/model/{name}"
        for name in ("g2t.json", "parts.safetensors")
    }
    (summary,) = read_json("runs", "list")["sweeps"]
    assert summary["trial_counts"] == {"finished": 4, "weights deleted": 1}
    assert not g2t("runs", "delete", "dgp", "--yes").error
    assert not get_file_sizes(storage.root)
