"""Splits a graph into connected parts of similar size, in nearly linear time."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from g2t_core.graph.graph import Graph, Triple

_Bundle = list[int]
"""The indices of triples that are connected."""


def split_into_connected_parts(graph: Graph, max_size: int) -> list[Graph]:
    """Return connected graphs of at most `max_size` triples that have each triple once.

    Triples keep their order in a part, and parts are ordered by their first triple. The first part
    also has the title and the isolated entities.

    >>> star = Graph(tuple(("hub", "to", tail) for tail in "abcdef"))
    >>> [part.names for part in split_into_connected_parts(star, 5)]
    [('hub', 'a', 'b', 'c'), ('hub', 'd', 'e', 'f')]
    """
    parent_edges = _build_spanning_forest(graph.triples)
    tree_edges = set(parent_edges.values())
    bundles_by_node: dict[str, list[_Bundle]] = defaultdict(list)
    for index, (head, _, _) in enumerate(graph.triples):
        if index not in tree_edges:
            bundles_by_node[head].append([index])
    parts: list[_Bundle] = []
    for node, edge in reversed(parent_edges.items()):
        bundles = bundles_by_node[node]
        indices = [index for bundle in bundles for index in bundle]
        if edge is None or len(indices) >= max_size:
            parts += _pack_bundles(bundles, max_size)
            indices = []
        if edge is not None:  # A small subtree stays with the triple that leads to it.
            bundles_by_node[_get_other_end(graph.triples[edge], node)].append([edge, *indices])
    first, *others = (
        Graph(tuple(graph.triples[index] for index in indices))
        for indices in sorted(map(sorted, parts)) or [[]]
    )
    return [replace(first, entities=graph.isolated_entities, title=graph.title), *others]


def _build_spanning_forest(triples: Sequence[Triple]) -> dict[str, int | None]:
    """Return the index of the triple that leads to each node, in breadth-first order.

    A root has None. It is a head that is never a tail, if its component has one.
    """
    edges_by_node = defaultdict(list)
    for index, (head, _, tail) in enumerate(triples):
        edges_by_node[head].append(index)
        edges_by_node[tail].append(index)
    tails = {tail for _, _, tail in triples}
    parent_edges: dict[str, int | None] = {}
    for root in sorted(edges_by_node, key=tails.__contains__):
        if root in parent_edges:
            continue
        parent_edges[root] = None
        queue = [root]
        for node in queue:
            for index in edges_by_node[node]:
                neighbour = _get_other_end(triples[index], node)
                if neighbour not in parent_edges:
                    parent_edges[neighbour] = index
                    queue.append(neighbour)
    return parent_edges


def _get_other_end(triple: Triple, node: str) -> str:
    """Return the tail of `triple` if `node` is its head, else the head."""
    head, _, tail = triple
    return tail if head == node else head


def _pack_bundles(bundles: Sequence[_Bundle], max_size: int) -> Iterator[_Bundle]:
    """Yield unions of consecutive `bundles`, of similar sizes up to `max_size`."""
    remaining_count = sum(map(len, bundles))
    part: _Bundle = []
    for bundle in sorted(bundles, key=min):
        capacity = math.ceil(remaining_count / math.ceil(remaining_count / max_size))
        if part and len(part) + len(bundle) > capacity:
            yield part
            remaining_count -= len(part)
            part = []
        part += bundle
    if part:
        yield part
