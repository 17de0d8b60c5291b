"""Files that a released g2t stored still open, with the values that the release computed."""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants

import g2t_core
from g2t_core.data.records import coerce_graph
from g2t_core.graph import Example
from tests.platform.sweeps.conftest import g2t, mlflow_runs, storage  # noqa: F401
from tests.support.fake_plan_results import parse_table_row
from tests.support.model_pairs import build_batch

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format_1"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text("utf-8"))


@pytest.fixture(autouse=True)
def fixture_hub_cache(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(FIXTURES / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)


@pytest.fixture
def report_directory(storage):  # noqa: F811
    """Copy the stored sweep into the test's storage, and return its report's directory."""
    shutil.copytree(FIXTURES / "storage", storage.root)
    (directory,) = Path(storage.root, "reports").iterdir()
    return directory


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def get_numbers(row):
    """Return the numeric cells of a CSV row, whatever their columns are called."""
    return {round(float(cell), 6) for cell in row.values() if re.fullmatch(r"-?\d+(\.\d+)?", cell)}


@pytest.mark.parametrize("name", EXPECTED["texts"])
def test_model_gives_the_released_inputs_loss_and_texts(name):
    generator = g2t_core.load(FIXTURES / "models" / name, "cpu")
    examples = [
        Example(coerce_graph(triples), ("The mayor was born in 1970.",))
        for triples in EXPECTED["graphs"]
    ]
    sources, _, batch = build_batch(generator.codec, examples, torch.device("cpu"))
    assert [" ".join(map(str, source.ids)) for source in sources] == EXPECTED["input_ids"][name]
    assert generator.model(*batch).nll.item() == pytest.approx(EXPECTED["losses"][name], rel=1e-4)
    assert generator.generate(EXPECTED["graphs"]) == EXPECTED["texts"][name]


def test_sweep_report_is_rebuilt_with_every_released_value(g2t, report_directory, mlflow_runs):  # noqa: F811
    released = {path.name: read_rows(path) for path in report_directory.glob("*.csv")}
    shutil.rmtree(report_directory)
    assert g2t("report").error is None
    assert {"results.csv", "search.csv", "gains.csv", "trials.csv"} <= released.keys()
    for name, released_rows in released.items():
        for released_row, row in zip(
            released_rows, read_rows(report_directory / name), strict=True
        ):
            assert get_numbers(released_row) <= get_numbers(row), name
    assert (report_directory / "report.html").exists()
    assert len(mlflow_runs("seed")) == len(released["trials.csv"]) == 5


def test_sweep_predictions_give_the_released_comparison(g2t, report_directory):  # noqa: F811
    actual = json.loads(g2t("compare", "saca_dgp", "sa_rgcn", "--json").out)
    assert actual.keys() == EXPECTED["comparison"].keys()
    for metric, expected in EXPECTED["comparison"].items():
        for key, value in expected.items():
            assert actual[metric][key] == pytest.approx(value)


def test_sweep_model_exports_and_repeats_its_stored_predictions(g2t, report_directory, tmp_path):  # noqa: F811
    storage_directory = report_directory.parents[1]
    trial_directory = min(storage_directory.glob("trials/saca_dgp-s1-*"))
    assert g2t("export", trial_directory.name, tmp_path / "model").error is None
    record = json.loads((trial_directory / "result.json").read_text("utf-8"))
    (corpus_path,) = storage_directory.glob("corpora/*/test.json")
    examples = json.loads(corpus_path.read_text("utf-8"))["examples"]
    graphs = [examples[row]["triples"] for row in record["result"]["rows"]["test"]]
    predictions = (trial_directory / record["attempt"] / "test.txt").read_text("utf-8")
    assert g2t_core.load(tmp_path / "model", "cpu").generate(graphs) == predictions.splitlines()


def test_rating_study_gives_the_released_results(g2t):  # noqa: F811
    actual = json.loads(g2t("ratings", "import", FIXTURES / "ratings", "--json").out)
    assert actual.keys() == EXPECTED["ratings"].keys()
    for criterion, expected in EXPECTED["ratings"].items():
        for key, value in expected.items():
            assert actual[criterion][key] == pytest.approx(value)


RELEASED_SWEEP = [
    *("sweep", "dgp", "backbone=fixtures/tiny-t5", "seeds=2", "dgp.lambda=1e-2,1e-3"),
    *("model.adapter_width=8", "model.saca_width=8", "train.lr=1e-2", "train.batch_size=8"),
    *("train.max_steps=100", "train.eval_every=100", "train.log_every=50"),
    *("decode.beams=2", "decode.max_tokens=24", "eval.limit=6"),
]


@pytest.mark.usefixtures("report_directory")
def test_released_trials_are_reused_on_request_and_marked(g2t, monkeypatch):  # noqa: F811
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    released_row = parse_table_row(g2t("report").out, "saca_dgp")
    plan = g2t(*RELEASED_SWEEP, "--dry-run").out
    assert "5 trial(s) to train" in plan
    assert "the stored result is from g2t 0.1.0 (accept_other_code=true reuses it)" in plan
    accepting = [*RELEASED_SWEEP, "accept_other_code=true"]
    assert "5 trial(s) to train" in g2t(*accepting, "train.lr=0.5", "--dry-run").out

    for command, expected_counts in (
        (accepting, "0 trial(s) to train, 5 already finished"),
        ([*accepting, "metrics.names=bleu"], "0 trial(s) to train, 5 to decode"),
        (["evaluate", "dgp-b0fec4e92345", "metrics.names=bleu,rouge_l"], "0 to decode, 4 to score"),
    ):
        result = g2t(*command)
        assert result.error is None
        assert expected_counts in result.err
        row = parse_table_row(result.out, "saca_dgp")
        assert (row["origin"], row["test BLEU"]) == ("other code", released_row["test BLEU"])
