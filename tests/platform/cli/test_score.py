"""Tests `g2t score` on small files and against published scores."""

import json

import pytest

from g2t_core.metrics import bleu_from_statistics, bleu_statistics
from g2t_platform.cli import main
from g2t_platform.datasets.loading import load_corpus
from tests.support.java import needs_java

TEXTS = ["Ada was born in Oslo.", "Łódź is a city in Poland.", "Bo works at the mill."]


@pytest.fixture
def run_score(capsys):
    """A function that runs `g2t score` and returns its output, or its error message."""

    def run_command(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main(["score", *map(str, arguments)])
        if exit_info.value.code:
            return exit_info.value.code
        return capsys.readouterr()

    return run_command


@pytest.fixture
def score_content(run_score, tmp_path, monkeypatch):
    """A function that scores a file's content against three graphs, with Java unavailable."""
    monkeypatch.setenv("PATH", str(tmp_path))
    records = [{"triples": [[text[:2], "r", "x"]], "texts": [text]} for text in TEXTS]
    (tmp_path / "graphs.jsonl").write_text("\n".join(map(json.dumps, records)))

    def write_and_score(content, *arguments):
        (tmp_path / "out.txt").write_bytes(content)
        return run_score(tmp_path / "out.txt", "--data", tmp_path / "graphs.jsonl", *arguments)

    return write_and_score


EXACT_PREDICTIONS = "\n".join(TEXTS).encode()


def test_default_computes_available_metrics_and_reports_skipped_ones(score_content):
    out, err = score_content(EXACT_PREDICTIONS)
    rows = dict(line.split() for line in out.splitlines())
    assert (
        " ".join(rows)
        == "bleu chrf++ rouge_l parent distinct_1 distinct_2 omission_rate sacrebleu signature"
    )
    assert rows["bleu"] == "100.00"
    assert "skipped meteor: METEOR needs Java" in err
    assert "skipped bertscore" in err and "skipped m:" in err


@pytest.mark.parametrize(
    "content",
    [
        EXACT_PREDICTIONS + b"\n",
        EXACT_PREDICTIONS.replace("ó".encode(), "o\u0301".encode()),
        b"\xef\xbb\xbf" + EXACT_PREDICTIONS.replace(b"\n", b"\r\n") + b"\r\n",
        *(EXACT_PREDICTIONS.replace(b" in ", f"{space}in ".encode()) for space in "\r\f\x85\u2028"),
    ],
)
def test_scores_are_independent_of_line_endings_and_unicode_form(score_content, content):
    scores = json.loads(score_content(content, "--json", "--metrics", "BLEU, chrf++").out)
    assert scores.keys() == {"bleu", "chrf++", "sacrebleu", "signature"}
    assert (scores["bleu"], scores["chrf++"]) == pytest.approx((100, 100))


@pytest.mark.parametrize("empty_index", range(3))
def test_empty_line_is_scored_as_an_empty_prediction(score_content, empty_index):
    content = "".join(
        "\n" if index == empty_index else f"{text}\n" for index, text in enumerate(TEXTS)
    )
    assert json.loads(score_content(content.encode(), "--json").out)["rouge_l"] == pytest.approx(
        200 / 3
    )


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (b"a\nb\n", [], "out.txt has 2 lines for 3 graphs"),
        (EXACT_PREDICTIONS + b"\n\n", [], "has 4 lines (1 of them empty) for 3 graphs"),
        (b"a\rb\rc\r", [], "a carriage return alone ends no line"),
        (b"", [], "has 0 lines"),
        (b"a\n\xe9\nc\n", [], "out.txt, line 2: not UTF-8"),
        ("a\nb\nc".encode("utf-16-le"), [], "out.txt, line 1: not UTF-8"),
        (EXACT_PREDICTIONS, ["--split", "test"], "without --split, all of"),
        (EXACT_PREDICTIONS, ["--metrics", "m"], "M needs AMR graphs"),
        (EXACT_PREDICTIONS, ["--metrics", "meteor"], "METEOR needs Java"),
        (EXACT_PREDICTIONS, ["--metrics", "blue"], "did you mean 'bleu'"),
        (EXACT_PREDICTIONS, ["--protocol", "cocoa"], "did you mean 'coco'"),
    ],
)
def test_invalid_input_gives_a_specific_error(score_content, content, arguments, message):
    assert message in score_content(content, *arguments)


def test_amr_parses_option_enables_m_score(run_score, tmp_path):
    (tmp_path / "graphs.amr").write_text("# ::snt The boy goes.\n(g / go-02 :ARG0 (b / boy))\n")
    (tmp_path / "parses.amr").write_text("(g / go-02 :ARG0 (g2 / girl))\n")
    (tmp_path / "out.txt").write_text("The girl goes.\n")
    options = ["--data", tmp_path / "graphs.amr", "--amr-parses", tmp_path / "parses.amr"]
    scores = json.loads(
        run_score(tmp_path / "out.txt", *options, "--metrics", "bleu", "--json").out
    )
    assert scores["m"] == pytest.approx(75)


@pytest.fixture
def published_outputs(real_data):
    directory = real_data.parent / "system_outputs"
    if not directory.is_dir():
        pytest.skip(f"needs published systems' outputs in {directory}")
    return directory


@pytest.mark.parametrize(
    ("system", "data", "protocol", "published"),
    [
        pytest.param(
            "webnlg-all-t5-small",
            "webnlg_2017",
            None,
            {"bleu": 56.34, "meteor": 42.81, "chrf++": 73.36},
            marks=needs_java,
        ),
        pytest.param(
            "webnlg-all-t5-large",
            "webnlg_2017",
            None,
            {"bleu": 59.70, "meteor": 44.18, "chrf++": 75.40},
            marks=needs_java,
        ),
        ("webnlg-all-bart-base", "webnlg_2017", None, {"bleu": 53.11, "chrf++": 70.02}),
        ("webnlg-all-t5-large", "webnlg_2017", "coco", {"bleu": 53.46, "rouge_l": 68.40}),
        ("ent_desc-mgcn-cnn", "ent_desc", None, {"bleu": 26.41}),
        ("agenda-cge-lw", "agenda", None, {"bleu": 18.10}),
    ],
)
def test_scores_match_published_values(
    run_score, published_outputs, system, data, protocol, published
):
    options = ["--data", data, "--split", "test", "--json", "--metrics", ",".join(published)]
    options += ["--protocol", protocol] if protocol else []
    scores = json.loads(run_score(published_outputs / f"{system}.txt", *options).out)
    for name, value in published.items():
        assert scores[name] == pytest.approx(value, abs=0.01 if name == "bleu" else 0.1), name


def test_bleu_on_unseen_categories_matches_published_value(published_outputs):
    examples = load_corpus("webnlg_2017", ["test"]).get_split("test")
    lines = (published_outputs / "webnlg-all-t5-small.txt").read_text(encoding="utf-8").splitlines()
    rows = bleu_statistics(lines, examples, "webnlg2017")
    assert bleu_from_statistics(rows[971:], "webnlg2017") == pytest.approx(45.37, abs=0.01)


def test_pathquestions_has_935_items(run_score, real_data, tmp_path):
    (tmp_path / "out.txt").write_text("what ?\n" * 1000)
    out = run_score(tmp_path / "out.txt", "--data", "pathquestions", "--metrics", "bleu").out
    assert "protocol:pathquestions|items:935|" in out
