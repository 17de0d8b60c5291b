"""The content of a sweep's report: its tables, charts and stored files."""

import shlex
import shutil
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev

import pytest
import sacrebleu
import torch
from hypothesis import given
from hypothesis import strategies as st

from g2t_core.data.catalogue import SAMPLE_DIRECTORY
from g2t_core.data.corpus import Corpus
from g2t_core.graph import Example
from g2t_core.metrics.config import METRIC_NAMES
from g2t_core.metrics.significance import compute_item_statistics, run_paired_bootstrap
from g2t_core.models.systems import SYSTEMS
from g2t_core.results import GateMap
from g2t_platform.cli import main
from g2t_platform.reports.experiments import group_experiments
from g2t_platform.reports.files import write_report
from g2t_platform.reports.page import examples, plots, search_plots
from g2t_platform.reports.page.chart import Chart, Point, Series
from g2t_platform.reports.page.glossary import build_definitions
from g2t_platform.reports.provenance import format_sweep_command, format_trial_command
from g2t_platform.reports.score_tables import build_score_tables
from g2t_platform.reports.slices import compute_tertile_edges
from g2t_platform.reports.table import Table, get_metric_heading
from g2t_platform.results.evaluation_split import store_evaluation_splits
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import Candidate, SweepRecord, SweepRow, find_sweep
from g2t_platform.sweeps.single_trial import plan_single_trial
from g2t_platform.tracking import store
from g2t_platform.trials.run import run_stored_trial
from tests.support.fake_sweeps import (
    add_row,
    build_chain_corpus,
    drop_random_words,
    merge_into_lambda_search,
    save_sweep,
)
from tests.support.tiny_backbones import save_tiny_t5

CORPUS = build_chain_corpus()
TEST_EXAMPLES = CORPUS.get_split("test")
REFERENCES = [example.texts[0] for example in TEST_EXAMPLES]
GATE_MAP = GateMap(["Ada"], [False], ["Ada"], [[1.0]], [0.5], 0.01)


def build_outputs(drop_probability, seeds=(1, 2, 3)):
    """Return each seed's test outputs: the references without some of their words."""
    return [drop_random_words(TEST_EXAMPLES, drop_probability, seed) for seed in seeds]


def compute_reference_bleu(outputs, indices):
    """Return the sacrebleu package's BLEU of the test graphs at `indices`."""
    references = [[REFERENCES[index] for index in indices]]
    hypotheses = [outputs[index] for index in indices]
    return sacrebleu.corpus_bleu(hypotheses, references, force=True).score


def run_g2t(*arguments):
    """Run the command line in this process, and assert that it succeeds."""
    with pytest.raises(SystemExit) as exit_info:
        main([str(argument) for argument in arguments])
    assert not exit_info.value.code


@pytest.mark.parametrize(
    ("table", "column", "indices"),
    [
        ("results", "BLEU", range(60)),
        ("by_size", "size 3–4", [index for index in range(60) if index % 6 in (2, 3)]),
        ("by_diameter", "diameter >4", [index for index in range(60) if index % 6 > 3]),
        ("by_unseen_graph", "graph seen", range(15)),
        ("by_unseen_graph", "graph unseen", range(15, 60)),
    ],
)
def test_slice_bleu_equals_sacrebleu_on_its_graphs(report, storage, table, column, indices):
    rows = report(add_row(storage, CORPUS, "a", build_outputs(0.2))).read_rows(table)
    expected = [compute_reference_bleu(outputs, indices) for outputs in build_outputs(0.2)]
    assert float(rows[-1][column]) == pytest.approx(fmean(expected))
    assert float(rows[-1][f"{column} sd"]) == pytest.approx(stdev(expected))
    assert table == "results" or rows[0][column] == str(len(indices))


def test_every_format_states_the_sample_and_its_overlap_with_train(report, storage):
    indices = [3, 4, 40, 59]
    outputs = [REFERENCES[index] for index in indices]
    result_fields = {"rows": {"test": indices}, "graphs_in_train": {"test": 2}}
    written = report(add_row(storage, CORPUS, "a", [outputs], limit=4, **result_fields))
    assert [
        (example["number"], example["nodes"][0], example["bleu"])
        for example in written.read_example_data()["examples"]
    ] == [(index + 1, f"Ship{index}", [100]) for index in indices]
    assert written.read_rows("by_unseen_graph")[0]["graph seen"] == "2"
    for file_name in ("report.html", "report.md", "results.tex", "results.csv", "by_size.csv"):
        assert "a sample of 4 of 60 test graphs" in written.read_text(file_name)
        assert "2 of 4" in written.read_text(file_name)


