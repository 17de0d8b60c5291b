"""Names of unlabelled IRIs, in RDF files and in SPARQL results."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from g2t_core.data.readers.iris import qualify_colliding_names

BASE = "http://example.org/"
TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"


@pytest.fixture(params=["a.nt", "a.csv"])
def read_triples(request, parse_file):
    """A function that writes triples of IRIs in one format and returns their only graph."""

    def write_and_read(triples):
        if request.param == "a.nt":
            content = "".join("<{}> <{}> <{}> .\n".format(*triple) for triple in triples)
        else:
            content = "s,p,o\n" + "".join(",".join(triple) + "\n" for triple in triples)
        (example,) = parse_file(request.param, content)
        return list(example.graph.triples)

    return write_and_read


def test_iris_with_the_same_last_segment_get_distinct_names(read_triples, caplog):
    triples = [(f"{BASE}film/1", f"{BASE}stars", f"{BASE}actor/{number}") for number in (1, 2)]
    assert read_triples(triples) == [("1 (film)", "stars", "1 (actor)"), ("1 (film)", "stars", "2")]
    assert caplog.text.count("2 IRI(s) without a label have the same name") == 1


@pytest.mark.parametrize(
    ("predicate", "tails"),
    [
        (f"{BASE}knows", ["http://example.org/Zoë", "https://example.org/Zo%C3%AB"]),
        (TYPE, ["http://xmlns.com/foaf/0.1/Person", "http://schema.org/Person"]),
    ],
)
def test_types_and_spellings_of_one_iri_are_not_qualified(read_triples, caplog, predicate, tails):
    triples = read_triples([(f"{BASE}Ada", predicate, tail) for tail in tails])
    assert len({tail for *_, tail in triples}) == 1
    assert "same name" not in caplog.text


def test_labelled_iri_does_not_collide(parse_file, caplog):
    turtle = f"""@base <{BASE}> . <film/1> <stars> <actor/1> ;
        <http://www.w3.org/2000/01/rdf-schema#label> "Fog" ."""
    (example,) = parse_file("a.ttl", turtle)
    assert example.graph.triples == (("Fog", "stars", "1"),)
    assert not caplog.text


@given(st.sets(st.lists(st.sampled_from("abc"), max_size=3).map(tuple), min_size=2))
def test_distinct_namespaces_give_distinct_names(namespaces):
    iris = [BASE + "/".join([*segments, "1"]) for segments in namespaces]
    assert len(set(qualify_colliding_names(iris).values())) == len(iris)
