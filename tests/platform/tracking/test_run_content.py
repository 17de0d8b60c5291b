"""The names, order, durations, scores and tables of runs, and the removal of obsolete ones."""

import json
import socket
from dataclasses import replace
from pathlib import Path

import pytest

from g2t_core.results import SelectionScore
from g2t_platform.reports.table import Number, Table
from g2t_platform.results.model_record import ModelRecord
from g2t_platform.results.model_store import ModelStore
from g2t_platform.results.sweep import Sweep
from g2t_platform.selection.runs import _resolve_mlflow_run
from g2t_platform.tracking import tracker
from g2t_platform.tracking.description import format_description
from g2t_platform.tracking.durations import find_trial_interval
from g2t_platform.tracking.predictions import PredictionTableRenderer
from g2t_platform.tracking.runs import build_runs
from tests.support.fake_results import make_trial_record
from tests.support.fake_sweeps import (
    add_row,
    build_chain_corpus,
    merge_into_lambda_search,
    save_sweep,
)

CORPUS = build_chain_corpus(size=4)
OUTPUTS = ["one", "", "three\u2028four", "<b>five</b>"]
DAY_SECONDS = 86400


def add_candidate(storage, search_score):
    """Store two seeds whose final dev BLEU is 100, and return their row."""
    selection = SelectionScore("chrf++", search_score, "coco", 4)
    return add_row(storage, CORPUS, "saca_dgp", [OUTPUTS] * 2, selection=selection)


def sync_sweep(storage, sweep):
    """Store the record of `sweep`, and write its runs."""
    sweep.record.save(storage)
    tracker.Tracker(storage, [sweep], is_running=False).close()


@pytest.fixture
def sweep(storage):
    """A search over two values of λ with the first seed. The second value is chosen."""
    rows = {0.1: add_candidate(storage, 10), 0.2: add_candidate(storage, 20)}
    sweep = save_sweep(storage, [merge_into_lambda_search(rows)])
    sweep.record.search = "staged"
    return sweep


def test_runs_are_ordered_named_and_timed(sweep, storage, mlflow_runs):
    rejected, chosen = sweep.record.rows[0].candidates
    # One trial is reused from days before the sweep, and two overlap by 50 s.
    for name, start in zip(
        [rejected.trials[0], *chosen.trials], [-3 * DAY_SECONDS, 0, 50], strict=True
    ):
        trial = sweep.results[name]
        trial.started, trial.finished = 1e9 + start, 1e9 + start + 100
    sweep.record.other_code[chosen.trials[0]] = ["g2t_core.training.loop"]
    sync_sweep(storage, sweep)

    def list_children(parent):
        runs = mlflow_runs()
        return [r for r in runs if r.data.tags.get("mlflow.parentRunId") == parent.info.run_id]

    def describe_runs(runs):
        return [(r.info.run_name, (r.info.end_time - r.info.start_time) / 1000) for r in runs]

    (sweep_run,) = mlflow_runs("sweep")
    configurations = list_children(sweep_run)
    assert describe_runs([sweep_run, *configurations, *list_children(configurations[1])]) == [
        (sweep.record.name, 250),
        ("λ=0.1 saca_dgp", 100),
        ("★ λ=0.2 saca_dgp", 150),
        ("seed=1 λ=0.2 saca_dgp", 100),
        ("seed=2 λ=0.2 saca_dgp", 100),
    ]
    assert [run.data.metrics["search_dev_chrfpp"] for run in configurations] == [10, 20]
    assert [run.data.tags.get("g2t.other_code") for run in configurations] == [
        None,
        "g2t_core.training.loop",
    ]
    assert _resolve_mlflow_run(configurations[1].info.run_id)[1] == "saca_dgp dgp.lambda=0.2"
    description = sweep_run.data.tags["mlflow.note.content"]
    assert description.index("Test scores") < description.index("Search on dev")
    assert "Signature:" not in description


@pytest.mark.parametrize(
    ("started", "training_end", "expected_start"),
    [(None, 0, 940), (900, 990, 900), (980, 990, 930), (980, 500, 980)],
    ids=["format 1", "trained", "resumed", "reused model"],
)
def test_trial_interval_includes_only_its_own_training(
    storage, tmp_path, started, training_end, expected_start
):
    trial = replace(make_trial_record(seconds=60), finished=1000, started=started)
    trial.model, trial.model_directory = "model", "models/model/0a1b2c3d"
    model = ModelRecord(
        "model", {}, trial.provenance, training_end, trial.result, None, trial.model_directory
    )
    ModelStore(storage, "model").save_model(model, tmp_path / "no weights")
    assert find_trial_interval(storage, trial) == (expected_start, 1000)


