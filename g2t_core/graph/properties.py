"""Measures a graph's complexity: its size, its diameter and its re-entrancies.

The units match the bins of the SACA paper. A knowledge graph is measured over its entities,
and an AMR over its Levi graph, in which each role is a node too.
"""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from g2t_core.graph.diameter import compute_diameter
from g2t_core.graph.graph import Graph
from g2t_core.graph.levi import build_levi_graph


@dataclass(frozen=True, slots=True)
class GraphProperties:
    """The complexity measures of one graph."""

    nodes: int
    """Entities; in an AMR, variables and constants."""
    size: int
    """Triples; in an AMR, the nodes of the Levi graph."""
    diameter: int
    """The longest of the shortest paths, ignoring direction, within any connected component."""
    reentrancies: int
    """Nodes with more than one parent, with roles pointing the way they are written."""


def compute_graph_properties(graph: Graph) -> GraphProperties:
    """Return the node count, size, diameter and re-entrancy count of `graph`.

    >>> compute_graph_properties(Graph((("Ada", "born in", "Oslo"), ("Bo", "lives in", "Oslo"))))
    GraphProperties(nodes=3, size=2, diameter=2, reentrancies=1)
    """
    if not graph.amr:
        edges = {(head, tail) for head, _, tail in graph.triples}
        return GraphProperties(
            len(graph.names),
            len(graph.triples),
            compute_diameter(edges),
            _count_reentrancies(edges),
        )
    links = build_levi_graph(graph).links
    node_count = len({node for head, _, tail in links for node in (head, tail)}) or 1
    levi_edges = [step for head, role, tail in links for step in ((head, role), (role, tail))]
    concept_edges = {(head, tail) for head, _, tail in links}
    return GraphProperties(
        node_count,
        node_count + len(links),
        compute_diameter(levi_edges),
        _count_reentrancies(concept_edges),
    )


def _count_reentrancies(edges: Iterable[tuple[Hashable, Hashable]]) -> int:
    """Return the number of nodes with more than one parent, ignoring self loops."""
    parent_counts = Counter(tail for head, tail in edges if head != tail)
    return sum(count > 1 for count in parent_counts.values())
