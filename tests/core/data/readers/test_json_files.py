import json

import pytest

from g2t_core.data import limits
from g2t_core.graph import Example, Graph

VALID_RECORD = '{"triples": [["a", "r", "b"]]}'


def test_numbers_keep_source_text_and_key_aliases_are_accepted(parse_file):
    line = '{"id": 1, "Triples": [{"subject": "a", "predicate": "r", "object": 1.50}], "text": "x"}'
    assert parse_file("a.jsonl", line) == [Example(Graph((("a", "r", "1.50"),)), ("x",))]


@pytest.mark.parametrize("indent", [None, 2])
def test_array_longer_than_the_buffer_is_read_completely(
    parse_file, get_error_message, monkeypatch, indent
):
    monkeypatch.setattr(limits, "MAX_RECORD_SIZE", 200)
    records = [{"triples": [["a" * (index % 50 + 1), "r", str(index)]]} for index in range(300)]
    examples = parse_file("a.json", json.dumps(records, indent=indent))
    assert [list(example.graph.triples[0]) for example in examples] == [
        record["triples"][0] for record in records
    ]
    invalid_content = json.dumps([*records, {"oops": 1}], indent=indent)
    line = invalid_content[: invalid_content.rindex("{")].count("\n") + 1
    assert get_error_message("a.json", invalid_content).startswith(f"a.json, line {line}: ")


def test_jointgt_keeps_self_loops_and_repeats(parse_file):
    kbs = {"0": ["A", "A", [["tracks", "A"], ["tracks", "A"]]], "1": ["B", "B", []]}
    (example,) = parse_file("a.json", json.dumps([{"kbs": kbs, "text": ["what ?"]}]))
    assert example == Example(Graph((("A", "tracks", "A"),) * 2, ("B",)), ("what ?",))


def test_agenda_splits_on_labels_and_keeps_unlinked_entities(parse_file, caplog):
    record = {
        "title": "On bees .",
        "entities": ["hive", "a -- b", "", "wax"],
        "relations": ["a -- b -- USED-FOR -- wax", " -- PART-OF -- hive"],
        "abstract": "<method_1> .",
        "abstract_og": "a -- b .",
    }
    graph = Graph((("a -- b", "USED-FOR", "wax"),), ("hive", "a -- b", "wax"), "On bees .")
    assert parse_file("a.json", json.dumps([record])) == [Example(graph, ("a -- b .",))]
    assert "skipping a relation" in caplog.text


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ('{"triples": [["a", "r", "b"]]', "not JSON: Expecting ',' delimiter"),
        ('{"triples": [["a", "r"]]}', "a triple is (head, relation, tail), not ['a', 'r']"),
        ('{"triples": [["a", "r", null]]}', "a tail must be text, not None"),
        ('{"triples": [["a", "r", NaN]]}', "a tail must be text, not nan"),
        ('{"triples": [[" ", "r", "b"]]}', "a head is empty"),
        ('{"triples": [["\\ud800", "r", "b"]]}', "a head contains an unpaired Unicode surrogate"),
        ('{"triples": []}', "the graph has no triples"),
        ('{"triples": [], "triples": [["a", "r", "b"]]}', "the key 'triples' occurs twice"),
        ('{"tripels": []}', "the record has no \"triples\"; its keys are ['tripels']"),
        ('{"kbs": {"0": ["a"]}}', 'an entry of "kbs" is'),
        ('{"relations": ["a -- LIKES -- b"]}', "a relation has the form"),
        ('["a", "r", "b"]', "expected an object"),
    ],
)
def test_invalid_record_error_has_line_and_cause(get_error_message, record, cause):
    message = get_error_message("a.jsonl", f"{VALID_RECORD}\n\n{record}\n{VALID_RECORD}\n")
    assert message.startswith(f"a.jsonl, line 3: {cause}")


@pytest.mark.parametrize(
    "content",
    [
        f"[{VALID_RECORD}",
        f"[{VALID_RECORD},",
        f"[{VALID_RECORD} {VALID_RECORD}]",
        f"[{VALID_RECORD}] x",
    ],
)
def test_truncated_or_malformed_array_is_rejected(get_error_message, content):
    assert "line 1: not JSON" in get_error_message("a.json", content)


@pytest.mark.parametrize(
    "texts",
    [
        {"annotations": [{"source": "x", "text": "One."}, {"source": "y", "text": "Two."}]},
        {"annotations": {"source": ["x", "y"], "text": ["One.", "Two."]}},
        {"gem_id": "d-1", "target": "One.", "references": ["One.", "Two."]},
    ],
)
def test_dart_records_are_read(parse_file, caplog, texts):
    record = {"tripleset": [["Orle", "AREA_KM", "9"]], "subtree_was_extended": False, **texts}
    expected = Example(Graph((("Orle", "AREA_KM", "9"),)), ("One.", "Two."))
    assert parse_file("a.json", json.dumps([record])) == [expected]
    assert not caplog.text


@pytest.mark.parametrize(
    "texts", [{"target": ["One."]}, {"target": "One.", "references": []}, {"references": ["One."]}]
)
def test_gem_records_equal_webnlg_xml(parse_file, caplog, monkeypatch, texts):
    triple = 'Tern_Point | runTime | "52.0"(minutes)'
    expected = parse_file("a.xml", f"<entry><mtriple>{triple}</mtriple><lex>One.</lex></entry>")
    record = {"input": [triple], "category": "Film", "webnlg-id": "dev/1", **texts}
    assert parse_file("a.jsonl", json.dumps(record)) == expected
    monkeypatch.setattr(limits, "MAX_RECORD_SIZE", 300)  # The wrapper is not one record.
    assert parse_file("a.json", json.dumps({"values": [record] * 20}, indent=1)) == expected * 20
    assert not caplog.text


def test_ignored_keys_are_reported_once_except_ids(parse_file, caplog):
    triple = {"head": "a", "relation": "r", "tail": "3", "unit": "kg"}
    record = json.dumps({"id": 1, "graphId": 1, "triples": [triple], "caption": "A weighs 3 kg."})
    parse_file("a.jsonl", f"{VALID_RECORD}\n{record}\n{record}\n")
    (message,) = caplog.messages
    assert "ignoring the key(s) 'caption', 'unit';" in message


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ('"sentence": "One."', ("One.",)),
        ('"text2": "Two.", "text": "One."', ("One.", "Two.")),
        ('"text": NaN, "amr": NaN, "title": null', ()),
        ('"texts": ["One.", null, NaN]', ("One.",)),
    ],
)
def test_text_keys_are_read_and_missing_values_are_skipped(parse_file, caplog, fields, expected):
    examples = parse_file("a.jsonl", f"{VALID_RECORD[:-1]}, {fields}}}")
    assert examples == [Example(Graph((("a", "r", "b"),)), expected)]
    assert not caplog.text


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ('{"triples": [["a", "r", -Infinity]]}', "a tail must be text, not -inf"),
        ('{"Triples": [], "triples": [["a", "r", "b"]]}', "the key 'triples' occurs twice"),
        ('{"input": "a | r | b"}', 'the triples in "input" must be a list'),
        ('{"input": ["a | r"]}', "a triple is 'head | relation | tail'"),
        ('{"values": [{"input": ["a | r | b"]}]', "expected '}'"),
    ],
)
def test_invalid_value_is_rejected(get_error_message, record, cause):
    assert get_error_message("a.json", record).startswith(f"a.json, line 1: {cause}")
