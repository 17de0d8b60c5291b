"""`Example.id` in each format."""

import pytest

from g2t_core.data.corpus import compute_fingerprint
from g2t_core.data.readers import from_record, to_record
from g2t_core.graph import Example, Graph

TRIPLES = '"triples": [["A", "r", "b"]]'


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", "id,head,relation,tail\n007,A,r,b\nx,B,r,c\n007,b,r,d\n", ["007", "x"]),
        ("a.csv", "head,relation,tail\nA,r,b\n", [None]),
        ("a.csv", "s,p,o\nhttp://x.org/A,http://x.org/r,b\n", ["http://x.org/A"]),
        ("a.jsonl", f'{{"ID": 1.50, {TRIPLES}}}\n{{{TRIPLES}}}', ["1.50", None]),
        ("a.jsonl", f'{{"id": {{"$oid": "5f"}}, {TRIPLES}}}', [None]),
        ("a.jsonl", f'{{"doc_id": "d", "user_id": "u", {TRIPLES}}}', [None]),
        ("a.jsonl", '{"gem_parent_id": "p", "gem_id": "g", "input": ["A | r | b"]}', ["g"]),
        ("a.jsonl", '{"dart_id": 0, "tripleset": [["A", "r", "b"]]}', ["0"]),
        ("a.jsonl", '{"id": 3, "kbs": {"0": ["A", "A", [["r", "b"]]]}}', ["3"]),
        ("a.jsonl", '{"id": "p", "relations": ["A -- USED-FOR -- b"]}', ["p"]),
        ("a.amr", "# ::id lpp.1 ::date 2012\n(a / and)\n\n(o / or)\n", ["lpp.1", None]),
        ("a.xml", '<entry eid="Id7"><mtriple>A | r | b</mtriple></entry>', ["Id7"]),
        ("a.ttl", "<http://x.org/A> <r> 1 . <B> <r> 2 . [] <r> 3 .", ["http://x.org/A", "B", None]),
    ],
)
def test_ids_are_read_as_written_and_survive_a_record(parse_file, name, content, expected):
    examples = parse_file(name, content)
    assert [example.id for example in examples] == expected
    assert [from_record(to_record(example)).id for example in examples] == expected


def test_id_affects_neither_equality_nor_the_fingerprint():
    first, second = (Example(Graph((("A", "r", "b"),)), id=value) for value in ("1", None))
    assert first == second
    assert compute_fingerprint([first]) == compute_fingerprint([second])
