import socket

import pytest
import rdflib

from g2t_core.graph import Example, Graph

PREFIXES = """@prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix foaf: <http://xmlns.com/foaf/0.1/> .
"""


@pytest.fixture
def read_triples(parse_file):
    def read_turtle(turtle):
        return [list(example.graph.triples) for example in parse_file("a.ttl", PREFIXES + turtle)]

    return read_turtle


def test_labels_replace_iris_and_comments_are_texts(parse_file):
    turtle = """
        :Q1 a :Big_city ; :P17 :Q2 ; rdfs:label "Lodsch"@de, "Łódź"@en-GB ;
            rdfs:comment "Eine Stadt."@de, "A city."@en .
        :Q2 foaf:name "Poland" .
        :P17 rdfs:label "country" .
    """
    triples = (("Łódź", "type", "Big city"), ("Łódź", "country", "Poland"))
    assert parse_file("a.ttl", PREFIXES + turtle) == [Example(Graph(triples), ("A city.",))]


def test_subjects_and_facts_keep_file_order(read_triples):
    assert read_triples(":z :r :y . :a :r :b . :z :c :d , :a . :z :r :y .") == [
        [("z", "r", "y"), ("z", "c", "d"), ("z", "c", "a")],
        [("a", "r", "b")],
    ]


def test_literals_keep_their_lexical_form(read_triples):
    (graph,) = read_triples(
        ':a :r 007, +1.50, 1e3, true, "01"^^<http://www.w3.org/2001/XMLSchema#int> .'
    )
    assert [tail for *_, tail in graph] == ["007", "+1.50", "1e3", "true", "01"]


@pytest.mark.parametrize(
    "literal",
    [r'"a\"b\\n\tc\u0141\U0001F600"', "'it\\'s \"so\"'", '"""a\n"b" ""c""""', "'''x'y'''@en"],
)
def test_strings_are_read_as_rdflib_reads_them(read_triples, literal):
    (expected,) = rdflib.Graph().parse(data=f"<x:a> <x:r> {literal} .", format="turtle").objects()
    assert read_triples(f":a :r {literal} .") == [[("a", "r", str(expected))]]


def test_name_of_a_labelled_subject_is_a_fact(read_triples):
    assert read_triples(':a rdfs:label "A" ; foaf:name "A", "Ada" .') == [[("A", "name", "Ada")]]


def test_blank_nodes_and_lists_are_nested_in_the_referring_graph(read_triples):
    (graph,) = read_triples(
        ":a :homeAddress [ :city :Oslo ], [ :city :Rome ] ; :likes ( :tea 2 ) ."
    )
    assert graph == [
        ("a", "homeAddress", "home address"),
        ("a", "homeAddress", "home address 2"),
        ("a", "likes", "tea"),
        ("a", "likes", "2"),
        ("home address", "city", "Oslo"),
        ("home address 2", "city", "Rome"),
    ]


def test_unreachable_blank_nodes_form_separate_graphs(read_triples):
    assert read_triples("[] :r 1 . _:x :next _:y . _:y :back _:x .") == [
        [("something", "r", "1")],
        [("something", "next", "next"), ("next", "back", "something")],
    ]


def test_subject_with_only_a_label_is_reported(read_triples, caplog):
    assert read_triples(':a :r 1 . :b rdfs:label "Bo" .') == [[("a", "r", "1")]]
    assert "no facts to describe, first 'Bo'" in caplog.text


def test_imports_are_not_fetched(read_triples):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/other"
        turtle = f"@base <{address}> . :a <http://www.w3.org/2002/07/owl#imports> <{address}> ."
        assert read_triples(turtle) == [[("a", "imports", "other")]]
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("nope:a :r :b .", 'not Turtle: Prefix "nope:" not bound'),
        (':a :r "open .', "not Turtle: a quote is never closed"),
        (":a :r", "not Turtle"),
        ('"a" :r :b .', "a literal cannot be a subject"),
    ],
)
def test_invalid_statement_error_has_line_and_cause(get_error_message, statement, cause):
    turtle = f"{PREFIXES}:x :r\n\n  1 ;\n# note\n  :s 2 .\n{statement}\n"
    assert get_error_message("a.ttl", turtle).startswith(f"a.ttl, line 9: {cause}")
