"""Defines when two graphs are equal, for splitting and for measuring overlap with train."""

import re
from collections.abc import Sequence
from functools import lru_cache

from anyascii import anyascii

from g2t_core.graph import Example, Graph

GraphKey = frozenset[str | tuple[str, str, str]]


def compute_graph_key(graph: Graph) -> GraphKey:
    """Return a value that is equal for graphs with the same facts.

    It ignores the order and repetition of triples, letter case, accents, spacing, AMR variable
    names, and how a relation separates its words.

    >>> a, b = ("Ada", "birth place", "Łódź"), ("Bo", "age", "7")
    >>> respelled = ("ADA", "birthPlace", "Lodz")
    >>> compute_graph_key(Graph((a, b))) == compute_graph_key(Graph((b, respelled, b)))
    True
    """
    triples = (
        (_normalize_name(head), _normalize_relation(relation), _normalize_name(tail))
        for head, relation, tail in graph.triples
    )
    return frozenset((*triples, *map(_normalize_name, (*graph.names, graph.title))))


def flag_graphs_in_train(examples: Sequence[Example], train: Sequence[Example]) -> list[bool]:
    """Return for each example whether `train` has a graph with the same facts."""
    keys = [compute_graph_key(example.graph) for example in examples]
    shared_keys = set(keys).intersection(compute_graph_key(example.graph) for example in train)
    return [key in shared_keys for key in keys]


def flag_new_relations(examples: Sequence[Example], train: Sequence[Example]) -> list[bool]:
    """Return for each example whether it has a relation that no graph in `train` has."""
    train_relations = _collect_relations(train)
    return [not _collect_relations([example]) <= train_relations for example in examples]


def _collect_relations(examples: Sequence[Example]) -> set[str]:
    """Return the normalised relations that occur in `examples`."""
    triples = (triple for example in examples for triple in example.graph.triples)
    return {_normalize_relation(relation) for _, relation, _ in triples}


@lru_cache(maxsize=1 << 12)
def _normalize_relation(relation: str) -> str:
    """Return `relation` normalised as a name, without spaces and underscores."""
    return re.sub("[ _]", "", _normalize_name(relation))


def _normalize_name(name: str) -> str:
    """Return `name` in lower-case ASCII, with single spaces."""
    name = name.casefold()
    return " ".join((name if name.isascii() else anyascii(name).lower()).split())
