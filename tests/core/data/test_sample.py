"""The bundled dataset has the properties that its README states."""

import json
from collections import Counter
from importlib.resources import files

import pytest

SPLITS = ["train", "dev", "test"]
HELD_OUT = ["dev", "test"]


def read_records(split):
    path = files("g2t_core.data") / "sample" / f"{split}.jsonl"
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def read_triples(split):
    return [triple for record in read_records(split) for triple in record["triples"]]


def collect_entities(triples):
    return {name for head, _, tail in triples for name in (head, tail)}


@pytest.mark.parametrize(("split", "graphs_per_size"), [("train", 60), ("dev", 10), ("test", 10)])
def test_graph_sizes_are_uniform_from_one_to_five_triples(split, graphs_per_size):
    sizes = Counter(len(record["triples"]) for record in read_records(split))
    assert sizes == dict.fromkeys(range(1, 6), graphs_per_size)


@pytest.mark.parametrize(("split", "counts"), [("train", {1, 2}), ("dev", {2}), ("test", {2})])
def test_graphs_have_expected_distinct_text_counts(split, counts):
    assert {len(set(record["texts"])) for record in read_records(split)} == counts


@pytest.mark.parametrize("split", SPLITS)
def test_graphs_are_connected(split):
    for record in read_records(split):
        triples = record["triples"]
        reached = collect_entities(triples[:1])
        for _ in triples:
            reached = collect_entities(
                triple for triple in triples if reached & collect_entities([triple])
            )
        assert reached == collect_entities(triples)


@pytest.mark.parametrize("split", SPLITS)
def test_every_text_names_every_entity(split):
    for record in read_records(split):
        for text in record["texts"]:
            assert not {name for name in collect_entities(record["triples"]) if name not in text}, (
                text
            )


def test_no_graph_occurs_twice():
    graphs = Counter(
        frozenset(map(tuple, record["triples"]))
        for split in SPLITS
        for record in read_records(split)
    )
    assert [graph for graph, count in graphs.items() if count > 1] == []


@pytest.mark.parametrize("split", HELD_OUT)
def test_held_out_relations_occur_in_train(split):
    train_relations = {relation for _, relation, _ in read_triples("train")}
    assert {relation for _, relation, _ in read_triples(split)} <= train_relations


@pytest.mark.parametrize("split", HELD_OUT)
def test_held_out_entities_are_mostly_new(split):
    names = collect_entities(read_triples(split))
    assert len(names - collect_entities(read_triples("train"))) > len(names) / 2
