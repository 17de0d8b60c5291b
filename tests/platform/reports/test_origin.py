"""Reports of imported outputs, results of other code, and models that were evaluated again."""

from dataclasses import replace
from pathlib import Path

import pytest
import sacrebleu

from g2t_core.results import ParameterCounts
from g2t_platform.reports.files import write_report
from g2t_platform.reports.latex import render_latex_table
from g2t_platform.reports.report import build_report
from g2t_platform.results.sweep_record import Candidate, SweepRow
from tests.platform.reports.conftest import WrittenReport
from tests.support.fake_results import describe_corpus, make_trial_record, store_trial_record
from tests.support.fake_sweeps import (
    add_row,
    build_chain_corpus,
    drop_random_words,
    merge_into_lambda_search,
    save_sweep,
)

CORPUS = build_chain_corpus(12)
TEST_EXAMPLES = CORPUS.get_split("test")
REFERENCES = [example.texts[0] for example in TEST_EXAMPLES]


def build_outputs(drop_probability, seed_count=2):
    return [drop_random_words(TEST_EXAMPLES, drop_probability, seed) for seed in range(seed_count)]


def add_imported_row(storage, system, outputs_by_seed, corpus=CORPUS):
    """Store trials that have only test predictions and their BLEU, and return their row."""
    names = []
    for seed, outputs in enumerate(outputs_by_seed, start=1):
        bleu = sacrebleu.corpus_bleu(outputs, [REFERENCES[: len(outputs)]], force=True).score
        record = make_trial_record(
            f"{system}-s{seed}",
            {"system": system, "seed": seed},
            describe_corpus(corpus),
            {"test": outputs},
            steps=0,
            parameters=ParameterCounts(0, 0, 0),
            scores={"test": {"bleu": bleu}},
        )
        names.append(store_trial_record(storage, record).name)
    return SweepRow({"system": system}, [Candidate({}, {"system": system}, names)])


def write_files(storage, sweep):
    printed = write_report(storage, sweep)
    return WrittenReport(printed, Path(storage.root, sweep.record.report_prefix))


def test_other_code_is_marked_on_its_rows_in_every_table_and_format(storage):
    candidates = {p: add_row(storage, CORPUS, "old", build_outputs(p)) for p in (0.1, 0.2)}
    old_row = merge_into_lambda_search(candidates)
    sweep = save_sweep(storage, [old_row, add_row(storage, CORPUS, "new", build_outputs(0.3))])
    for candidate in old_row.candidates:
        sweep.record.other_code |= {key: ["pkg.loop", "pkg.beam"] for key in candidate.trials}
    written = write_files(storage, sweep)

    names = {path.stem for path in written.directory.glob("*.csv")}
    assert {"search", "results", "gains", "cost", "by_size", "trials", "provenance"} <= names
    for name in names:
        latex = written.read_text(f"{name}.tex")
        assert "& other code" in latex
        assert latex.count("pkg.beam, pkg.loop") == 1
        assert "other code: pkg.beam, pkg.loop" in written.read_text(f"{name}.csv")
    for name in names - {"provenance"}:
        for row in written.read_rows(name):
            is_old = row.get("system", row.get("settings")).startswith("old")
            assert bool(row["origin"]) == is_old
    assert written.read_text("report.md").count("pkg.beam, pkg.loop") == len(names)
    assert "<td>other code</td>" in written.read_text("report.html")
    assert written.read_example_data()["systems"][0]["name"] == "old (other code)"


def test_imported_row_is_compared_with_a_trained_baseline(storage):
    imported_row = add_imported_row(storage, "theirs", build_outputs(0.05, seed_count=3))
    sweep = save_sweep(
        storage, [imported_row, add_row(storage, CORPUS, "ours", build_outputs(0.4))]
    )
    sweep.record.seeds = [1, 2]
    written = write_files(storage, sweep)

    ours, theirs = written.read_rows("results")
    assert [(row["origin"], row["seeds"]) for row in (ours, theirs)] == [
        ("", "2"),
        ("imported", "3"),
    ]
    (gain,) = written.read_rows("gains")
    assert (gain["system"], gain["origin"]) == ("theirs", "imported")
    assert float(gain["difference"]) == pytest.approx(float(theirs["BLEU"]) - float(ours["BLEU"]))
    assert written.read_rows("cost")[1]["total (M)"] == ""
    assert [row["seed"] for row in written.read_rows("trials") if row["origin"]] == ["1", "2", "3"]
    systems = written.read_example_data()["systems"]
    assert [system["name"] for system in systems] == ["ours", "theirs (imported)"]
    assert written.read_text("report.html").count('class="trial-command"') == 1


def test_imported_row_on_other_graphs_has_its_own_tables(report, storage):
    written = report(
        add_row(storage, CORPUS, "ours", build_outputs(0.4)),
        add_imported_row(storage, "theirs", [REFERENCES[:5]]),
    )
    assert [row["system"] for row in written.read_rows("results_2")] == ["theirs"]
    assert not list(written.directory.glob("gains*"))
    assert not (written.directory / "cost_2.csv").exists()


def test_plugin_metric_is_escaped_and_bold_in_its_stored_direction(report, storage):
    def add_scored_row(system, value):
        scores = {"test": {"my_metric": value, "len%": value}}
        return add_row(
            storage, CORPUS, system, [REFERENCES], scores=scores, minimized_scores=["len%"]
        )

    written = report(add_scored_row("my_a", 1.0), add_scored_row("my_b", 2.0))
    latex = written.read_text("results.tex")
    assert r"my\_metric & len\% $\downarrow$ \\" in latex
    assert r"my\_a & 1 & 1.00 & \textbf{1.00} \\" in latex
    assert r"my\_b & 1 & \textbf{2.00} & 2.00 \\" in latex
    assert written.read_rows("results")[0]["len%"] == "1.0"


def test_evaluation_on_a_second_test_set_states_its_overrides_without_local_paths(storage):
    corpus = replace(CORPUS, name="/home/my files/new (train and dev: /home/my files/old)")
    row = add_row(storage, corpus, "a", build_outputs(0.1))
    row.candidates[0].config["data"] = "/home/my files/old"
    arguments = ["evaluate", "dgp", "eval.data=/home/my files/new", "decode.beams=1", "retries=0"]
    sweep = save_sweep(storage, [row], arguments)
    sweep.record.command = "evaluate"
    latex = "".join(map(render_latex_table, build_report(storage, sweep).tables))
    assert "data new (train and dev: old)" in latex
    assert "evaluated again with 'eval.data=new' decode.beams=1." in latex
    assert "my files" not in latex