def test_merged_graphs_show_the_scored_output_references_and_gates(report, storage):
    test_examples = [*TEST_EXAMPLES[:2], Example(TEST_EXAMPLES[0].graph, ("another text",))]
    corpus = Corpus("duplicates", {**CORPUS.splits, "test": test_examples}, "pathquestions")
    row = add_row(storage, corpus, "a", [["first", "second", "third"]], gates=[(0, GATE_MAP)])
    data = report(row).read_example_data()
    assert [
        (example["number"], example["outputs"], len(example["references"]))
        for example in data["examples"]
    ] == [(3, ["third"], 2), (2, ["second"], 1)]
    assert data["gate_numbers"] == [3]
    (reason,) = data["absence_reasons"]
    assert reason.startswith("Protocol pathquestions merges equal graphs")


def test_gain_is_marked_only_if_significant_after_correction(report, storage):
    baseline = build_outputs(0.2)
    slightly_better = [REFERENCES[:9] + outputs[9:] for outputs in baseline]
    statistics = [
        compute_item_statistics("bleu", outputs, TEST_EXAMPLES, "sacrebleu")
        for outputs in (slightly_better, baseline)
    ]
    p = run_paired_bootstrap(*statistics).p
    assert 0.05 / 3 < p < 0.05
    outputs_by_system = {
        "baseline": baseline,
        "slight": slightly_better,
        "clear": build_outputs(0.05),
        "worse": build_outputs(0.5),
        "other seeds": build_outputs(0.2, (4, 5, 6)),
        "identical": baseline,
    }
    rows = [add_row(storage, CORPUS, name, outputs) for name, outputs in outputs_by_system.items()]

    written = report(*rows)
    assert [row["system"] for row in written.read_rows("results") if row["BLEU mark"]] == ["clear"]
    gains = {row["system"]: row for row in written.read_rows("gains")}
    assert float(gains["slight"]["p"]) == pytest.approx(p)
    assert float(gains["slight"]["corrected p"]) == pytest.approx(3 * p)
    assert gains["worse"]["verdict"] == "worse"
    assert report(*rows[:2]).read_rows("results")[1]["BLEU mark"] == "†"


def test_gain_is_not_marked_with_one_seed(report, storage):
    rows = [add_row(storage, CORPUS, str(p), build_outputs(p, [1])) for p in (0.5, 0.05)]
    written = report(*rows)
    assert written.read_rows("gains")[0]["verdict"] == "better, for this one seed"
    assert "†" not in written.read_text("report.md")


def test_scores_on_different_data_are_in_separate_tables(report, storage):
    other_corpus = build_chain_corpus(12, "others")
    written = report(
        add_row(storage, CORPUS, "a", build_outputs(0.2, [1])),
        add_row(storage, other_corpus, "b", [REFERENCES[:12]]),
    )
    assert [
        [(row["system"], row["data"]) for row in written.read_rows(name)]
        for name in ("results_1", "results_2")
    ] == [[("a", "chains")], [("b", "others")]]
    assert not list(written.directory.glob("gains*"))


@pytest.mark.parametrize("pattern", ["corpora/*/test.json", "trials/trial-0/*/test.txt"])
def test_missing_file_removes_only_the_tables_that_need_it(report, storage, pattern):
    row = add_row(storage, CORPUS, "a", build_outputs(0.2))
    expected = report(row).read_rows("results")
    next(Path(storage.root).glob(pattern)).unlink()
    written = report(row)
    assert written.read_rows("results") == expected
    assert "No significance tests, slices or examples" in written.printed
    assert not (written.directory / "by_size.csv").exists()


def test_rebuild_with_corrupt_bleu_cache_gives_the_same_page(report, storage):
    rows = [add_row(storage, CORPUS, str(p), build_outputs(p, [1, 2])) for p in (0.2, 0.1)]
    expected = report(*rows).read_text("report.html")
    next(Path(storage.root).glob("trials/*/*/*.safetensors")).write_bytes(b"corrupt")
    assert report(*rows).read_text("report.html") == expected


def test_output_limit_keeps_examples_with_gates_or_the_largest_differences(
    report, storage, monkeypatch
):
    monkeypatch.setattr(examples, "MAX_OUTPUTS", 6)
    outputs = ["no" if index in (7, 50) else text for index, text in enumerate(REFERENCES)]
    data = report(
        add_row(storage, CORPUS, "a", [REFERENCES]),
        add_row(storage, CORPUS, "b", [outputs], gates=[(30, GATE_MAP)]),
    ).read_example_data()
    assert [example["number"] for example in data["examples"]] == [8, 31, 51]
    assert data["item_count"] == 60
    (reason,) = data["absence_reasons"]
    assert reason.startswith("The page holds 3 of 60 examples")


