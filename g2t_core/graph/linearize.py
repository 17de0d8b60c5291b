"""Converts a graph to one line of text, and records which words belong to which node."""

from dataclasses import dataclass

from g2t_core.graph.graph import Graph
from g2t_core.graph.levi import LeviGraph, build_levi_graph

NO_INDEX = -1


@dataclass(frozen=True, slots=True)
class Piece:
    """A span of text, with the index of the entity or triple that it names, or `NO_INDEX`."""

    text: str
    entity: int = NO_INDEX
    triple: int = NO_INDEX


@dataclass(frozen=True, slots=True)
class Linearized:
    """A graph as a sequence of text pieces. `str` joins them into one line."""

    pieces: tuple[Piece, ...]
    ends: tuple[tuple[int, int], ...]
    """The head and tail entity of each triple."""

    def __str__(self) -> str:
        return " ".join(piece.text for piece in self.pieces)


def linearize_graph(graph: Graph, markers: bool = False) -> Linearized:
    """Return the triples in order or, with `markers`, grouped by head with JointGT's markers.

    AMR keeps its depth-first order either way: its roles already mark the structure.

    >>> graph = Graph((("Ada", "born in", "Oslo"), ("Ada", "job", "pilot")))
    >>> print(linearize_graph(graph))
    Ada born in Oslo Ada job pilot
    >>> print(linearize_graph(graph, markers=True))
    [graph] [head] Ada [relation] born in [tail] Oslo [relation] job [tail] pilot [text]
    """
    levi = build_levi_graph(graph)
    triple_indices = {relation: index for index, (_, relation, _) in enumerate(levi.links)}
    title_node = levi.mentions[0] if graph.title and not graph.amr else None
    entity_nodes = (
        node
        for node in range(len(levi.labels))
        if node not in triple_indices and node != title_node
    )
    entity_indices = {node: index for index, node in enumerate(entity_nodes)}
    sequence = _insert_markers(levi, title_node) if markers and not graph.amr else levi.mentions
    pieces = (
        Piece(item)
        if isinstance(item, str)
        else Piece(
            levi.labels[item],
            entity_indices.get(item, NO_INDEX),
            triple_indices.get(item, NO_INDEX),
        )
        for item in sequence
    )
    ends = tuple((entity_indices[head], entity_indices[tail]) for head, _, tail in levi.links)
    return Linearized(tuple(pieces), ends)


def _insert_markers(levi: LeviGraph, title_node: int | None) -> list[int | str]:
    """Return the node indices grouped by head, with the marker strings between them."""
    by_head: dict[int, list[int | str]] = {}
    for head, relation, tail in levi.links:
        by_head.setdefault(head, []).extend(("[relation]", relation, "[tail]", tail))
    listed_nodes = {title_node, *(node for link in levi.links for node in link)}
    by_head |= {node: [] for node in levi.mentions if node not in listed_nodes}
    sequence: list[int | str] = ["[graph]"] if title_node is None else [title_node, "[graph]"]
    for head, branches in by_head.items():
        sequence += ["[head]", head, *branches]
    return [*sequence, "[text]"]
