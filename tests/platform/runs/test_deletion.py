import itertools
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import click
import pytest

from g2t_core.models import loading
from g2t_platform.results import weights
from g2t_platform.results.model_store import ModelStore, has_weights
from g2t_platform.results.sweep_record import SweepRow
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.selection.runs import select_best_trial
from g2t_platform.storage import open_storage
from g2t_platform.storage.local import LocalStorage
from g2t_platform.storage.records import encode_record
from g2t_platform.tracking.sync_markers import SyncMarkers
from tests.platform.runs.conftest import get_file_sizes, list_rejected_candidates


def list_models_with_weights(storage):
    return {key.split("/")[1] for key in storage.list_keys("models") if key.endswith("g2t.json")}


def set_selection_score(storage, trial, **changes):
    trial.result.selection = replace(trial.selection, **changes)
    storage.write(f"trials/{trial.name}/result.json", encode_record(asdict(trial)))


def test_manifest_name_equals_that_of_the_core():
    assert weights.MANIFEST_FILE == loading.MANIFEST_FILE


def test_nothing_is_deleted_without_confirmation(sweep, storage, g2t, monkeypatch):
    before = get_file_sizes(storage.root)
    assert "--yes" in g2t("runs", "delete", "rates").error
    assert "6 trial(s) and 6 model(s)" in g2t("runs", "delete", "rates", "--dry-run", "--yes").out
    assert "empty" in g2t("runs", "delete", " ", "--yes").error
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr(click.termui, "visible_prompt_func", lambda prompt: "n")
    assert g2t("runs", "delete", "rates").error
    assert get_file_sizes(storage.root) == before


def test_sweep_that_starts_during_the_prompt_is_not_deleted(sweep, storage, g2t, monkeypatch):
    def start_sweep_and_confirm(prompt):
        SyncMarkers(storage).renew_lease(sweep.record.name)
        return "y"

    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr(click.termui, "visible_prompt_func", start_sweep_and_confirm)
    assert "is running" in g2t("runs", "delete", "rates").error
    assert "is running" in g2t("runs", "delete", "rates", "--rejected-weights", "--yes").error
    assert len(list_models_with_weights(storage)) == 6


def test_models_outlive_their_sweep_while_an_evaluation_uses_them(sweep, evaluate, storage, g2t):
    evaluation = evaluate("adapt", "metrics.names=bleu")
    output = g2t("runs", "delete", "rates", "--yes").out
    assert f"Keeps 2 model(s) that {evaluation.record.name} uses" in output
    assert list_models_with_weights(storage) == set(evaluation.record.model_names.values())
    assert not g2t("export", "adapt", "model").error
    assert not g2t("runs", "delete", "evaluate", "--yes").error
    assert not get_file_sizes(storage.root)


def test_deleting_a_row_rebuilds_the_report_and_keeps_other_files(sweep, storage, g2t, read_json):
    report = Path(storage.get_uri(sweep.record.report_prefix))
    (report / "notes.txt").write_text("mine")
    assert "adapt" in (report / "results.csv").read_text()
    assert not g2t("runs", "delete", "adapt", "--yes").error
    assert not [path.name for path in report.iterdir() if "adapt-s" in path.read_text()]
    assert "finetune" in (report / "results.csv").read_text()
    assert (report / "notes.txt").exists()
    assert read_json("runs", "list")["sweeps"][0]["trial_counts"] == {"finished": 3}


def test_deleted_trial_is_the_only_one_to_train_again(sweep, g2t, sweep_arguments):
    assert not g2t("runs", "delete", sweep.list_required_trials()[-1], "--yes").error
    assert "1 trial(s) to train" in g2t("sweep", *sweep_arguments, "--dry-run").out


def test_other_decoding_trains_nothing_without_rejected_weights(
    sweep, storage, g2t, sweep_arguments
):
    rejected_models = {candidate.models[0] for candidate in list_rejected_candidates(sweep)}
    expected_models = list_models_with_weights(storage) - rejected_models
    before = get_file_sizes(storage.root)
    assert not g2t("runs", "delete", "rates", "--rejected-weights", "--yes").error
    assert list_models_with_weights(storage) == expected_models
    assert all("/model/" in key for key in before.keys() - get_file_sizes(storage.root).keys())
    arguments = [argument.replace("beams=2", "beams=1") for argument in sweep_arguments]
    assert "0 trial(s) to train" in g2t("sweep", *arguments, "--dry-run").out


