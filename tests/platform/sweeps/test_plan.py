import shutil

import pytest

from g2t_core.data.catalogue import SAMPLE_DIRECTORY
from g2t_core.errors import UserError
from g2t_core.training import stage_inputs
from g2t_platform.results.sweep_record import SweepRecord
from g2t_platform.sweeps.plan_summary import format_plan
from g2t_platform.sweeps.single_trial import plan_single_trial
from g2t_platform.tracking.runs import build_runs
from tests.support.fake_plan_results import finish_dgp_sweep, finish_trial, parse_table_row


def count_remaining_trials(plan):
    """Return the number of trials that running `plan` would train."""
    return len(plan.sweep.list_trials_with_status("pending")) + plan.sweep.count_deferred_trials()


@pytest.mark.parametrize(
    ("overrides", "expected_count"),
    [
        ("dgp", 4 + 4 + 3),
        ("dgp search=grid", 4 + 16),
        ("dgp dgp.lambda=0.1", 4 + 4),
        ("dgp dgp.lambda=[0.1,0.2] seeds=2 system=saca_dgp", 2 + 1),
        ("fusion", 28),
        ("fusion system=adapt,saca_dgp dgp.lambda=1,2 seeds=1", 1 + 2),
    ],
)
def test_plan_has_expected_trial_count(plan, overrides, expected_count):
    assert count_remaining_trials(plan(*overrides.split())) == expected_count


def test_trial_name_changes_only_with_inputs_that_affect_the_result(plan, tmp_path, monkeypatch):
    def get_trial_name(*overrides):
        (name,) = plan("fusion", "system=adapt", "seeds=1", *overrides).trials
        return name

    original_name = get_trial_name()
    data_directory = shutil.copytree(SAMPLE_DIRECTORY, tmp_path / "data")
    for override in [
        "resources.workers=2",
        "train.checkpoint_every=1",
        "dgp.lambda=1",
        f"data={data_directory}",
    ]:
        assert get_trial_name(override) == original_name
    (data_directory / "test.jsonl").write_text((SAMPLE_DIRECTORY / "dev.jsonl").read_text())
    names = [
        get_trial_name(override)
        for override in ["train.lr=1", "seed=2", "label=again", f"data={data_directory}"]
    ]
    monkeypatch.setattr(stage_inputs, "hash_training_code", lambda config: {"loop": "edited"})
    assert len({original_name, *names, get_trial_name()}) == 6


def test_planning_rejects_invalid_sweeps(plan):
    with pytest.raises(UserError, match=r"choosing dgp.lambda needs a dev score"):
        plan("dgp", "select.limit=0")
    with pytest.raises(UserError, match="did you mean 'dgp'"):
        plan("dpg")
    with pytest.raises(UserError, match="seed must be"):
        plan("dgp", "seeds=1,-1")


def test_dry_run_stores_no_sweep_record(g2t, tiny, storage):
    stdout = g2t("sweep", "dgp", *tiny, "--dry-run").out
    assert "profile quick" in stdout
    assert stdout.count("pending") == 8
    assert storage.list_keys("sweeps") == []


def test_report_selects_on_dev_and_hides_test_scores_of_other_candidates(
    g2t, plan, storage, tmp_path
):
    finish_dgp_sweep(plan("dgp"), storage, tmp_path)
    report = g2t("report").out
    assert parse_table_row(report, "saca_dgp") == {
        "system": "saca_dgp",
        "dgp.lambda": "0.005",
        "seeds": "4",
        "dev BLEU": "4.00±0.00",
        "test BLEU": "32.50±1.29",
        "chrF++": "33.50±1.29",
    }
    assert parse_table_row(report, "sa_rgcn")["test BLEU"] == "25.00±12.91"
    assert not any(score in report for score in ["99.99", "88.88", "77.77"])
    for expected in ["profile quick", "protocol coco", "2 of 9 test", "3 in train, 1 in test"]:
        assert expected in report


def test_finished_sweep_does_not_start_ray(g2t, plan, tiny, storage, tmp_path, monkeypatch):
    finish_dgp_sweep(plan("dgp"), storage, tmp_path)
    monkeypatch.setattr("g2t_platform.sweeps.runner.connect_to_ray", pytest.fail)
    result = g2t("sweep", "dgp", *tiny)
    assert (result.error, result.out) == (None, g2t("report", "dgp").out)


def test_sweep_stores_its_command_line(g2t, plan, tiny, storage, tmp_path):
    sweep_plan = plan("fusion", "system=ge", "seed=1")
    (trial_name,) = sweep_plan.trials
    finish_trial(sweep_plan, storage, tmp_path, trial_name, 1, 2)
    # A different command line for the same sweep must replace the stored one.
    arguments = ["sweep", "fusion", "seeds=[1]", "retries=0", "system=ge", *tiny]
    assert g2t(*arguments).error is None
    assert SweepRecord.load(storage, sweep_plan.sweep.record.name).arguments == arguments


