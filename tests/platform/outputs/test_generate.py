"""The modes and settings of `g2t generate`, and the records in its output files."""

import csv
import json
from pathlib import Path

import pytest
from openpyxl import load_workbook

import g2t_core
from g2t_core.checking.findings import Findings
from g2t_core.data.readers import read_examples
from g2t_platform.outputs import describer, writing

COMMAND = ("generate", "model", "in.jsonl")


def read_json_lines(name):
    return [json.loads(line) for line in Path(name).read_text("utf-8").splitlines()]


def generate_in_python(**options):
    graphs = [example.graph for example in read_examples(Path("in.jsonl"))]
    return g2t_core.load("model").generate(graphs, **options)


def set_recorded_task(states_values):
    manifest = json.loads(Path("model/g2t.json").read_text())
    Path("model/g2t.json").write_text(json.dumps(manifest | {"states_values": states_values}))


def test_default_states_every_value_and_raw_is_plain_beam_search(g2t):
    result = g2t(*COMMAND)
    assert [f"{number + 40}.99" in line for number, line in enumerate(result.out.splitlines())] == [
        True
    ] * 5
    assert result.err == "5 of 5 texts state a fact with a template.\n"
    raw_result = g2t(*COMMAND, "--raw")
    assert raw_result.out.splitlines() == generate_in_python(raw=True)
    assert "flagged" not in raw_result.err
    assert g2t(*COMMAND, "decode.faithful=false").out == raw_result.out != result.out
    checked_result = g2t(*COMMAND, "--raw", "--check")
    assert checked_result.out == raw_result.out
    assert "line 2: omits 'Kettle 1'" in checked_result.err
    assert "5 of 5 texts flagged" in checked_result.err


def test_model_without_a_recorded_task_needs_the_override(g2t):
    set_recorded_task(None)
    result = g2t(*COMMAND)
    assert "40.99" not in result.out
    assert "--faithful" in result.err
    assert "40.99" in g2t(*COMMAND, "--faithful").out


def test_records_of_a_task_that_hides_values_do_not_reveal_them(g2t):
    set_recorded_task(False)
    result = g2t(*COMMAND, "--output", "out.jsonl")
    assert "40.99" not in Path("out.jsonl").read_text() + result.err
    assert {record["score"] for record in read_json_lines("out.jsonl")} == {None}


def test_decoding_settings_override_those_of_the_model(g2t):
    expected = generate_in_python(raw=True, max_tokens=3)
    assert expected != generate_in_python(raw=True)
    assert g2t(*COMMAND, "--raw", "decode.max_tokens=3").out.splitlines() == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["decode.beam=3"], "did you mean 'decode.beams'"),
        (["beams=3"], "did you mean decode.beams"),
        (["decode.beams=many"], "decode.beams must be an integer"),
        (["decode.beams=0"], "decode.beams must be from 1 to 64"),
        (["out.csv"], "expected KEY=VALUE"),
        (["--raw", "--faithful"], "--raw and --faithful select different modes"),
        (["--raw", "decode.faithful=true"], "select different modes"),
        (["--truncate", "--faithful"], "--truncate drops facts"),
        (["--overwrite"], "--overwrite needs --output"),
        (["--device", "gpu"], "--device must be an available device"),
        (["--output", "out.txt"], "must end in one of .csv, .jsonl, .xlsx"),
    ],
)
def test_invalid_arguments_are_reported(g2t, arguments, message):
    result = g2t(*COMMAND, *arguments)
    assert message in result.error
    assert not result.out


def test_entailment_findings_reach_stderr_and_the_record(g2t, monkeypatch):
    class RejectingChecker:
        def check_texts(self, graphs, texts):
            return [Findings(0.25, unsupported_sentences=("It flies.",)) for _ in texts]

    monkeypatch.setattr(describer, "load_entailment_checker", lambda device: RejectingChecker())
    monkeypatch.setattr(writing, "MAX_LISTED_TEXTS", 2)
    result = g2t(*COMMAND, "--raw", "--entailment", "--output", "out.jsonl")
    assert "id 'K1': the graph does not support 'It flies.'" in result.err
    assert "id 'K2'" not in result.err
    assert "5 of 5 texts flagged" in result.err
    assert read_json_lines("out.jsonl")[4]["unsupported_sentences"] == ["It flies."]


def test_all_formats_have_the_same_ids_texts_and_findings(g2t):
    for name in ("out.jsonl", "out.csv", "new/out.XLSX"):
        result = g2t(*COMMAND, "--raw", "--output", name)
        assert (result.error, result.out) == (None, "")
        assert "0 of 5 texts\n" in result.err
    records = read_json_lines("out.jsonl")
    assert [record["id"] for record in records] == ["K0", "K1", "K2", "K3", "K4"]
    assert [record["text"] for record in records] == generate_in_python(raw=True)
    assert records[0]["omitted_facts"] == [["Kettle 0", "price", "40.99"]]
    expected = [("id", "text", "problems")]
    expected += [(each["id"], each["text"], "; ".join(each["problems"])) for each in records]
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [tuple(row[:3]) for row in csv.reader(file)] == expected
    assert [row[:3] for row in load_workbook("new/out.XLSX").active.values] == expected
    assert not list(Path().rglob("*.g2t-partial"))


@pytest.mark.parametrize(
    ("input_ids", "expected"), [([None, None, None], ["1", "2", "3"]), (["2", None], ["2", None])]
)
def test_inputs_are_numbered_only_if_none_has_an_id(g2t, input_ids, expected):
    records = ({"id": input_id, "triples": [["Ada", "job", "pilot"]]} for input_id in input_ids)
    Path("in.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert not g2t(*COMMAND, "--output", "out.jsonl").error
    assert [record["id"] for record in read_json_lines("out.jsonl")] == expected


def test_warning_numbers_a_graph_within_the_file_and_not_its_chunk(g2t):
    result = g2t(*COMMAND, "--raw", "decode.max_tokens=3", "--output", "out.csv")
    assert "for 1 graph(s), first for graph 5" in result.err
