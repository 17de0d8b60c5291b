"""A change runs its own stage and the later ones, and never trains a stored model again."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import g2t_core
from g2t_core.metrics import METRICS
from g2t_core.training import stage_inputs
from g2t_platform import datasets
from g2t_platform.evaluation import plan as evaluation_plan
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import find_sweep
from g2t_platform.storage import open_storage
from g2t_platform.sweeps.plan import make_plan
from g2t_platform.sweeps.runner import run_sweep
from g2t_platform.sweeps.spec import load_spec
from g2t_platform.trials.run import run_stored_trial
from tests.support.fake_plan_results import parse_table_row

SAMPLE_DIRECTORY = Path(g2t_core.__file__).parent / "data/sample"
SWEEP = ["dgp.lambda=0.1,0.001", "seeds=2"]


@pytest.fixture(scope="module")
def trained_storage(tiny, tmp_path_factory):
    """The directory of a finished `dgp` sweep of five trials, which ran without Ray."""
    storage = open_storage(tmp_path_factory.mktemp("trained"))
    for _ in range(2):  # The search, and then the chosen candidate's other seed.
        plan = make_plan(load_spec("dgp", [*tiny, *SWEEP]), storage)
        plan.sweep.record.save(storage)
        for name in plan.work:
            run_stored_trial(plan.trials[name], storage, torch.device("cpu"), lambda _: None)
    return storage.root


@pytest.fixture
def finished(trained_storage, storage, monkeypatch):
    """A copy of that sweep in this test's storage, in which any training fails."""
    shutil.copytree(trained_storage, storage.root)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    monkeypatch.setattr("g2t_platform.trials.training.run_training_group", None)
    monkeypatch.setattr("g2t_platform.sweeps.runner.connect_to_ray", None)
    return Sweep.load(storage, find_sweep(storage, "dgp"))


@pytest.fixture
def preview(g2t, tiny, finished):
    return lambda *overrides: g2t("sweep", "dgp", *tiny, *SWEEP, *overrides, "--dry-run").out


@pytest.fixture
def edit_training_code(monkeypatch):
    def apply_edit():
        original = stage_inputs.hash_training_code
        for module in (stage_inputs, evaluation_plan):
            monkeypatch.setattr(
                module,
                "hash_training_code",
                lambda config: original(config) | {"g2t_core.training.update": "edited"},
            )

    return apply_edit


@pytest.mark.parametrize(
    ("override", "expected_counts", "expected_reason"),
    [
        ("train.log_every=1", "0 trial(s) to train, 5 already", ""),
        ("metrics.bertscore_layer=3", "0 trial(s) to train, 5 already", ""),
        ("metrics.names=bleu", "0 trial(s) to train, 0 to decode, 5 to score", "metrics.names is"),
        ("metrics.protocol=coco", "0 to decode, 5 to score", "is coco, not sacrebleu"),
        ("decode.beams=1", "0 trial(s) to train, 5 to decode", "decode.beams is 1, not 2"),
        ("eval.limit=3", "0 trial(s) to train, 5 to decode", "eval.limit is 3, not 4"),
        ("eval.limit=0", "0 trial(s) to train, 0 to decode, 5 to score", "eval.limit is 0"),
        ("select.beams=1", "5 trial(s) to train", "select.beams is 1, not 5"),
        ("train.lr=0.5", "5 trial(s) to train", "train.lr is 0.5, not 0.001"),
    ],
)
def test_dry_run_counts_and_explains_each_stage(
    preview, override, expected_counts, expected_reason
):
    output = preview(override)
    assert expected_counts in output
    assert expected_reason in output


def test_other_decoding_keeps_the_choice_and_matches_the_exported_model(
    g2t, tiny, storage, finished, tmp_path
):
    result = g2t("sweep", "dgp", *tiny, *SWEEP, "decode.beams=1", "decode.max_tokens=5")
    assert result.error is None
    sweep = Sweep.load(storage, find_sweep(storage, "dgp"))
    assert sweep.record.name != finished.record.name
    old_best, new_best = (
        each.get_best_candidate(each.record.rows[1]) for each in (finished, sweep)
    )
    assert new_best.models == old_best.models

    record = sweep.results[new_best.trials[0]]
    assert g2t("export", record.name, tmp_path / "model").error is None
    generator = g2t_core.load(tmp_path / "model")
    assert (generator.config.beams, generator.config.max_tokens) == (1, 5)
    test_split = load_sample_split("test")
    texts = generator.predict_texts([test_split[row].graph for row in record.result.rows["test"]])
    assert storage.read(record.get_predictions_key("test")).decode().splitlines() == texts