@pytest.mark.parametrize("use", ["chosen", "undecided"])
def test_weights_that_another_sweep_needs_are_kept(sweep, storage, g2t, use):
    needed, unneeded = list_rejected_candidates(sweep)
    untrained = replace(needed, trials=["x-s1-0", "x-s2-0"], models=["x-s1-1", "x-s2-1"])
    row = SweepRow({"system": "x"}, [needed] if use == "chosen" else [needed, untrained])
    replace(sweep.record, name="other-0", rows=[row]).save(storage)
    assert "other-0 needs" in g2t("runs", "delete", "rates", "--rejected-weights", "--yes").out
    assert needed.models[0] in list_models_with_weights(storage)
    assert unneeded.models[0] not in list_models_with_weights(storage)


def test_checkpoints_of_a_stopped_trial_are_deleted(sweep, storage, g2t):
    candidate = list_rejected_candidates(sweep)[0]
    store = ModelStore(storage, candidate.models[0])
    storage.delete_directory(store.prefix)
    storage.delete_directory(f"trials/{candidate.trials[0]}")
    Path("checkpoint").write_bytes(b"weights")
    store.save_checkpoint(Path("checkpoint"))
    store.save_evaluations([])
    sweep.record.stopped[candidate.trials[0]] = {"step": 2, "dev_bleu": 0}
    sweep.record.save(storage)
    assert not g2t("runs", "delete", "rates", "--rejected-weights", "--yes").error
    assert storage.list_keys(store.prefix) == [f"{store.prefix}/progress/evaluations.json"]


def test_export_ranks_by_the_selection_metric_and_skips_deleted_weights(
    sweep, storage, g2t, caplog
):
    chosen = sweep.get_best_candidate(sweep.record.rows[1])
    trials = sweep.get_results(chosen.trials + list_rejected_candidates(sweep)[1].trials)
    for value, trial in enumerate(trials, start=1):
        set_selection_score(storage, trial, metric="ter", value=value, higher_is_better=False)
    best = select_best_trial(storage, "adapt", None)
    assert best.name == trials[0].name
    storage.delete_directory(best.model_prefix)
    assert "were deleted" in g2t("export", best.name, "model").error
    assert not Path("model").exists()
    result = g2t("export", "adapt", "model")
    assert f"Model of {trials[1].name} (dev ter 2.00)" in result.out
    assert f"{best.name} is the best on dev" in result.err + caplog.text


@pytest.mark.parametrize("options", [[], ["--rejected-weights"]])
def test_interrupted_deletion_leaves_no_dangling_record_and_can_be_repeated(
    sweep, storage, g2t, monkeypatch, options
):
    arguments = ["runs", "delete", "rates", "--yes", *options]
    original_keys = set(get_file_sizes(storage.root))
    delete = LocalStorage.delete
    remaining_count = 0

    def delete_file(self, key):
        nonlocal remaining_count
        if self.read(key) is not None:
            if not remaining_count:
                raise KeyboardInterrupt
            remaining_count -= 1
        delete(self, key)

    # As on S3, a directory is deleted one file at a time.
    monkeypatch.delattr(LocalStorage, "delete_directory")
    monkeypatch.setattr(LocalStorage, "delete", delete_file)
    for attempt_count in itertools.count(1):  # noqa: B007
        remaining_count = 1 if options else 3
        error = g2t(*arguments).error
        missing_keys = original_keys - set(get_file_sizes(storage.root))
        for name, model_name in sweep.record.model_names.items():
            model = ModelStore(storage, model_name).load_record()
            if TrialStore(storage, name).load_record():
                assert model
                assert not [key for key in missing_keys if key.startswith(f"trials/{name}/")]
            if model and has_weights(storage, model):
                assert not [key for key in missing_keys if key.startswith(model.directory)]
        if not error:
            break
    assert attempt_count > 3
    assert len(list_models_with_weights(storage)) == (4 if options else 0)


def test_sweep_on_s3_is_listed_and_deleted(sweep, storage, s3, g2t, read_json, monkeypatch):
    local_listing = read_json("runs", "list")
    remote = open_storage(f"{s3}/runs")
    for path in Path(storage.root).iterdir():
        remote.upload_directory(path, path.name)
    shutil.rmtree(storage.root)
    monkeypatch.setenv("G2T_STORAGE", remote.root)
    assert read_json("runs", "list") == local_listing
    assert not g2t("runs", "delete", "rates", "--yes").error
    assert not open_storage(s3).list_keys("runs")


def test_mlflow_loses_the_runs_of_a_deleted_row_and_sweep(sweep, g2t, mlflow_runs, read_json):
    assert not g2t("runs", "delete", "adapt", "--yes").error
    runs = mlflow_runs("seed")
    assert [run.data.tags["g2t.trial"].split("-")[0] for run in runs] == ["finetune"] * 3
    (trial,) = read_json("runs", "show", runs[0].info.run_id)["trials"]
    assert trial["name"] == runs[0].data.tags["g2t.trial"]
    assert not g2t("runs", "delete", "rates", "--yes").error
    assert not mlflow_runs()
