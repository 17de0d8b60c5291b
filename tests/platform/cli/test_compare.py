import json
import shutil
from pathlib import Path
from statistics import fmean

import pytest
from scipy import stats

import g2t_core
from g2t_core.errors import UserError
from g2t_platform.datasets.loading import load_corpus
from g2t_platform.results.evaluation_split import store_evaluation_splits
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.selection.runs import select_best_trial, select_configurations


def load_bleu_scores(storage, candidate, split):
    return [
        TrialStore(storage, name).load_record().scores[split]["bleu"] for name in candidate.trials
    ]


def test_two_rows_are_compared_over_their_seeds(g2t, dgp_plan, storage):
    baseline_row, search_row = dgp_plan.sweep.record.rows
    saca_scores = load_bleu_scores(storage, search_row.candidates[1], "test")
    baseline_scores = load_bleu_scores(storage, baseline_row.candidates[0], "test")
    comparisons = json.loads(g2t("compare", "saca_dgp", "sa_rgcn", "--json").out)
    assert list(comparisons) == ["bleu", "chrf++", "rouge_l", "parent"]
    bleu = comparisons["bleu"]
    assert bleu["difference"] == pytest.approx(fmean(saca_scores) - fmean(baseline_scores))
    assert 0 < bleu["interval"][0] < bleu["difference"] < bleu["interval"][1]
    assert bleu["p"] < 0.01
    assert bleu["t_test_p"] == pytest.approx(
        stats.ttest_ind(saca_scores, baseline_scores, equal_var=False).pvalue
    )
    assert "B is better in bleu" in g2t("compare", "sa_rgcn", "saca_dgp", "--metrics", "bleu").out


def test_unselected_candidate_is_compared_on_dev(g2t, dgp_plan):
    out = g2t("compare", "dgp.lambda=1e-2,system=saca_dgp", "saca_dgp", "--metrics", "bleu").out
    assert "25 dev graphs" in out
    assert "test graphs" not in out
    assert "dgp.lambda=0.005" in out.splitlines()[1]


def test_each_run_name_syntax_selects_the_expected_trials(dgp_plan, storage):
    trials = dgp_plan.sweep.record.rows[1].candidates[1].trials
    for name, expected in {
        "saca_dgp": trials,
        "saca_dgp dgp.lambda=0.005": trials,
        "saca_dgp,dgp.lambda=5e-3": trials,
        "dgp system=saca_dgp data=sample": trials,
        "saca_dgp, seed=3": trials[2:3],
        trials[1]: trials[1:2],
    }.items():
        (selection,) = select_configurations(storage, [name], None)
        assert [trial.name for trial in selection.trials] == expected, name


def test_invalid_or_ambiguous_arguments_give_an_error(g2t, dgp_plan):
    for arguments, message in {
        ("saca_dpg", "sa_rgcn"): "did you mean 'saca_dgp'?",
        ("dgp", "sa_rgcn"): "use 'sa_rgcn' or 'saca_dgp dgp.lambda=0.005'",
        ("saca_dgp,dgp.lambda=7", "sa_rgcn"): "are sa_rgcn; saca_dgp",
        ("saca_dgp", "system=saca_dgp"): "the same runs",
        ("a.txt", "b.txt"): "--data",
        ("saca_dgp", "sa_rgcn", "--split", "train"): "not evaluated on train",
        ("saca_dgp", "sa_rgcn", "--metrics", "meteor"): "unknown metric to compare",
    }.items():
        assert message in g2t("compare", *arguments).error


def test_sweep_matching_all_names_is_preferred_to_a_later_sweep(
    store_fake_sweep, dgp_plan, storage
):
    later_plan = store_fake_sweep(
        "dgp", "system=sa_rgcn", "seeds=1", "label=later", get_error_rate=lambda *_: 0
    )
    selections = select_configurations(storage, ["sa_rgcn", "saca_dgp"], None)
    assert {selection.sweep for selection in selections} == {dgp_plan.sweep.record.name}
    assert (
        select_configurations(storage, ["sa_rgcn"], None)[0].sweep == later_plan.sweep.record.name
    )


def test_best_trial_is_selected_by_dev_bleu(dgp_plan, storage):
    candidate = dgp_plan.sweep.record.rows[1].candidates[1]
    _, best_name = max(
        zip(load_bleu_scores(storage, candidate, "dev"), candidate.trials, strict=True)
    )
    assert select_best_trial(storage, "dgp", None).name == best_name
    assert select_best_trial(storage, "sa_rgcn", None).config["system"] == "sa_rgcn"


def test_different_or_modified_data_is_rejected(g2t, store_fake_sweep, storage):
    data_directory = Path(shutil.copytree(Path(g2t_core.__file__).parent / "data/sample", "custom"))
    (data_directory / "README.md").unlink()
    test_file = data_directory / "test.jsonl"
    lines = test_file.read_text("utf-8").splitlines(keepends=True)
    test_file.write_text("".join(reversed(lines)), "utf-8")
    store_fake_sweep(
        "dgp", "system=adapt", "data=sample,custom", "seeds=1", get_error_rate=lambda *_: 0
    )
    assert "not run on the same graphs" in g2t("compare", "data=sample", "data=custom").error
    with pytest.raises(UserError, match="cannot be ranked"):
        select_best_trial(storage, "dgp", None)
    corpus = load_corpus("custom")
    arguments = ["data=custom", "data=custom", "--metrics", "bleu"]
    test_file.write_text("".join(lines), "utf-8")
    assert "custom has changed" in g2t("compare", *arguments).error
    store_evaluation_splits(storage, [corpus])
    assert "100.00  100.00" in g2t("compare", *arguments).out


def test_file_scores_match_g2t_score(g2t):
    texts = [example.texts[0] for example in load_corpus("sample").get_split("test")]
    Path("a").write_text("\n".join(texts), "utf-8")
    Path("b").write_text("\r\n".join(text.lower()[:40] for text in texts), "utf-8")
    options = ["--data", "sample", "--protocol", "coco", "--metrics", "bleu,chrf++", "--json"]
    scores_a, scores_b = (json.loads(g2t("score", name, *options).out) for name in "ab")
    for metric, comparison in json.loads(g2t("compare", "a", "b", *options).out).items():
        assert comparison["difference"] == pytest.approx(scores_a[metric] - scores_b[metric])
        assert (comparison["p"] < 0.001, comparison["t_test_p"]) == (True, None)
    identical = json.loads(g2t("compare", "a", "a", *options).out)["bleu"]
    assert (identical["difference"], identical["interval"], identical["p"]) == (0, [0, 0], 1)
    two_seeds = json.loads(g2t("compare", "a,b", "b", *options).out)["bleu"]
    assert two_seeds["a"] == pytest.approx((scores_a["bleu"] + scores_b["bleu"]) / 2)