def test_prediction_table_pairs_each_graph_with_its_prediction(storage):
    rows = {"dev": [0, 1, 2, 3], "test": [3, 2, 1, 0]}
    sweep = save_sweep(storage, [add_row(storage, CORPUS, "ge", [OUTPUTS], rows=rows)])

    def render_table(path):
        *_, run = build_runs(sweep, storage, is_running=False)
        return json.loads(PredictionTableRenderer(storage).render_table(run.tables[path]))

    table = render_table("test_predictions.json")
    assert table["columns"] == ["graph", "input", "references", "prediction"]
    assert table["data"][2] == [
        2,
        "(Ship1 | follows | Ada)\n(Ada | follows | Bruno)",
        CORPUS.get_split("test")[1].texts[0],
        "three four",
    ]
    assert [row[-1] for row in table["data"]] == ["one", "", "three four", "<b>five</b>"]
    assert all(row[2] == row[3] for row in render_table("dev_predictions.json")["data"])
    storage.delete(f"corpora/{CORPUS.fingerprint}/dev.json")  # As in format version 1.
    assert render_table("dev_predictions.json")["columns"] == ["graph", "prediction"]


def test_name_begins_with_the_value_that_fewest_rows_share(plan, storage):
    sweep = plan("fusion", "system=ge", "train.batch_size=2,4", "seeds=1").sweep
    _, *runs = build_runs(sweep, storage, is_running=True)
    assert [run.name for run in runs] == ["2 (batch_size) ge", "4 (batch_size) ge"]


def test_description_pads_cells_and_drops_the_scores_that_do_not_fit():
    row = {"system": "a | b", "note": ""} | {f"score{n}": Number(n) for n in range(20)}
    description = format_description([Table("results", "Scores", [row], list(row))])
    header, _, cells = [line for line in description.splitlines() if line.startswith("|")]
    assert "score1" in header and "score19" not in header
    assert cells.replace("&nbsp;", "\u00a0").split("\u00a0" * 3)[:3] == [r"|a \| b", "|", "|0"]


def test_imported_outputs_have_no_model_or_curves(storage):
    sweep = save_sweep(storage, [add_row(storage, CORPUS, "other", [OUTPUTS])])
    sweep.record.command = "import"
    (trial,) = sweep.results.values()
    del trial.scores["dev"]
    *_, run = build_runs(sweep, storage, is_running=False)
    assert (run.curves, list(run.tables)) == (None, ["test_predictions.json"])
    assert "g2t.model" not in run.tags
    assert "steps" not in [name for name, _, _ in run.metrics]


def test_candidate_that_loses_to_a_later_one_loses_its_test_results(
    sweep, storage, mlflow_runs, client, tmp_path
):
    sync_sweep(storage, sweep)
    experiment_id = mlflow_runs()[0].info.experiment_id
    client.create_run(experiment_id, tags={"g2t.sweep": sweep.record.name}, run_name="notes")
    new_row = merge_into_lambda_search({0.3: add_candidate(storage, 30)})
    sweep.record.rows[0].candidates += new_row.candidates
    sync_sweep(storage, Sweep.load(storage, sweep.record))

    runs = {run.info.run_name: run for run in mlflow_runs()}
    assert {
        name: any(metric.startswith("test_") for metric in run.data.metrics)
        for name, run in runs.items()
    } == {
        "notes": False,
        sweep.record.name: False,
        "λ=0.1 saca_dgp": False,
        "seed=1 λ=0.1 saca_dgp": False,
        "λ=0.2 saca_dgp": False,
        "seed=1 λ=0.2 saca_dgp": False,
        "★ λ=0.3 saca_dgp": True,
        "seed=1 λ=0.3 saca_dgp": True,
        "seed=2 λ=0.3 saca_dgp": True,
    }
    rejected_run = runs["seed=1 λ=0.2 saca_dgp"]
    assert rejected_run.data.tags["mlflow.parentRunId"] == runs["λ=0.2 saca_dgp"].info.run_id
    directory = Path(client.download_artifacts(rejected_run.info.run_id, "", str(tmp_path)))
    assert {path.name for path in directory.glob("*predictions*/*")} == {"dev.txt"}
    assert (
        list(client.load_table(experiment_id, "test_predictions.json")["graph"]) == [1, 2, 3, 4] * 2
    )


@pytest.mark.parametrize("is_server_down", [False, True])
def test_runs_of_a_deleted_sweep_are_removed(
    sweep, storage, mlflow_runs, monkeypatch, capsys, is_server_down
):
    sync_sweep(storage, sweep)
    storage.delete(f"sweeps/{sweep.record.name}.json")
    with socket.socket() as server, monkeypatch.context() as patch:
        if is_server_down:
            server.bind(("127.0.0.1", 0))
            patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.getsockname()[1]}")
        tracker.delete_sweep_runs(storage, sweep.record.name)
    assert ("MLflow is not up to date" in capsys.readouterr().err) == is_server_down
    if is_server_down:
        assert len(mlflow_runs()) == 6
        tracker.Tracker(storage, [], is_running=False).close()
    assert mlflow_runs() == []
    assert storage.list_keys("untracked") == []
