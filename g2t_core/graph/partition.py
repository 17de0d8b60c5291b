"""Splits a graph that exceeds a model's input limit into parts, without losing any content."""

from collections.abc import Callable
from dataclasses import replace

import penman
from penman.types import Branch, Node

from g2t_core.errors import UserError
from g2t_core.graph.amr import parse_amr
from g2t_core.graph.graph import Graph


def partition_graph(graph: Graph, is_within_limit: Callable[[Graph], bool]) -> list[Graph]:
    """Bisect `graph` recursively until `is_within_limit` accepts every part.

    Raise `UserError` if even a triple of single characters exceeds the limit.

    >>> chain = Graph((("a", "to", "b"), ("b", "to", "c"), ("c", "to", "d")))
    >>> [part.names for part in partition_graph(chain, lambda part: len(part.triples) <= 2)]
    [('a', 'b'), ('b', 'c', 'd')]
    """
    if is_within_limit(graph):
        return [graph]
    halves = _bisect_amr(graph) if graph.amr else _bisect_triples(graph)
    return [part for half in halves for part in partition_graph(half, is_within_limit)]


def _bisect_triples(graph: Graph) -> list[Graph]:
    """Split the triples and isolated entities into two graphs. The first keeps the title."""
    items: list[tuple[str, ...]] = [*graph.triples]
    items += [(name,) for name in graph.isolated_entities]
    if graph.title and len(items) == 1:  # The title and a single item exceed the limit.
        return [replace(graph, title=""), Graph((), (graph.title,))]
    items = _split_longest_field(items[0]) if len(items) == 1 else items
    middle = len(items) // 2
    return [
        Graph(
            triples=tuple((item[0], item[1], item[2]) for item in half if len(item) == 3),
            entities=tuple(item[0] for item in half if len(item) == 1),
            title=title,
        )
        for half, title in ((items[:middle], graph.title), (items[middle:], ""))
    ]


def _split_longest_field(item: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Return two copies of a triple or entity, each with half of its longest field."""
    text = max(item, key=len)
    if len(text) < 2:
        raise UserError("input.max_tokens is too small to hold a single triple")
    index = item.index(text)
    words = text.split()
    units, separator = (words, " ") if len(words) > 1 else (list(text), "")
    halves = units[: len(units) // 2], units[len(units) // 2 :]
    return [(*item[:index], separator.join(half), *item[index + 1 :]) for half in halves]


def _bisect_amr(graph: Graph) -> list[Graph]:
    """Split an AMR in two, by moving branches of one node under a copy of that node."""
    tree = penman.parse(graph.amr)
    node_count = _count_nodes(tree.node)
    if node_count <= 2:
        return _bisect_triples(replace(graph, amr=""))
    concepts = {variable: dict(branches).get("/") for variable, branches in tree.nodes()}
    node = tree.node
    # Descend to the deepest node whose subtree has more than half of all nodes.
    while 2 * _count_nodes(largest_child := _find_largest_child(node)) > node_count:
        node = largest_child
    variable, branches = node
    moved: list[Branch] = []
    target_size = min(node_count // 2, _count_nodes(node) - 1)
    is_root = node is tree.node
    while _count_nodes((variable, moved)) <= target_size and _has_spare_branch(branches, is_root):
        moved.insert(0, branches.pop())
    halves = tree.node, (variable, [("/", concepts[variable]), *moved])
    return [_build_standalone_amr(half, concepts) for half in halves]


def _find_largest_child(node: Node) -> Node:
    """Return the target of the branch of `node` that has the most nodes."""
    _, branches = node
    return max((child for _, child in branches), key=_count_nodes)


def _has_spare_branch(branches: list[Branch], is_root: bool) -> bool:
    """Return whether another branch can be moved. The root must keep one."""
    min_branch_count = 1 if is_root else 0
    return sum(role != "/" for role, _ in branches) > min_branch_count


def _count_nodes(node: Node | str) -> int:
    """Return the number of nodes in a subtree, including constants and re-entrancies."""
    if not isinstance(node, tuple):
        return 1
    return 1 + sum(_count_nodes(child) for role, child in node[1] if role != "/")


def _build_standalone_amr(node: Node, concepts: dict[str, str | None]) -> Graph:
    """Return the subtree as a graph, defining each variable that the other half defined."""
    tree = penman.Tree(node)
    undefined_variables = set(concepts) - {variable for variable, _ in tree.nodes()}
    for _, branches in tree.nodes():
        for index, (role, child) in enumerate(branches):
            if role != "/" and isinstance(child, str) and child in undefined_variables:
                branches[index] = role, (child, [("/", concepts[child])])
                undefined_variables.remove(child)
    return parse_amr(penman.format(tree, indent=None))
