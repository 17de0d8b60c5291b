import csv
import json
from dataclasses import asdict
from pathlib import Path

import pytest

from g2t_core.data.records import to_record
from g2t_platform.datasets import load_corpus
from g2t_platform.reports import imported_rows
from g2t_platform.reports.files import write_report
from g2t_platform.results.sweep_record import find_sweep
from g2t_platform.storage.records import encode_record
from tests.platform.runs.conftest import get_file_sizes
from tests.support.fake_sweeps import drop_random_words

EXAMPLES = load_corpus("sample").get_split("test")


def write_lines(file_name, lines):
    Path(file_name).write_text("".join(f"{line}\n" for line in lines))
    return file_name


def write_examples(file_name, examples):
    return write_lines(file_name, [json.dumps(to_record(example)) for example in examples])


@pytest.fixture
def import_texts(g2t):
    """A function that imports one file for each list of texts as `gpt-4.1`."""

    def run_import(*runs, data="sample", options=()):
        files = [write_lines(f"{index}.txt", texts) for index, texts in enumerate(runs)]
        arguments = ["--name", "gpt-4.1", "--data", data, "--metrics", "bleu", *options]
        return g2t("runs", "import", *files, *arguments)

    return run_import


@pytest.fixture
def score_sample(sweep, read_json):
    """A function that returns what `g2t score` gives for the texts of the sweep's sample."""
    rows = next(iter(sweep.results.values())).result.rows["test"]

    def score_texts(texts):
        data = write_examples("rows.jsonl", [EXAMPLES[row] for row in rows])
        file = write_lines("rows.txt", [texts[row] for row in rows])
        options = ["--protocol", "webnlg2017", "--metrics", "bleu,chrf++"]
        return read_json("score", file, "--data", data, *options)

    return score_texts


def read_report_table(storage, sweep, name):
    with Path(storage.get_uri(f"{sweep.record.report_prefix}/{name}.csv")).open() as file:
        return list(csv.DictReader(file))


def test_compare_scores_an_import_on_the_sample_and_protocol_of_a_trained_run(
    import_texts, score_sample, read_json
):
    texts = drop_random_words(EXAMPLES, 0.2, 1)
    assert not import_texts(texts).error
    comparison = read_json("compare", "gpt-4.1", "adapt", "--sweep", "rates")
    expected = score_sample(texts)
    assert expected["bleu"] > 0
    for metric in ("bleu", "chrf++"):
        assert comparison[metric]["a"] == pytest.approx(expected[metric])


