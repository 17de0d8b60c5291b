"""Tables as LaTeX, CSV and Markdown."""

import csv
import io
import re
import shutil
import string
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from g2t_core.models.systems import SYSTEMS
from g2t_platform.reports.csv_format import render_csv
from g2t_platform.reports.display_names import SYSTEM_NAMES, apply_display_names
from g2t_platform.reports.latex import render_latex_document, render_latex_table
from g2t_platform.reports.markdown import render_markdown
from g2t_platform.reports.published import PublishedValue
from g2t_platform.reports.table import Number, Table
from g2t_platform.results.seed_scores import SeedScores
from tests.support.fake_sweeps import (
    SWEEP_NAME,
    add_row,
    build_chain_corpus,
    drop_random_words,
    merge_into_lambda_search,
)

LABELS = ["<script>", "=SUM(A1)", "50% & #x", r"\input{nothing}", "[1pt]", "*a", "$x$ --y", "a|b"]
CORPUS = build_chain_corpus(12)


def build_table(labels):
    """Return a table with a row for each label, and labels in its title, notes and context."""
    rows = [
        {"system": label, "BLEU": SeedScores([1.0, 2.0]), "gain": Number(-1)} for label in labels
    ]
    return Table("t", labels[0], rows, ["system", "BLEU", "gain"], labels[:9], {"data": labels[0]})


def build_outputs(drop_probability, corpus=CORPUS):
    """Return the test outputs of two seeds."""
    return [drop_random_words(corpus.get_split("test"), drop_probability, seed) for seed in (1, 2)]


def find_bold_texts(latex):
    return re.findall(r"\\textbf\{(.*?)\}", latex)


