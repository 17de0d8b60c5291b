"""Converts a networkx graph to a `Graph`, without importing networkx."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from g2t_core.data.records import build_graph, coerce_string, is_missing
from g2t_core.errors import UserError
from g2t_core.graph import Graph

_NAME_KEYS = ("name", "label")
_RELATION_KEYS = ("relation", "predicate", "label", "type", "name")
log = logging.getLogger(__name__)


def convert_networkx_graph(network: Any) -> Graph:
    """Return a triple for each edge of `network`, and one for each attribute of a node.

    Raises:
        UserError: `network` is undirected, or an edge has no relation.
    """
    if not network.is_directed() and network.number_of_edges():
        raise UserError(
            "an undirected networkx graph does not record which node of an edge is its head; "
            "build it as a DiGraph or MultiDiGraph"
        )
    names = {}
    attribute_triples = []
    ignored_keys = set()
    for node, attributes in network.nodes(data=True):
        name_key = _find_key(attributes, _NAME_KEYS)
        names[node] = attributes[name_key] if name_key else node
        for key, value in attributes.items():
            if key == name_key or is_missing(value):
                continue
            try:
                if tail := coerce_string(value, "a tail"):
                    attribute_triples.append((names[node], key, tail))
            except UserError:  # Such as the coordinates of a layout.
                ignored_keys.add(repr(key))
    triples = []
    edges = network.edges(keys=True, data=True) if network.is_multigraph() else network.edges.data()
    for head, tail, *edge_keys, attributes in edges:
        relation_key = _find_key(attributes, _RELATION_KEYS)
        if not relation_key and not (edge_keys and isinstance(edge_keys[0], str)):
            raise UserError(
                f"the edge ({head!r}, {tail!r}) has no relation; "
                f"give it one of the attributes {', '.join(_RELATION_KEYS)}"
            )
        relation = attributes[relation_key] if relation_key else edge_keys[0]
        triples.append((names[head], relation, names[tail]))
        ignored_keys.update(repr(key) for key in attributes if key != relation_key)
    if ignored_keys:
        log.warning("networkx graph: ignoring the attribute(s) %s", ", ".join(sorted(ignored_keys)))
    heads = {head for head, _, _ in attribute_triples}
    isolated = [
        name for node, name in names.items() if not network.degree(node) and name not in heads
    ]
    return build_graph(triples + attribute_triples, isolated)


def _find_key(attributes: Mapping[Any, Any], keys: Sequence[str]) -> str | None:
    """Return the first of `keys` that has a value in `attributes`."""
    return next((key for key in keys if not is_missing(attributes.get(key))), None)
