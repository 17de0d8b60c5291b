import json
from pathlib import Path

import pandas
import pytest

from tests.support.entailment import save_tiny_classifier

GRAPHS = "id,head,relation,tail\nK1,Kettle,weight,0.8 kg\nK2,Drill,price,$93\n"
TEXTS = ["The Kettle weighs 800 g.", "The Drill, new, costs €93."]


@pytest.fixture(autouse=True)
def input_files(working_directory):
    Path("graphs.csv").write_text(GRAPHS)
    Path("texts.txt").write_text("\n".join(TEXTS))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("texts.txt", "\ufeff" + "".join(f"{text}\r\n" for text in TEXTS)),
        ("texts.jsonl", "".join(json.dumps({"text": text}) + "\n" for text in TEXTS)),
        ("texts.csv", "id,Text,score\n" + "".join(f'7,"{text}",1\n' for text in TEXTS)),
    ],
)
def test_problems_are_printed_for_each_flagged_text(g2t, name, content):
    Path(name).write_text(content)
    result = g2t("check", "graphs.csv", name, "--no-entailment")
    assert result.error is None
    assert result.out == "text 2 (id 'K2'): omits '$93'; €93 is not in the graph\n"
    assert "1 of 2 texts flagged; mean score 0.500" in result.err


def test_texts_can_be_in_a_workbook(g2t):
    pandas.DataFrame({"id": ["K1", "K2"], "text": TEXTS}).to_excel("texts.xlsx", index=False)
    assert g2t("check", "graphs.csv", "texts.xlsx", "--no-entailment").out.startswith("text 2 ")


def test_json_has_one_record_for_each_text(g2t):
    options = "--json", "--entailment-model", save_tiny_classifier(Path("model"))
    output = g2t("check", "graphs.csv", "texts.txt", *options).out
    first, second = map(json.loads, output.splitlines())
    assert (first["number"], first["id"], first["omitted_values"]) == (1, "K1", [])
    assert second["omitted_facts"] == [["Drill", "price", "$93"]]
    assert second["unsupported_values"] == ["€93"]
    assert 0 < second["score"] < first["score"] < 1


def test_strict_fails_only_for_a_flagged_text(g2t):
    command = "check", "graphs.csv", "texts.txt", "--no-entailment", "--strict"
    assert g2t(*command).error == 3
    Path("texts.txt").write_text("\n".join(TEXTS).replace("€", "$"))
    assert g2t(*command).error is None


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("texts.txt", b"One.\n", "texts.txt has 1 texts for the 2 graphs of graphs.csv"),
        ("texts.txt", b"One.\n\xe9\n", "texts.txt, line 2: the file contains bytes that are not"),
        ("texts.jsonl", b'{"output": "One."}', 'line 1: expected an object whose "text" is'),
        ("texts.csv", b"One.\nTwo.\n", "expected a header with the columns text"),
        ("missing.txt", None, "missing.txt: No such file"),
    ],
)
def test_invalid_texts_are_refused_before_any_output(g2t, name, content, message):
    if content:
        Path(name).write_bytes(content)
    result = g2t("check", "graphs.csv", name, "--json")
    assert message in result.error
    assert result.out == ""


def test_unusable_model_names_the_alternative(g2t):
    directory = save_tiny_classifier(Path("model"), labels=("negative", "positive"))
    result = g2t("check", "graphs.csv", "texts.txt", "--entailment-model", directory)
    assert "add --no-entailment" in result.error