@pytest.fixture
def compile_latex(tmp_path):
    """A function that compiles a LaTeX document and returns the text of its PDF."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex with booktabs, and pdftotext")

    def compile_to_text(source):
        (tmp_path / "in.tex").write_text(source, "utf-8")
        options = ["-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape"]
        process = subprocess.run(["pdflatex", *options, "in"], cwd=tmp_path, capture_output=True)
        assert process.returncode == 0, process.stdout[-1500:].decode(errors="replace")
        return subprocess.check_output(
            ["pdftotext", "-layout", "in.pdf", "-"], cwd=tmp_path, text=True
        )

    return compile_to_text


def test_latex_prints_special_characters_literally(compile_latex):
    lines = compile_latex(render_latex_document([build_table(["first", *LABELS])])).splitlines()
    labels = [line.partition("1.50±0.71")[0].strip() for line in lines if "1.50±0.71" in line]
    assert labels == ["first", *LABELS]


def test_latex_compiles_any_character_and_hundreds_of_rows(compile_latex):
    characters = "".join(map(chr, range(0x250))) + "日本語 λ → 🙂\u2028"
    chunks = [characters[start : start + 40] for start in range(0, len(characters), 40)]
    labels = [*string.punctuation, *chunks, "x" * 5000, *(f"row {index}" for index in range(200))]
    assert compile_latex(render_latex_document([build_table(labels)] * 3)).count("row 199") == 3


def test_complete_latex_report_compiles(report, storage, compile_latex):
    corpus = build_chain_corpus()
    rows = [add_row(storage, corpus, f"50% & _{p}", build_outputs(p, corpus)) for p in (0.5, 0.05)]
    written = report(*rows)
    best = written.read_rows("results")[1]
    expected = f"{float(best['BLEU']):.2f}±{float(best['BLEU sd']):.2f}†"
    assert expected in compile_latex(written.read_text("report.tex"))


def test_latex_has_display_names_while_csv_keeps_identifiers(report, storage):
    candidates = {
        value: add_row(storage, CORPUS, "saca_dgp", build_outputs(0.1)) for value in (0.01, 0.1)
    }
    written = report(
        add_row(storage, CORPUS, "sa_rgcn", build_outputs(0.3)),
        add_row(storage, CORPUS, "my_saca", build_outputs(0.2)),
        merge_into_lambda_search(candidates),
    )
    table_rows = [line.split(" & ") for line in written.read_text("results.tex").splitlines()]
    assert [cells[:2] for cells in table_rows if len(cells) > 1] == [
        ["system", r"$\lambda$"],
        ["SA-RGCN", ""],
        [r"my\_saca", ""],
        ["SACA + DGP", "0.01"],
    ]
    assert r"\caption{BLEU against SA-RGCN." in written.read_text("gains.tex")
    last_row = written.read_rows("results")[-1]
    assert (last_row["system"], last_row["dgp.lambda"]) == ("saca_dgp", "0.01")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Backbone: google-t5/t5-small, facebook/bart-base.", "Backbone: T5-small, BART-base."),
        ("Truncated (saca; saca_dgp dgp.lambda=0.1)", "Truncated (SACA; SACA + DGP λ=0.1)"),
        ("saca-s1-0a1b saca_2 me/saca saca.csv", "saca-s1-0a1b saca_2 me/saca saca.csv"),
    ],
)
def test_display_names_replace_only_complete_identifiers(text, expected):
    assert apply_display_names(text, {}) == expected


def test_every_built_in_system_has_a_display_name():
    assert SYSTEM_NAMES.keys() == SYSTEMS.keys()


def test_latex_has_no_sweep_hash_or_local_path(report, storage):
    corpora = [build_chain_corpus(12, f"/home/ada/my files/{name}/graphs") for name in "ab"]
    written = report(*(add_row(storage, corpus, "a", build_outputs(0.1)) for corpus in corpora))
    latex = written.read_text("report.tex")
    assert SWEEP_NAME in written.printed
    for text in (SWEEP_NAME, "/home", "my files"):
        assert text not in latex
    assert "data a/graphs," in written.read_text("results_1.tex")
    assert "data b/graphs," in written.read_text("results_2.tex")
    assert written.read_rows("results_1")[0]["data"] == corpora[0].name


def test_latex_report_bolds_the_best_scores_and_no_costs(report, storage):
    written = report(
        add_row(storage, CORPUS, "a", build_outputs(0.5), seconds=10.0),
        add_row(storage, CORPUS, "b", build_outputs(0.05), seconds=99.0),
    )
    best_bleu = float(written.read_rows("results")[1]["BLEU"])
    assert find_bold_texts(written.read_text("results.tex")) == [f"{best_bleu:.2f}"]
    best_slices = written.read_rows("by_size")[-1]
    assert find_bold_texts(written.read_text("by_size.tex")) == [
        f"{float(best_slices[column]):.2f}" for column in ("size 1–2", "size 3–4", "size >4")
    ]
    assert find_bold_texts(written.read_text("cost.tex")) == []


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([SeedScores([9.0]), SeedScores([10.001]), SeedScores([10.002])], ["10.00", "10.00"]),
        ([SeedScores([9.0]), ""], []),
        ([SeedScores([9.0]), SeedScores([10.0]), PublishedValue("11.0")], []),
    ],
    ids=["tie as printed", "single score", "published value"],
)
def test_latex_bolds_the_highest_printed_mean_among_measured_scores(cells, expected):
    table = Table("t", "T", [{"BLEU": cell} for cell in cells], ["BLEU"], score_columns={"BLEU"})
    assert find_bold_texts(render_latex_table(table)) == expected


def test_test_bleu_heading_names_its_split_except_in_csv(report, storage):
    written = report(add_row(storage, CORPUS, "a", build_outputs(0.1)))
    assert re.search(r"\| +dev BLEU \| +test BLEU \|", written.printed)
    assert "dev BLEU & test BLEU" in written.read_text("results.tex")
    header = written.read_text("results.csv").splitlines()[0]
    assert header.startswith("system,seeds,dev BLEU,dev BLEU sd,BLEU,BLEU sd,")


@given(st.text(st.sampled_from('=+-@;,\t\r\n "a1'), min_size=1))
def test_no_csv_cell_is_a_formula_with_any_separator(label):
    text = render_csv(build_table([label]))
    (row,) = csv.DictReader(io.StringIO(text, newline=""))
    assert row["system"].replace("'", "") == row["data"].replace("'", "") == label
    assert (float(row["BLEU"]), float(row["gain"])) == (1.5, -1)
    for separator in ",;\t":
        for line in csv.reader(io.StringIO(text, newline=""), delimiter=separator):
            for cell in line:
                assert not cell.lstrip(" ").startswith(("=", "@", "+a", "-a"))


def test_markdown_escapes_cell_text():
    assert r"| a\|\<b> c |" in render_markdown([build_table(["a|<b>\nc"])])


def test_markdown_aligns_numbers_right_and_leaves_numeric_text_unchanged():
    rows = [{"rate": "1e-3", "score": Number(1.5, ".2f")}, {"rate": "0.10"}]
    assert render_markdown([Table("t", "T", rows, ["rate", "score"])]).splitlines()[2:] == [
        "| rate   |   score |",
        "|:-------|--------:|",
        "| 1e-3   |    1.50 |",
        "| 0.10   |         |",
    ]
