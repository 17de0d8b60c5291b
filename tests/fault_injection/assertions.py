"""Reads what a test left in storage and in MLflow, and asserts that it is consistent."""

import json
from collections import Counter
from pathlib import Path

from mlflow import MlflowClient

from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import SweepRecord
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.storage import open_storage


def load_weights(storage, record):
    files = [key for key in storage.list_keys(record.model_prefix) if key.endswith(".safetensors")]
    assert files
    return [storage.read(key) for key in files]


class StoredState:
    def __init__(self, root, experiment):
        self.storage = open_storage(root)
        self.mlflow = MlflowClient()
        self.experiment = experiment
        self.variables = {"G2T_STORAGE": str(root), "MLFLOW_EXPERIMENT_NAME": experiment}

    def load_results(self):
        keys = [key for key in self.storage.list_keys("trials") if key.endswith("/result.json")]
        return [TrialStore(self.storage, key.split("/")[1]).load_record() for key in keys]

    def load_sweeps(self):
        names = [Path(key).stem for key in self.storage.list_keys("sweeps")]
        return [Sweep.load(self.storage, SweepRecord.load(self.storage, name)) for name in names]

    def list_checkpoints(self):
        return [key for key in self.storage.list_keys("models") if "/checkpoints/" in key]

    def read_checkpoint_curves(self):
        """Return the curves in each trial's newest checkpoint. Their times identify the run."""
        curves = {}
        for key in self.list_checkpoints():
            content = self.storage.read(key) or b""
            if header := content[8 : 8 + int.from_bytes(content[:8], "little")]:
                history = json.loads(json.loads(header)["__metadata__"]["history"])
                curves[key.split("/")[1]] = history["curves"]
        return curves

    def list_runs(self):
        experiment = self.mlflow.get_experiment_by_name(self.experiment)
        return self.mlflow.search_runs([experiment.experiment_id]) if experiment else []

    def get_run_statuses(self):
        return {run.info.status for run in self.list_runs()}

    def assert_resumed(self, progress):
        """Assert that the trials continued from `progress` instead of starting again."""
        curves = {result.model: result.result.curves for result in self.load_results()}
        assert progress
        for name, before in progress.items():
            assert before and curves[name][: len(before)] == before

    def assert_matches_reference(self, train_reference, trial_count):
        """Assert that the trials are complete, with the weights of a run without faults."""
        self.assert_complete(trial_count)
        for result in self.load_results():
            assert load_weights(self.storage, result) == train_reference(result.seed)

    def assert_complete(self, trial_count):
        """Assert that each trial has one result, no other files, and one MLflow run per sweep."""
        results = {result.name: result for result in self.load_results()}
        assert len(results) == trial_count
        for name, result in results.items():
            parts = {key.split("/")[2] for key in self.storage.list_keys(f"trials/{name}")}
            assert parts == {"result.json", result.attempt}
            parts = {key.split("/")[2] for key in self.storage.list_keys(f"models/{result.model}")}
            assert parts == {"model.json", Path(result.model_directory).name}
        assert self.storage.list_keys("untracked") == []

        runs = {run.info.run_id: run for run in self.list_runs()}
        keys = Counter((r.data.tags["g2t.sweep"], r.data.tags["g2t.key"]) for r in runs.values())
        assert set(keys.values()) == {1}
        assert self.get_run_statuses() == {"FINISHED"}
        expected = {
            (s.record.name, f"trial/{name}")
            for s in self.load_sweeps()
            for name in s.list_required_trials()
        }
        assert {key for key in keys if key[1].startswith("trial/")} == expected
        for identifier, run in runs.items():
            assert run.data.tags.get("mlflow.parentRunId", identifier) in runs
            if name := run.data.tags.get("g2t.trial"):
                self._assert_run_matches(run, results[name])

    def _assert_run_matches(self, run, result):
        identifier = run.info.run_id
        assert run.data.tags["g2t.model"] == self.storage.get_uri(result.model_prefix)
        assert run.data.metrics["dev_chrfpp"] == result.scores["dev"]["chrf++"]
        logged = self.mlflow.get_metric_history(identifier, "curve/loss")
        curve = [(point["step"], point["loss"]) for point in result.result.curves]
        assert sorted((point.step, point.value) for point in logged) == curve
        files = {file.path for file in self.mlflow.list_artifacts(identifier, "predictions")}
        assert "predictions/dev.txt" in files
