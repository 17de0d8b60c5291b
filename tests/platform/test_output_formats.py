"""Ids and texts survive each output format, as other libraries read it."""

import csv
import json
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from openpyxl import load_workbook

from g2t_core.checking.findings import Findings
from g2t_core.decoding.description import Description
from g2t_core.decoding.output_records import build_output_record
from g2t_core.graph import Example, Graph
from g2t_platform.outputs.formats import FORMATS
from g2t_platform.outputs.input_snapshot import take_snapshot

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@SUM(A1)", '=HYPERLINK("x")']
DIFFICULT_TEXTS = [
    *FORMULAS,
    *("007", "1e5", "TRUE", "#N/A", "{=A1}", "mailto:a", " a ", 'a,"b"\r\nc', "Łódź 😀"),
    *("a\x00b\x0b\x1f", "a\u2028b\x85", "\ufffe\uffff", "_x0041_", "<r>a & <b></r>"),
]
text_lists = st.lists(st.text(min_size=1), min_size=1, max_size=8)


def write_texts(directory, suffix, texts):
    """Write a record for each of `texts`, with that text as its id too."""
    path = directory / f"out{suffix}"
    descriptions = [Description(text, Findings(1.0), (), False) for text in texts]
    FORMATS[suffix].write_records(path, map(build_output_record, texts, descriptions))
    return path


def decode_escapes(text):
    """Decode the `_xHHHH_` escapes of the xlsx format, as Excel does and openpyxl does not."""
    return re.sub("_x([0-9A-Fa-f]{4})_", lambda match: chr(int(match[1], 16)), text)


@given(texts=text_lists)
@example(texts=DIFFICULT_TEXTS)
def test_json_lines_keeps_every_string_on_one_line(tmp_path_factory, texts):
    path = write_texts(tmp_path_factory.getbasetemp(), ".jsonl", texts)
    records = map(json.loads, path.read_text("utf-8").splitlines())
    assert [(record["id"], record["text"]) for record in records] == [(t, t) for t in texts]


@given(texts=text_lists)
@example(texts=DIFFICULT_TEXTS)
def test_workbook_keeps_every_string_as_text(tmp_path_factory, texts):
    sheet = load_workbook(write_texts(tmp_path_factory.getbasetemp(), ".xlsx", texts)).active
    for text, row in zip(texts, sheet.iter_rows(min_row=2), strict=True):
        assert [(cell.data_type, decode_escapes(cell.value)) for cell in row[:2]] == [
            ("s", text)
        ] * 2
        assert row[3].value == 1


def test_csv_changes_only_formulas(tmp_path):
    with write_texts(tmp_path, ".csv", DIFFICULT_TEXTS).open(
        encoding="utf-8-sig", newline=""
    ) as file:
        rows = [(row["id"], row["text"]) for row in csv.DictReader(file)]
    assert rows == [(f"'{text}" if text in FORMULAS else text,) * 2 for text in DIFFICULT_TEXTS]


def test_long_list_of_problems_is_shortened_to_a_cell(tmp_path):
    findings = Findings(0.0, omitted_values=("😀" * 20_000,))
    record = build_output_record("K0", Description("A kettle.", findings, (), False))
    FORMATS[".xlsx"].write_records(tmp_path / "out.xlsx", [record])
    problems = load_workbook(tmp_path / "out.xlsx").active["C2"].value
    assert problems.endswith("😀…")
    assert len(problems.encode("utf-16-le")) // 2 <= 32_767


@pytest.mark.parametrize(
    ("input_id", "is_reported"),
    [("007", True), ("4006381333931", True), ("3-12", True), ("=A1", True), ("70", False)],
)
def test_id_that_csv_cannot_keep_in_a_spreadsheet_is_reported(caplog, input_id, is_reported):
    with take_snapshot([Example(Graph((("a", "b", "c"),)), id=input_id)]) as snapshot:
        FORMATS[".csv"].check_inputs(snapshot)
    assert (repr(input_id) in caplog.text) == is_reported
