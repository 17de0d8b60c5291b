"""Behaviour of `read_examples` that is the same for every format."""

import json
import os
import tracemalloc

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from g2t_core.data import limits
from g2t_core.data.readers import from_record, read_examples, to_record
from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph

EXAMPLE = Example(Graph((("Zoë Ada", "code", "007"),)), ("Zoë is 007.",))
ENTRY = "<entry>\n<mtriple>Zoë_Ada | code | 007</mtriple>\n<lex>Zoë is 007.</lex>\n</entry>\n"
FILES = {
    "a.csv": "head,relation,tail,text\nZoë Ada,code,007,Zoë is 007.\n",
    "a.tsv": "head\trelation\ttail\ttext\nZoë Ada\tcode\t007\tZoë is 007.\n",
    "a.jsonl": '{"triples": [["Zoë Ada", "code", "007"]], "texts": ["Zoë is 007."]}\n',
    "a.json": '[\n{"kbs": {"0": ["Zoë Ada", "Zoë Ada", [["code", "007"]]]},\n'
    '"text": ["Zoë is 007."]}\n]\n',
    "a.xml": f"<benchmark>\n{ENTRY}</benchmark>\n",
    "a.ttl": "@prefix : <http://x.org/> .\n:Zoë_Ada :code 007 ;\n"
    '<http://schema.org/description> "Zoë is 007." .\n',
    "a.nt": '<x:Zoë_Ada> <x:code> "007" .\n'
    '<x:Zoë_Ada> <http://schema.org/description> "Zoë is 007." .\n',
    "a.jsonld": '{"@context": "https://schema.org",\n"name": "Zoë Ada", "code": "007",\n'
    '"description": "Zoë is 007."}\n',
    "a.rdf": '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"\n'
    'xmlns="http://schema.org/">\n<r:Description r:about="Zoë_Ada">\n<code>007</code>\n'
    "<description>Zoë is 007.</description>\n</r:Description>\n</r:RDF>\n",
}
AMR = '# ::snt Zoë is 007.\n(n / name\n  :op1 "Zoë")\n'
ALL_FILES = {**FILES, "a.amr": AMR}
FILE_VARIANTS = {
    "clean": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no final newline": str.rstrip,
    "blank lines": lambda text: text.replace("\n", "\n \n"),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
@pytest.mark.parametrize("name", FILES)
def test_formats_and_line_ending_variants_give_the_same_example(parse_file, name, variant):
    assert parse_file(name, FILE_VARIANTS[variant](FILES[name])) == [EXAMPLE]


@pytest.mark.parametrize("name", ALL_FILES)
def test_format_is_detected_from_content_for_generic_suffixes(parse_file, name):
    assert (
        parse_file("b.txt", ALL_FILES[name])
        == parse_file("b", ALL_FILES[name])
        == parse_file(name.upper(), ALL_FILES[name])
    )


@pytest.mark.parametrize("name", ALL_FILES)
def test_other_encodings_are_rejected_with_their_line(get_error_message, name):
    line = ALL_FILES[name][: ALL_FILES[name].index("ë")].count("\n") + 1
    assert get_error_message(name, ALL_FILES[name].encode("cp1252")).startswith(
        f"{name}, line {line}: "
    )


@pytest.mark.parametrize("name", ALL_FILES)
def test_empty_file_is_rejected(get_error_message, name):
    assert get_error_message(name, "").startswith(name)


@pytest.mark.parametrize("name", ALL_FILES)
def test_record_above_the_size_limit_is_rejected(get_error_message, name):
    content = ALL_FILES[name].replace("is 007", "x" * (limits.MAX_RECORD_SIZE + 100_000))
    assert "longer than the limit of 5,000,000" in get_error_message(name, content)


def build_large_files(triple_count):
    numbers = range(triple_count)
    return {
        "a.csv": "head,relation,tail\n" + "".join(f"a,r,{number}\n" for number in numbers),
        "a.jsonl": json.dumps({"triples": [["a", "r", number] for number in numbers]}),
        "a.xml": f"<entry>{'<mtriple>a | r | b</mtriple>' * triple_count}</entry>",
        "a.ttl": f"<a> <r> {', '.join(map(str, numbers))} .",
        "a.amr": f"(a / and{' :mod 1' * triple_count})",
    }


@pytest.mark.parametrize("name", build_large_files(1))
def test_triple_limit_is_exact(parse_file, get_error_message, name):
    (example,) = parse_file(name, build_large_files(limits.MAX_TRIPLES)[name])
    assert len(example.graph.triples) == limits.MAX_TRIPLES
    assert "limit of 10,000 triples" in get_error_message(
        name, build_large_files(limits.MAX_TRIPLES + 1)[name]
    )


def build_nested_files(depth):
    return {
        "a.amr": "".join(f"(a{level} / x :mod " for level in range(depth)) + "1" + ")" * depth,
        "a.ttl": "<a> <r> " + "[ <r> " * (depth - 1) + "1" + " ]" * (depth - 1) + " .",
        "a.xml": "<a>" * (depth - 2) + ENTRY + "</a>" * (depth - 2),
        "a.json": '{"triples": [[1, 2, 3]], "x": ' + "[" * depth + "]" * depth + "}",
    }


@pytest.mark.parametrize("name", build_nested_files(2))
def test_deep_nesting_is_rejected(parse_file, get_error_message, name):
    limit = 50 if name == "a.ttl" else 100
    assert len(parse_file(name, build_nested_files(limit)[name])) == 1
    assert f"deeper than the limit of {limit}" in get_error_message(
        name, build_nested_files(50_000)[name]
    )


@pytest.mark.parametrize(
    ("name", "prefix", "record", "suffix"),
    [
        ("a.jsonl", "", FILES["a.jsonl"], ""),
        ("a.xml", "<b>", ENTRY, "</b>"),
        ("a.amr", "", AMR, ""),
    ],
    ids=["jsonl", "xml", "penman"],
)
def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch, name, prefix, record, suffix):
    monkeypatch.setattr(limits, "MAX_RECORD_SIZE", 20_000)
    path = tmp_path / name

    def measure_peak_memory(record_count):
        path.write_text(prefix + (record + " " * 200) * record_count + suffix, encoding="utf-8")
        tracemalloc.start()
        try:
            assert sum(1 for _ in read_examples(path)) == record_count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    baseline_peak = measure_peak_memory(500)
    assert measure_peak_memory(4_000) < baseline_peak + 400_000


def test_unreadable_path_error_has_the_cause(tmp_path, get_error_message):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in [
        ("none.csv", "No such file"),
        (".", "not a directory"),
        ("pipe", "not a pipe"),
    ]:
        with pytest.raises(UserError, match=cause):
            list(read_examples(tmp_path / name))
    assert ".ods files cannot be read; save it as .csv" in get_error_message("a.ods", b"PK")


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    name=st.sampled_from(list(ALL_FILES)),
    index=st.integers(0, 130),
    deleted_count=st.sampled_from([0, 1, 5, 200]),
    inserted_text=st.text("\"'\\()[]{}<>,;:/~#@^.|&\n\t a", max_size=2),
)
def test_corrupted_file_gives_graphs_or_a_one_line_error(
    parse_file, name, index, deleted_count, inserted_text
):
    try:
        examples = parse_file(
            name, ALL_FILES[name][:index] + inserted_text + ALL_FILES[name][index + deleted_count :]
        )
    except UserError as error:
        assert name in str(error) and "\n" not in str(error)
    else:
        assert [from_record(to_record(example)) for example in examples] == examples
