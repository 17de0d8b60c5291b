import shutil
from dataclasses import asdict

import numpy as np
import pytest

from g2t_platform.reproduction.regression import ScoreChange, find_regressions
from g2t_platform.reproduction.run import write_reproduction_report
from g2t_platform.results.seed_scores import SeedScores
from g2t_platform.storage.records import encode_record
from tests.platform.reproduction.fake_reproduction import (
    finish_reproduction,
    finish_trial,
    make_bleu_function,
    parse_table,
    run_fake_reproduction,
    start_reproduction,
)

ARGUMENTS = "tables=saca7 system=graphwriter seeds=4"
REGRESSION_FAILURES = ["1 score(s) dropped since the previous run"]


def make_change(previous, current):
    return ScoreChange(
        "data", "system", "bleu", SeedScores(list(previous)), SeedScores(list(current)), "sweep"
    )


def get_change_and_verdict(outcome):
    (row,) = parse_table(outcome.text, "previous run")
    return row["change"], row["verdict"]


@pytest.mark.parametrize(
    ("previous", "current", "is_regression"),
    [
        ([48.0, 48.2, 47.9, 48.1], [47.9, 48.1, 47.8, 48.0], False),
        ([48.0, 48.2, 47.9, 48.1], [46.0, 46.2, 45.9, 46.1], True),
        ([48.0, 48.2, 47.9, 48.1], [58.0, 58.2, 57.9, 58.1], False),
        ([44.0, 52.0, 46.0, 50.0], [46.0, 46.2, 45.9, 46.1], False),
        ([48.0, 48.2, 47.9, 48.1], [48.0, 48.2, 47.9, 3.0], True),
        ([48.0, 48.2, 47.9, 48.1], [40.0], True),
        ([5.0, 5.0], [4.0, 4.0], True),
        ([0.0, 0.0], [0.0, 0.0], False),
        ([48.0], [1.0], False),
    ],
)
def test_regression_is_a_drop_beyond_the_seed_variance(previous, current, is_regression):
    assert bool(find_regressions([make_change(previous, current)])) == is_regression


def test_false_alarm_rate_is_low_for_many_unchanged_scores():
    runs = np.random.default_rng(0).normal(48, 0.3, size=(100, 30, 2, 4)).tolist()
    false_alarm_count = sum(
        bool(find_regressions([make_change(*pair) for pair in run])) for run in runs
    )
    assert false_alarm_count <= 8


def test_new_label_retrains_and_its_retry_has_the_same_verdict(storage):
    first = run_fake_reproduction(storage, f"{ARGUMENTS} label=1", make_bleu_function(20))
    assert first.failures == []
    assert parse_table(first.text, "Reproduction")[0]["previous run"] == "none"
    second = run_fake_reproduction(storage, f"{ARGUMENTS} label=2", make_bleu_function(17))
    assert second.failures == REGRESSION_FAILURES
    assert get_change_and_verdict(second) == ("-3.00", "DROPPED")
    third = run_fake_reproduction(storage, f"{ARGUMENTS} label=3", make_bleu_function(16.9))
    assert (third.failures, get_change_and_verdict(third)) == ([], ("-0.10", "no clear drop"))
    # A score of 99 would appear in the outcome if the trials ran again.
    outcome = run_fake_reproduction(
        storage, f"{ARGUMENTS} label=2 retries=5", make_bleu_function(99)
    )
    assert outcome == second
    outcome = run_fake_reproduction(storage, f"{ARGUMENTS} label=1", make_bleu_function(99))
    assert outcome == first


def test_overlapping_runs_do_not_affect_each_other(storage):
    run_fake_reproduction(storage, f"{ARGUMENTS} label=1", make_bleu_function(20))
    slow, fast = (start_reproduction(storage, f"{ARGUMENTS} label={label}") for label in (2, 3))
    finish_trial(storage, next(iter(slow[0].plan.trials.values())), make_bleu_function(30))
    fast_outcome = finish_reproduction(storage, fast, make_bleu_function(21))
    assert get_change_and_verdict(fast_outcome) == ("+1.00", "no clear drop")
    stored_files = {key: storage.read(key) for key in storage.list_keys("reproductions")}
    slow_outcome = finish_reproduction(storage, slow, make_bleu_function(30))
    assert get_change_and_verdict(slow_outcome) == ("+10.00", "no clear drop")
    assert {key: storage.read(key) for key in stored_files} == stored_files


def test_run_is_not_compared_with_its_own_trials(storage):
    run_fake_reproduction(storage, f"{ARGUMENTS} label=1", make_bleu_function(20))
    run_fake_reproduction(storage, f"{ARGUMENTS} label=2 seeds=2", make_bleu_function(10))
    outcome = run_fake_reproduction(storage, f"{ARGUMENTS} label=2", make_bleu_function(10))
    assert outcome.failures == REGRESSION_FAILURES


@pytest.mark.parametrize("arguments", ["train.max_steps=1", "profile=paper metrics.names=bleu"])
def test_runs_with_other_settings_are_not_compared(storage, arguments):
    run_fake_reproduction(storage, f"{ARGUMENTS} data=sample label=1", make_bleu_function(20))
    outcome = run_fake_reproduction(
        storage, f"{ARGUMENTS} data=sample label=2 {arguments}", make_bleu_function(1)
    )
    assert outcome.failures == []


def test_run_fails_if_a_dataset_of_the_previous_run_is_missing(storage, publish_sample):
    arguments = (
        "profile=paper metrics.names=bleu tables=saca5,saca7 system=sa_rgcn,graphwriter seeds=1"
    )
    licensed_directory = publish_sample("ldc2020t02")
    publish_sample("agenda")
    assert run_fake_reproduction(storage, f"{arguments} label=1").failures == []
    shutil.rmtree(licensed_directory)
    (failure,) = run_fake_reproduction(storage, f"{arguments} label=2").failures
    assert failure == "saca5 (ldc2020t02) ran before, but its dataset is now missing"


def test_scoring_the_same_models_again_does_not_hide_a_drop(storage):
    def run_with_models(label, bleu):
        preflights = start_reproduction(storage, f"{ARGUMENTS} label={label}")
        plan = preflights[0].plan
        for name, trial in plan.trials.items():
            record = finish_trial(storage, trial, make_bleu_function(bleu))
            record.model = f"model-{record.seed}"
            storage.write(f"trials/{name}/result.json", encode_record(asdict(record)))
            plan.sweep.results[name] = record
        return get_change_and_verdict(write_reproduction_report(storage, preflights))

    run_fake_reproduction(storage, f"{ARGUMENTS} label=1", make_bleu_function(20))
    assert run_with_models(2, 17) == ("-3.00", "DROPPED")
    assert run_with_models(3, 17) == ("-3.00", "DROPPED")
    # The same models with lower scores: decoding or scoring has regressed.
    assert run_with_models(4, 12) == ("-5.00", "DROPPED")


def test_results_of_other_code_are_marked_in_every_table(storage):
    run_fake_reproduction(storage, f"{ARGUMENTS} label=1")
    preflights = start_reproduction(storage, f"{ARGUMENTS} label=2")
    plan = preflights[0].plan
    plan.sweep.record.other_code = {key: ["pkg.loop"] for key in plan.trials}
    text = finish_reproduction(storage, preflights, make_bleu_function(20)).text
    for title in ("Table 7", "previous run", "Reproduction"):
        for row in parse_table(text, title):
            is_measured = row.get("source", "ours").startswith("ours")
            assert row["origin"] == ("other code" if is_measured else "")
    assert text.count("pkg.loop") == 3