def test_learning_curve_ends_at_the_last_step_that_every_seed_reached(storage):
    sweep = save_sweep(storage, [add_row(storage, CORPUS, "a", build_outputs(0.2))])
    (experiment,) = group_experiments(sweep)
    (chart,) = plots.build_learning_curves(experiment)
    assert [(point.x, point.low, point.y, point.high) for point in chart.series[0].points] == [
        pytest.approx((step, 9 / step, 10 / step, 11 / step)) for step in (1, 2, 3, 4)
    ]


def test_search_chart_plots_dev_bleu_of_the_search_seeds_and_marks_the_choice(storage):
    def add_candidate(first_seed_bleu, values):
        trial_names = []
        for dev_bleu in (first_seed_bleu, 70):
            scores = {"dev": {"bleu": dev_bleu}, "test": {"bleu": 99}}
            (candidate,) = add_row(storage, CORPUS, "a", [REFERENCES], scores=scores).candidates
            trial_names += candidate.trials
        return Candidate(values, candidate.config, trial_names)

    bleu_by_lambda = {0.01: 3, 5e-05: 1, 0.001: 2}
    candidates = [
        add_candidate(bleu, {"dgp.lambda": value}) for value, bleu in bleu_by_lambda.items()
    ]
    baseline_row = SweepRow({"system": "plain"}, [add_candidate(5, {})])
    sweep = save_sweep(storage, [baseline_row, SweepRow({"system": "dgp"}, candidates)])
    (experiment,) = group_experiments(replace(sweep, record=replace(sweep.record, search="staged")))
    (chart,) = search_plots.build_search_charts(experiment)
    assert chart.categories == ["5e-05", "0.001", "0.01"]
    assert [(series.style, [point.y for point in series.points]) for series in chart.series] == [
        ("level", [5]),
        ("line", [1, 2, 3]),
    ]
    assert [point.y for series in chart.series for point in series.points if point.is_chosen] == [3]


@given(st.lists(st.floats(0, 1e7), min_size=1))
def test_every_point_is_inside_the_axes(values):
    points = [Point(value, value, value, value) for value in values]
    chart = Chart("", "", "", [Series("", 0, "dots", points)])
    x_axis, y_axis = chart.x_axis, chart.y_axis
    for value in values:
        assert x_axis.start <= x_axis(value) <= x_axis.end
        assert y_axis.end <= y_axis(value) <= y_axis.start
    assert 2 <= len(y_axis.ticks) == len({label for _, label in y_axis.ticks}) <= 8


@given(st.lists(st.integers(0, 9), min_size=1))
def test_tertile_edges_leave_no_bin_empty(values):
    edges = compute_tertile_edges(values)
    bin_indices = {sum(value > edge for edge in edges) for value in values}
    assert bin_indices == set(range(len(edges) + 1))
    assert bool(edges) == (len(set(values)) > 1)


def test_every_built_in_system_and_metric_has_a_definition():
    score_names = {
        "bertscore": ["bertscore_p", "bertscore_r", "bertscore_f1"],
        "distinct": ["distinct_1", "distinct_2"],
    }
    metrics = [name for metric in METRIC_NAMES for name in score_names.get(metric, [metric])]
    headings = [get_metric_heading(metric) for metric in metrics]
    table = Table("", "", [{"system": system} for system in SYSTEMS], ["system", *headings])
    assert list(build_definitions(table)) == [*SYSTEMS, *headings]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["sweep", "dgp"], ["sweep", "dgp", "profile=cpu"]),
        (["sweep", "dgp", "profile=cpu", "seed=1"], ["sweep", "dgp", "profile=cpu", "seed=1"]),
        (["train", "label=it's profile=$X"], ["train", "label=it's profile=$X", "profile=cpu"]),
    ],
)
def test_sweep_command_is_quoted_and_states_the_profile_once(arguments, expected):
    record = SweepRecord("name", "sweep", "cpu", "grid", [1], [], 0, arguments=arguments)
    assert shlex.split(format_sweep_command(record)) == ["g2t", *expected]