def test_rating_sheets_pair_imported_texts_with_their_graphs(sweep, import_texts, g2t):
    assert not import_texts([f"text {index}" for index in range(len(EXAMPLES))]).error
    assert not g2t("ratings", "export", "gpt-4.1", "adapt", "--output", "study").error
    with Path("study/sheets/rater-1.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.reader(file) if row[2].startswith("text ")]
    assert len(rows) == 4
    for _, graph, text, *_ in rows:
        assert all(tail in graph for *_, tail in EXAMPLES[int(text.split()[1])].graph.triples)


def test_report_shows_an_import_until_it_is_deleted(
    sweep, storage, import_texts, score_sample, g2t, monkeypatch
):
    runs = [drop_random_words(EXAMPLES, 0.2, seed) for seed in (1, 2, 3)]
    assert not import_texts(*runs).error
    assert find_sweep(storage, None).name == sweep.record.name
    assert "gpt-4.1" in write_report(storage, sweep)
    row = read_report_table(storage, sweep, "results")[-1]
    assert "gpt-4.1" in row["system"]
    for metric, heading in (("bleu", "BLEU"), ("chrf++", "chrF++")):
        expected = sum(score_sample(texts)[metric] for texts in runs) / 3
        assert float(row[heading]) == pytest.approx(expected, abs=0.01)
    baseline = read_report_table(storage, sweep, "results")[0]
    gain = float(read_report_table(storage, sweep, "gains")[-1]["difference"])
    assert gain == pytest.approx(float(row["BLEU"]) - float(baseline["BLEU"]), abs=0.01)
    report = Path(storage.get_uri(sweep.record.report_prefix))
    assert all("gpt-4.1" in (report / name).read_text() for name in ("report.html", "results.tex"))

    monkeypatch.setattr(imported_rows, "score_imported_texts", None)
    assert "gpt-4.1" in write_report(storage, sweep)
    assert not g2t("runs", "delete", "gpt-4.1", "--yes").error
    assert len(read_report_table(storage, sweep, "results")) == 2
    assert not [path for path in report.iterdir() if "gpt-4.1" in path.read_text()]
    assert not [key for key in get_file_sizes(storage.root) if "gpt" in key]


def test_metric_of_an_unloaded_plugin_leaves_an_empty_cell(sweep, storage, import_texts):
    for trial in sweep.results.values():
        trial.config["metrics"]["names"].append("my_metric")
        trial.config["metrics"]["plugin_settings"] = {"my_metric": {"weight": 2}}
        trial.scores["test"]["my_metric"] = 1.0
        storage.write(f"trials/{trial.name}/result.json", encode_record(asdict(trial)))
    assert not import_texts(drop_random_words(EXAMPLES, 0.2, 1)).error
    write_report(storage, sweep)
    trained, _, imported = read_report_table(storage, sweep, "results")
    assert trained["my_metric"] and imported["BLEU"] and not imported["my_metric"]


def test_imports_match_by_the_content_of_the_split(
    sweep, storage, evaluate, import_texts, g2t, read_json
):
    examples = EXAMPLES[:3]
    references = [example.texts[0] for example in examples]
    assert not import_texts(references, data=write_examples("copy.jsonl", examples)).error
    assert "not run on the same graphs" in g2t("compare", "adapt", "gpt-4.1").error
    assert "gpt-4.1" not in write_report(storage, sweep)
    assert not import_texts(["x"] * len(EXAMPLES)).error
    evaluation = evaluate("rates", f"eval.data={write_examples('second.jsonl', examples)}")
    imported_row = read_report_table(storage, evaluation, "results")[-1]
    assert float(imported_row["BLEU"]) == pytest.approx(100)
    assert read_json("compare", "adapt", "gpt-4.1")["bleu"]["b"] == pytest.approx(100)
    assert read_json("compare", "adapt", "gpt-4.1", "--sweep", "rates")["bleu"]["b"] == 0
    assert "second.jsonl" in g2t("compare", "adapt", "finetune").out


def test_other_texts_replace_an_import_only_on_request(import_texts, read_json, storage):
    first, second = (drop_random_words(EXAMPLES, 0.2, seed) for seed in (1, 2))
    assert not import_texts(first).error
    assert not import_texts(first).error
    assert not import_texts(first, second).error
    assert "--replace" in import_texts(second).error
    assert not import_texts(second, options=["--replace"]).error
    listing = read_json("runs", "list")
    assert [sweep["trial_counts"] for sweep in listing["sweeps"]] == [{"imported": 1}]
    (key,) = [key for key in storage.list_keys("trials") if key.endswith("test.txt")]
    assert storage.read(key).decode().splitlines() == second


def test_byte_order_mark_crlf_and_empty_lines_keep_the_alignment(g2t, storage):
    texts = ["first", "", "a\u2028b", *["x"] * (len(EXAMPLES) - 3)]
    Path("out.txt").write_bytes("\r\n".join(texts).encode("utf-8-sig"))
    assert not g2t("runs", "import", "out.txt", "--name=x", "--data=sample", "--metrics=bleu").error
    (key,) = [key for key in storage.list_keys("trials") if key.endswith("test.txt")]
    assert storage.read(key).decode().splitlines() == ["first", "", "a b", *texts[3:]]


@pytest.mark.parametrize(
    ("line_count", "name", "message"),
    [(49, "x", "1.txt has 49 lines for 50 graphs"), (50, "a/b", "letter"), (50, "saca", "already")],
)
def test_invalid_import_stores_nothing(import_texts, storage, line_count, name, message):
    assert message in import_texts(["a"] * 50, ["b"] * line_count, options=["--name", name]).error
    assert not Path(storage.root).exists()


def test_import_has_no_model_to_export_or_evaluate(import_texts, g2t):
    assert not import_texts(["x"] * len(EXAMPLES)).error
    assert "imported texts" in g2t("export", "gpt-4.1", "model").error
    assert "imported texts" in g2t("evaluate", "gpt-4.1", "decode.beams=1").error


def test_compare_and_ratings_name_results_of_other_code(sweep, storage, g2t):
    trial = sweep.get_best_candidate(sweep.record.rows[1]).trials[0]
    sweep.record.other_code[trial] = ["g2t_core.training.loop"]
    sweep.record.save(storage)
    note = "results of other code: g2t_core.training.loop"
    first_line, second_line = g2t("compare", "finetune", "adapt").out.splitlines()[:2]
    assert note not in first_line and note in second_line
    assert note in g2t("ratings", "export", "finetune", trial, "--output", "study").out
