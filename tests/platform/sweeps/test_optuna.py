import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from g2t_core.errors import UserError
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import find_sweep
from g2t_platform.sweeps.ranges import Range
from g2t_platform.sweeps.spec import load_spec

LR_RANGE = "train.lr=loguniform(1e-4,1e-2)"


def test_range_selects_optuna_and_applies_to_the_rows_that_use_it(plan):
    record = plan("dgp", "dgp.lambda=loguniform(1e-4, 1e-2)", "optuna.trials=5").sweep.record
    baseline, searched = record.rows
    assert record.search == "optuna"
    assert not baseline.is_searched
    assert (searched.candidate_target, searched.candidates[0].values) == (5, {"dgp.lambda": 0.001})


def test_choices_that_all_fit_are_tried_without_sampling(plan):
    _, row = plan("dgp", "search=optuna", "optuna.trials=4").sweep.record.rows
    assert (len(row.candidates), row.search_space) == (4, {})


def test_candidates_on_the_command_line_are_searched_and_not_rows(plan):
    (row,) = plan("fusion", "system=adapt", "candidates.train.lr=0.1,0.2").sweep.record.rows
    assert [candidate.values for candidate in row.candidates] == [
        {"train.lr": 0.1},
        {"train.lr": 0.2},
    ]


def test_spec_file_can_hold_a_range(tmp_path):
    path = tmp_path / "spec.yaml"
    path.write_text(
        "candidates:\n  train.lr: loguniform(1e-4, 1e-2)\n  model.saca_layers: randint(1,3)"
    )
    assert load_spec(str(path), []).ranges == {
        "train.lr": Range("loguniform", 1e-4, 1e-2),
        "model.saca_layers": Range("randint", 1, 3),
    }
    assert list(load_spec(str(path), ["train.lr=0.1"]).ranges) == ["model.saca_layers"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train.lr=logunifrom(1,2)"], "did you mean 'loguniform'"),
        (["train.lr=loguniform(0,1)"], "above 0 on a log scale"),
        (["train.lr=uniform(2,1)"], "first bound is below its second"),
        (["train.lr=uniform(-1,1)"], "train.lr must be more than 0"),
        (["train.lr=uniform(1)"], r"uniform\(LOW,HIGH\)"),
        (["train.batch_size=uniform(1,9)"], r"randint\(LOW,HIGH\)"),
        ([LR_RANGE, "search=halving"], "needs search=optuna, not halving; for halving"),
        (["optuna.trials=5"], "needs search=optuna, not staged"),
        (["candidates.train.lr=1,2", "train.lr=1"], "cannot also be set"),
        ([LR_RANGE, "optuna.trials=9999"], "at most 10000"),
    ],
)
def test_invalid_search_is_refused(arguments, message):
    with pytest.raises(UserError, match=message):
        load_spec("dgp", arguments)


@given(st.floats(1e-9, 1e3), st.floats(1.001, 1e4), st.floats(0, 1), st.booleans())
def test_rounded_value_stays_in_the_range_and_near_the_value(low, ratio, fraction, is_log):
    bounds = Range("loguniform" if is_log else "uniform", low, low * ratio)
    value = low + fraction * (bounds.high - low)
    rounded = bounds.round_value(value)
    assert low <= rounded <= bounds.high
    assert abs(rounded - value) <= 0.01 * (bounds.high - low)


@pytest.mark.usefixtures("ray_cluster")
def test_search_with_halving_continues_from_its_stored_trials(g2t, plan, tiny, storage, tmp_path):
    # Every graph has the same text, which even a tiny model can learn.
    (data_directory := tmp_path / "data").mkdir()
    for split in ("train", "dev", "test"):
        example = {"triples": [[split, "is", "a"]], "texts": ["it is in the a of"]}
        (data_directory / f"{split}.jsonl").write_text(json.dumps(example))
    keys = ["system=finetune", f"data={data_directory}", "seeds=2", "model.dropout=0"]
    keys += [
        "train.max_steps=42",
        "train.eval_every=40",
        "train.batch_size=1",
        "select.max_tokens=20",
    ]
    keys += ["train.lr=loguniform(2e-5,0.2)", "optuna.halving=true"]

    def run_search(trial_count):
        result = g2t("sweep", "fusion", *tiny, *keys, f"optuna.trials={trial_count}")
        assert result.error is None
        return Sweep.load(storage, find_sweep(storage, "fusion")), result.err

    first, _ = run_search(3)
    second, log = run_search(6)
    (first_row,), (row,) = first.record.rows, second.record.rows
    assert second.record.name == first.record.name
    assert "4 trial(s) to train" in log
    assert row.candidates[:3] == first_row.candidates
    rates = {candidate.values["train.lr"] for candidate in row.candidates}
    assert len(rates) == 6
    assert all(2e-5 <= rate <= 0.2 for rate in rates)
    for name in first.results.keys() & second.results.keys():
        assert second.results[name] == first.results[name]
    assert second.record.stopped.items() >= first.record.stopped.items()
    assert second.record.stopped

    best = second.get_best_candidate(row)
    scores = [s.value for c in row.candidates for s in second.list_search_scores(row, c)]
    assert second.list_search_scores(row, best)[0].value == max(scores) > 0
    assert len(second.get_results(best.trials)) == 2
    rescoring = plan("fusion", *keys, "optuna.trials=6", "metrics.names=bleu")
    assert {item.stage for item in rescoring.work.values()} == {"score"}
    assert rescoring.sweep.count_deferred_trials() == 0
