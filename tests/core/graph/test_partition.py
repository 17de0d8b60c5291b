from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from g2t_core.data.records import coerce_graph
from g2t_core.errors import UserError
from g2t_core.graph import Graph
from g2t_core.graph.linearize import linearize_graph
from g2t_core.graph.partition import partition_graph

NAMES = st.sampled_from("abcdef")


def make_length_check(max_word_count):
    return lambda graph: len(str(linearize_graph(graph)).split()) <= max_word_count


@given(st.lists(st.tuples(NAMES, NAMES, NAMES), min_size=1), st.integers(4, 12))
def test_parts_are_within_limit_and_keep_every_triple_in_order(triples, limit):
    graph = Graph(tuple(triples), entities=("alone",), title="title")
    parts = partition_graph(graph, make_length_check(limit))
    assert all(map(make_length_check(limit), parts))
    assert [triple for part in parts for triple in part.triples] == triples
    assert {name for part in parts for name in part.names} == set(graph.names)
    assert parts[0].title == "title"


@st.composite
def draw_amr(draw):
    node_count = draw(st.integers(1, 25))
    children = {node: [] for node in range(node_count)}
    for node in range(1, node_count):
        children[draw(st.integers(0, node - 1))].append(node)

    def format_node(node):
        extra = draw(st.sampled_from(["", " :polarity -", f" :mod v{(node + 2) % node_count}"]))
        branches = "".join(
            f" :ARG{index} {format_node(child)}" for index, child in enumerate(children[node])
        )
        return f"(v{node} / c{node}{extra}{branches})"

    return coerce_graph(format_node(0))


@given(draw_amr(), st.integers(3, 15))
def test_amr_parts_are_within_limit_and_keep_every_edge(graph, limit):
    parts = partition_graph(graph, make_length_check(limit))
    assert all(map(make_length_check(limit), parts))
    assert Counter(triple for part in parts for triple in part.triples) == Counter(graph.triples)
    assert all(coerce_graph(part.amr).triples == part.triples for part in parts)


def test_long_value_is_split_at_word_boundary():
    parts = partition_graph(Graph((("Ada", "motto", "one two three four"),)), make_length_check(4))
    assert [part.triples for part in parts] == [
        (("Ada", "motto", "one two"),),
        (("Ada", "motto", "three four"),),
    ]


def test_limit_below_one_triple_raises_user_error():
    with pytest.raises(UserError, match=r"input\.max_tokens"):
        partition_graph(Graph((("Ada", "job", "pilot"),)), make_length_check(2))
