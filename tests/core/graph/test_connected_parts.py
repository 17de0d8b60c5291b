"""Splitting a graph into connected parts, checked against networkx."""

import math
from collections import Counter

import networkx as nx
from hypothesis import given
from hypothesis import strategies as st

from g2t_core.graph import Graph
from g2t_core.graph.connected_parts import split_into_connected_parts

NAMES = st.sampled_from("abcdefghij")


@given(st.lists(st.tuples(NAMES, NAMES, NAMES), min_size=1, max_size=30), st.integers(1, 7))
def test_parts_are_connected_and_bounded_and_have_each_triple_once(triples, max_size):
    parts = split_into_connected_parts(Graph(tuple(triples), ("alone",), "title"), max_size)
    assert Counter(triple for part in parts for triple in part.triples) == Counter(triples)
    for part in parts:
        assert 1 <= len(part.triples) <= max_size
        assert nx.is_connected(nx.Graph([(head, tail) for head, _, tail in part.triples]))
    assert [(part.entities, part.title) for part in parts if part.entities or part.title] == [
        (("alone",), "title")
    ]


@given(st.integers(1, 50), st.integers(1, 9))
def test_star_is_split_evenly_into_the_fewest_parts_in_order(triple_count, max_size):
    triples = [("hub", "to", str(index)) for index in range(triple_count)]
    parts = split_into_connected_parts(Graph(tuple(triples)), max_size)
    sizes = [len(part.triples) for part in parts]
    assert len(parts) == math.ceil(triple_count / max_size)
    assert max(sizes) - min(sizes) <= 1
    assert [triple for part in parts for triple in part.triples] == triples


def test_small_subtree_stays_with_the_triple_that_leads_to_it():
    chief_facts = ("Firm", "chief", "Ana"), ("Ana", "born", "1983")
    other_facts = ("Firm", "seat", "Oslo"), ("Firm", "staff", "9")
    graph = Graph((chief_facts[0], *other_facts, chief_facts[1]))
    parts = split_into_connected_parts(graph, 2)
    assert [part.triples for part in parts] == [chief_facts, other_facts]


def test_long_chain_needs_no_recursion():
    chain = Graph(tuple((str(index), "to", str(index + 1)) for index in range(10_000)))
    assert len(split_into_connected_parts(chain, 5)) == 2_000