def load_sample_split(split):
    return datasets.load_corpus("sample").get_split(split)


def test_changed_code_is_named_and_accepted_only_on_request(
    g2t, tiny, preview, edit_training_code, storage, finished
):
    edit_training_code()
    output = preview()
    assert "5 trial(s) to train" in output
    assert "the code differs in g2t_core.training.update (accept_other_code=true" in output
    assert "0 trial(s) to train, 5 already" in preview("accept_other_code=true")
    assert "5 trial(s) to train" in preview("accept_other_code=true", "train.lr=0.5")

    result = g2t("sweep", "dgp", *tiny, *SWEEP, "accept_other_code=true", "decode.beams=1")
    assert "0 trial(s) to train, 5 to decode" in result.err
    assert "g2t_core.training.update" in result.out
    assert find_sweep(storage, finished.record.name).other_code == {}


def test_failed_metric_keeps_the_model(g2t, tiny, monkeypatch):
    with monkeypatch.context() as patch:
        broken = replace(METRICS["rouge_l"], compute=raise_error)
        patch.setitem(METRICS, "rouge_l", broken)
        error = g2t("train", *tiny).error
    assert "scoring failed: KeyError('a bug')" in error
    assert g2t_core.load(re.search(r"kept in (\S+),", error)[1]).generate([[("a", "b", "c")]])
    second_run = g2t("train", *tiny)
    assert second_run.error is None
    assert "0 trial(s) to train, 0 to decode, 1 to score" in second_run.err


def raise_error(*arguments):
    raise KeyError("a bug")


def test_evaluate_scores_all_seeds_on_another_test_set(g2t, storage, finished, tmp_path):
    lines = (SAMPLE_DIRECTORY / "train.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "other.jsonl").write_text("".join(lines[:3]))
    result = g2t("evaluate", "dgp", f"eval.data={tmp_path / 'other.jsonl'}", "metrics.names=bleu")
    assert result.error is None
    assert "0 trial(s) to train, 4 to decode" in result.err
    assert parse_table_row(result.out, "saca_dgp")["seeds"] == "2"
    assert g2t("report").out == result.out

    sweep = Sweep.load(storage, find_sweep(storage, "evaluate"))
    old_dev_bleu = {trial.model: trial.scores["dev"]["bleu"] for trial in finished.results.values()}
    for trial in sweep.results.values():
        assert (trial.graphs["test"], trial.result.graphs_in_train["test"]) == (3, 3)
        assert trial.scores["dev"]["bleu"] == old_dev_bleu[trial.model]
    assert g2t("compare", "saca_dgp", "sa_rgcn").error is None


def test_evaluate_marks_models_of_other_code(g2t, storage, finished, edit_training_code):
    edit_training_code()
    assert g2t("evaluate", "sa_rgcn", "metrics.names=bleu").error is None
    marks = find_sweep(storage, "evaluate").other_code
    assert list(marks.values()) == [["g2t_core.training.update"]] * 2


@pytest.mark.parametrize("override", ["train.lr=1", "data=sample", "seeds=3", "select.beams=1"])
def test_evaluate_refuses_keys_of_training(g2t, finished, override):
    assert "affects training" in g2t("evaluate", "dgp", override).error


def test_rejected_candidate_without_weights_is_not_trained_again(plan, storage, finished):
    row = finished.record.rows[1]
    best = finished.get_best_candidate(row)
    (rejected,) = (candidate for candidate in row.candidates if candidate is not best)
    storage.delete_directory(finished.results[rejected.trials[0]].model_prefix)
    new_plan = plan("dgp", *SWEEP, "decode.beams=1")
    assert "chosen" in run_sweep(new_plan, storage)
    assert len(new_plan.sweep.list_trials_with_status("finished")) == 5

    storage.delete_directory(finished.results[best.trials[0]].model_prefix)
    work = plan("dgp", *SWEEP, "decode.beams=3").work.values()
    assert [item.reason for item in work if item.stage == "train"] == [
        "the model's weights were deleted"
    ]


def test_candidates_that_differ_in_decoding_are_ranked_on_their_final_scores(
    plan, storage, finished
):
    search = plan("dgp", "system=sa_rgcn", "seeds=2", "candidates.decode.no_repeat_ngram=0,1")
    run_sweep(search, storage)
    (row,) = search.sweep.record.rows
    for candidate in row.candidates:
        (score,) = search.sweep.list_search_scores(row, candidate)
        assert score.value == search.sweep.results[candidate.trials[0]].scores["dev"]["bleu"]
    assert row.is_ranked_on_final_scores