def test_trained_trial_is_reported_without_its_data_and_its_commands_repeat_it(storage, tmp_path):
    data_directory = shutil.copytree(SAMPLE_DIRECTORY, tmp_path / "my data's")
    settings = ["train.max_steps=1", "eval.limit=2", "decode.max_tokens=3", "label=a b"]
    settings += ["select.limit=2", "select.max_tokens=3"]
    settings += [f"data={data_directory}", f"backbone={save_tiny_t5(tmp_path / 't5')}"]
    run_g2t("train", "system=saca_dgp", *settings)
    sweep = Sweep.load(storage, find_sweep(storage, None))
    (experiment,) = group_experiments(sweep)
    trial_command = format_trial_command(sweep, experiment.finished_rows[0])
    for command in (trial_command, format_sweep_command(sweep.record)):
        plan, _ = plan_single_trial(shlex.split(command)[2:], storage)
        assert plan.trials.keys() == sweep.results.keys()

    shutil.rmtree(data_directory)
    run_g2t("report", "--output", tmp_path / "copy")
    output_directory = tmp_path / "copy" / sweep.record.name
    page = (output_directory / "report.html").read_text("utf-8")
    (trial,) = sweep.results.values()
    for expected in ('class="examples"', 'class="gates"', "latency (s)", trial.provenance.source):
        assert expected in page
    latex = (output_directory / "report.tex").read_text("utf-8")
    assert "Backbone: t5." in latex
    assert tmp_path.parent.name not in latex


def test_mlflow_has_every_file_of_the_latest_report(storage, tmp_path):
    sweep = save_sweep(storage, [add_row(storage, CORPUS, "a", build_outputs(0.2, [1]))])
    run_g2t("report")
    with store.get_lock():
        client, experiment_id = store.open_experiment()
    (run,) = client.search_runs([experiment_id], "tags.`g2t.level` = 'sweep'")
    artifact_directory = Path(client.download_artifacts(run.info.run_id, "", str(tmp_path)))
    stored_paths = list(Path(storage.root, sweep.record.report_prefix).iterdir())
    assert {"report.html", "results.csv", "results.tex"} <= {path.name for path in stored_paths}
    for path in stored_paths:
        assert (artifact_directory / path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({"eval.limit": 0}, "Not evaluated."),
        (
            {"metrics.names": "chrf++", "system": "graphwriter", "model.graphwriter_width": 16},
            "chrF++",
        ),
        ({}, "a sample of 2 of 50 dev graphs"),
    ],
)
def test_report_works_without_evaluation_bleu_or_test_split(storage, tmp_path, overrides, expected):
    data_directory = shutil.copytree(
        SAMPLE_DIRECTORY, tmp_path / "data", ignore=shutil.ignore_patterns("test.*")
    )
    settings = {"train.max_steps": 1, "eval.limit": 2, "decode.max_tokens": 3}
    settings |= {"select.limit": 2, "select.max_tokens": 3}
    settings |= {"data": data_directory, "backbone": save_tiny_t5(tmp_path / "t5")} | overrides
    plan, _ = plan_single_trial([f"{key}={value}" for key, value in settings.items()], storage)
    (trial,) = plan.trials.values()
    store_evaluation_splits(storage, [trial.corpus])
    run_stored_trial(trial, storage, torch.device("cpu"), lambda progress: None)
    printed = write_report(storage, Sweep.load(storage, plan.sweep.record))
    assert expected in printed
    assert ("Backbone" in printed) != (overrides.get("system") == "graphwriter")


def test_search_table_shows_the_last_logged_gates_of_each_candidate(storage):
    def add_gated_row(gate_mean, pruned_fraction):
        curves = [
            {"gate_mean": 0.5, "pruned_share": 0},
            {"gate_mean": gate_mean, "pruned_share": pruned_fraction},
        ]
        return add_row(storage, CORPUS, "saca_dgp", build_outputs(0.1), curves=curves)

    row = merge_into_lambda_search({0.01: add_gated_row(2e-4, 0.25), 0.001: add_gated_row(0.03, 0)})
    search_table, _ = build_score_tables(save_sweep(storage, [row]))
    actual = [(cells["mean gate"].value, cells["pruned (%)"].mean) for cells in search_table.rows]
    assert actual == [(pytest.approx(2e-4), 25), (pytest.approx(0.03), 0)]


def test_rows_with_different_dev_limits_are_separate_experiments(storage):
    rows = [add_row(storage, CORPUS, system, build_outputs(0.1)) for system in ("adapt", "saca")]
    rows[1].candidates[0].config["eval.dev_limit"] = 2
    names = [experiment.name for experiment in group_experiments(save_sweep(storage, rows))]
    assert names == ["eval.dev_limit=null", "eval.dev_limit=2"]
