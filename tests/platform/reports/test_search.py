"""The table and the charts of a search show the score that chose the candidate."""

from dataclasses import replace

import pytest

from g2t_core.results import SelectionScore
from g2t_platform.reports.experiments import group_experiments
from g2t_platform.reports.latex import render_latex_table
from g2t_platform.reports.markdown import render_markdown
from g2t_platform.reports.page.plots import build_learning_curves
from g2t_platform.reports.page.search_plots import build_search_charts
from g2t_platform.reports.score_tables import build_score_tables
from g2t_platform.results.model_record import ModelRecord
from g2t_platform.results.sweep_record import SweepRow
from tests.support.fake_sweeps import add_row, build_chain_corpus, save_sweep

CORPUS = build_chain_corpus(6)
REFERENCES = [example.texts[0] for example in CORPUS.get_split("test")]


def add_candidate(storage, values, error_rate, graph_count=3):
    """Store a candidate whose selection score is `len%`, for which lower is better."""
    row = add_row(
        storage,
        CORPUS,
        "a",
        [REFERENCES],
        selection=SelectionScore("len%", error_rate, "coco", graph_count, higher_is_better=False),
        curves=[{"step": 1, "dev_len%": 50.0}, {"step": 2, "dev_len%": error_rate}],
    )
    return replace(row.candidates[0], values=values)


def save_search(storage, rates_by_lambda):
    """Store a sweep with one searched row, whose candidates have the given selection scores."""
    candidates = [
        add_candidate(storage, {"dgp.lambda": value}, rate)
        for value, rate in rates_by_lambda.items()
    ]
    return save_sweep(storage, [SweepRow({"system": "a"}, candidates)])


def test_search_table_shows_the_selection_score_with_its_own_context(storage):
    search, results = build_score_tables(save_search(storage, {0.1: 7.0, 0.2: -3.0, 0.3: 9.0}))
    assert [(row["dev len%"].mean, row["outcome"]) for row in search.rows] == [
        (7, ""),
        (-3, "chosen"),
        (9, ""),
    ]
    assert "protocol coco, scored on a sample of 3 of 4 dev graphs" in search.format_context()
    assert results.context["protocol"] == "sacrebleu"
    latex = render_latex_table(search)
    assert r"dev len\% $\downarrow$" in latex
    assert latex.count(r"\textbf") == latex.count(r"\textbf{$-$3.00}") == 1


def test_charts_plot_the_selection_score(storage):
    (experiment,) = group_experiments(save_search(storage, {0.1: 7.0, 0.2: 3.0}))
    (search_chart,) = build_search_charts(experiment)
    (curve_chart,) = build_learning_curves(experiment)
    assert [(point.y, point.is_chosen) for point in search_chart.series[0].points] == [
        (7, False),
        (3, True),
    ]
    assert [point.y for point in curve_chart.series[0].points] == [50, 3]
    for chart in (search_chart, curve_chart):
        assert chart.y_label == "dev len%"
        assert "3 dev graphs under protocol coco. Lower is better." in chart.caption


def test_scores_on_different_graphs_state_them_by_row_and_share_no_chart(storage):
    rows = [
        SweepRow(
            {"system": "a", "select.limit": limit},
            [add_candidate(storage, {"dgp.lambda": value}, value, limit) for value in (1, 2)],
        )
        for limit in (2, 3)
    ]
    sweep = save_sweep(storage, rows)
    search, _ = build_score_tables(sweep)
    assert [row["dev graphs"].value for row in search.rows] == [2, 2, 3, 3]
    assert "scored on" not in search.context
    (experiment,) = group_experiments(sweep)
    assert [len(chart.series) for chart in build_search_charts(experiment)] == [1, 1]


def test_rejected_candidates_need_only_a_model_or_a_halving_decision(storage):
    sweep = save_search(storage, {0.1: 3.0, 0.2: 7.0, 0.3: 9.0})
    _, (trained,), (stopped,) = (candidate.trials for candidate in sweep.record.rows[0].candidates)
    sweep.models[trained] = ModelRecord.from_version_1_trial(sweep.results.pop(trained))
    del sweep.results[stopped]
    sweep.record.stopped[stopped] = {"step": 1, "dev_len%": 50.0}
    tables = build_score_tables(sweep)
    assert [(str(row.get("dev len%", "")), row["outcome"]) for row in tables[0].rows] == [
        ("3.00", "chosen"),
        ("7.00", ""),
        ("", "stopped at step 1, with dev len% 50.00"),
    ]
    assert "Not finished" not in render_markdown(tables)


def test_sampled_search_is_sorted_and_has_one_scatter_plot_for_each_key(storage):
    samples = [(0.00031234, 0.25, 5.0), (0.0087654, 0.1, 2.0), (0.000012, 0.3, 4.0)]
    candidates = [
        add_candidate(storage, {"train.lr": lr, "model.dropout": dropout}, rate)
        for lr, dropout, rate in samples
    ]
    sweep = save_sweep(storage, [SweepRow({"system": "a"}, candidates)])
    sweep.record.search = "optuna"
    search, _ = build_score_tables(sweep)
    assert [(str(row["number"]), str(row["train.lr"])) for row in search.rows] == [
        ("2", "0.00877"),
        ("3", "1.2e-05"),
        ("1", "0.000312"),
    ]
    assert search.rows[0]["train.lr"].value == 0.0087654
    (experiment,) = group_experiments(sweep)
    lr_chart, dropout_chart = build_search_charts(experiment)
    assert (lr_chart.x_scale, dropout_chart.x_scale) == ("log", "linear")
    (series,) = lr_chart.series
    assert {(point.x, point.y) for point in series.points} == {(lr, y) for lr, _, y in samples}
    axis = lr_chart.x_axis
    assert axis(1e-3) - axis(1e-4) == pytest.approx(axis(1e-4) - axis(1e-5), abs=0.2)