def test_train_stores_its_command_line(g2t, tiny, storage, tmp_path):
    train_plan, _ = plan_single_trial([*tiny, "label=two words"], storage)
    (trial_name,) = train_plan.trials
    finish_trial(train_plan, storage, tmp_path, trial_name, 1, 2)
    arguments = ["train", "label=two words", *tiny]
    assert g2t(*arguments).error is None
    assert SweepRecord.load(storage, train_plan.sweep.record.name).arguments == arguments


def test_no_candidate_is_chosen_while_the_search_has_pending_trials(g2t, plan, storage, tmp_path):
    sweep_plan = plan("dgp")
    finish_trial(sweep_plan, storage, tmp_path, sweep_plan.sweep.list_required_trials()[0], 50, 60)
    report = g2t("report").out
    assert parse_table_row(report, "saca_dgp")["seeds"] == "0 of 4"
    assert "| chosen" not in report
    assert "Not finished: 10 trial" in report


def test_grid_search_prefers_candidates_whose_seeds_all_finished(plan, storage, tmp_path):
    sweep_plan = plan("dgp", "search=grid", "system=saca_dgp", "dgp.lambda=1,2,3", "seeds=2")
    (row,) = sweep_plan.sweep.record.rows
    for candidate, scores in zip(row.candidates, [[90], [9, 1], [5, 6]], strict=True):
        for name, dev_bleu in zip(candidate.trials, scores, strict=False):
            finish_trial(sweep_plan, storage, tmp_path, name, dev_bleu, 0)
    sweep_plan.sweep.record.failed[row.candidates[0].trials[1]] = "diverged"
    assert sweep_plan.sweep.get_best_candidate(row).values == {"dgp.lambda": 3}


def test_report_finds_sweep_by_full_name_spec_name_or_start_time(g2t, plan, storage):
    assert "there is no sweep" in g2t("report").error
    records = [plan("dgp").sweep.record, plan("dgp", "seeds=1").sweep.record]
    records.append(plan("fusion", "system=ge").sweep.record)
    for record in records:
        record.save(storage)
    for name_arguments, record in zip([[records[0].name], ["dgp"], []], records, strict=True):
        assert record.name in g2t("report", *name_arguments).out
    assert "did you mean 'fusion'" in g2t("report", "fuson").error


def test_report_escapes_markdown_in_data_paths(g2t, plan, storage, tmp_path):
    data_directory = shutil.copytree(SAMPLE_DIRECTORY, tmp_path / "a|<b>")
    sweep_plan = plan("fusion", "system=ge", f"data=[sample,{data_directory}:test=dev]")
    sweep_plan.sweep.record.save(storage)
    assert r"a|\<b>" in g2t("report").out


def test_symlinked_data_file_is_read_by_the_suffix_of_the_link(plan, tmp_path):
    link = tmp_path / "facts.jsonl"
    link.symlink_to(shutil.copy(SAMPLE_DIRECTORY / "train.jsonl", tmp_path / "1f.blob"))
    (trial,) = plan("fusion", "system=ge", "seeds=1", f"data={link}").trials.values()
    assert trial.corpus.name == "facts.jsonl"


def test_unused_keys_are_omitted_from_mlflow_params_and_plan_summary(plan, storage, tmp_path):
    (spec := tmp_path / "spec.yaml").write_text(
        "grid: [{system: sa_rgcn, dgp.lambda: 1}, {system: [saca_dgp, graphwriter_saca_dgp]}]\n"
        "candidates: {train.lr: [1, 2]}"
    )
    sweep_plan = plan(spec)
    params = {
        run.tags.get("g2t.name", run.name): run.params
        for run in build_runs(sweep_plan.sweep, storage, is_running=True)
    }
    assert {
        name: {"backbone", "dgp.lambda"} & run_params.keys()
        for name, run_params in params.items()
        if "lr=1" in name
    } == {
        "sa_rgcn train.lr=1.0": {"backbone"},
        "saca_dgp train.lr=1.0": {"backbone", "dgp.lambda"},
        "graphwriter_saca_dgp train.lr=1.0": {"dgp.lambda"},
    }
    lines = list(format_plan(sweep_plan.sweep, sweep_plan.spec))
    adapter_heading, pruning_heading, graphwriter_heading = lines[1:6:2]
    assert lines[6].split() == ["graphwriter_saca_dgp", "train.lr=1.0,2.0"]
    assert "dgp.lambda=" in pruning_heading and "dgp.lambda=" not in adapter_heading
    assert "backbone=" in adapter_heading and "backbone=" not in graphwriter_heading


def test_plan_summary_shows_every_cli_override(tiny, storage):
    overrides = [*tiny, "model.saca_layers=1", "input.markers=true", "model.dropout=null"]
    sweep_plan, _ = plan_single_trial([*overrides, "label=second"], storage)
    title, settings, *_ = format_plan(sweep_plan.sweep, sweep_plan.spec)
    assert set(overrides) <= set(settings.split())
    assert "label second" in title
