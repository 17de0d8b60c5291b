"""Levi graphs: each triple's relation becomes a node between its head and its tail."""

import re
from dataclasses import dataclass

import penman
import penman.constant

from g2t_core.graph.graph import Graph

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SENSE = re.compile(r"-\d\d+$")


@dataclass(frozen=True, slots=True)
class LeviGraph:
    """A graph with one node per entity, relation and title. Nodes are indices of `labels`."""

    labels: tuple[str, ...]
    links: tuple[tuple[int, int, int], ...]
    """The (head, relation, tail) nodes of each triple."""
    mentions: tuple[int, ...]
    """The nodes in reading order. A node is mentioned as often as it is written."""


def build_levi_graph(graph: Graph) -> LeviGraph:
    """Return the Levi graph of a knowledge graph or an AMR.

    >>> build_levi_graph(Graph((("Ada", "birthPlace", "Oslo"), ("Ada", "knows", "Ada"))))
    ... # doctest: +NORMALIZE_WHITESPACE
    LeviGraph(labels=('Ada', 'Oslo', 'birth place', 'knows'), links=((0, 2, 1), (0, 3, 0)),
         mentions=(0, 2, 1, 0, 3, 0))
    """
    if graph.amr:
        return build_amr_levi_graph(penman.parse(graph.amr))
    node_indices = {name: index for index, name in enumerate(graph.names)}
    labels = [*node_indices, *(split_relation_words(relation) for _, relation, _ in graph.triples)]
    links = tuple(
        (node_indices[head], relation, node_indices[tail])
        for relation, (head, _, tail) in enumerate(graph.triples, start=len(node_indices))
    )
    mentions = [index for link in links for index in link]
    mentions += sorted(set(node_indices.values()) - set(mentions))
    if graph.title:
        mentions.insert(0, len(labels))
        labels.append(graph.title)
    return LeviGraph(tuple(labels), links, tuple(mentions))


def split_relation_words(relation: str) -> str:
    """Return a camelCase or snake_case `relation` as words that a language model knows.

    >>> [split_relation_words(name) for name in ("birthPlace", "birth_place", "ISBN_number")]
    ['birth place', 'birth place', 'ISBN number']
    """
    words = _WORD_BREAK.sub(" ", relation).replace("_", " ").split()
    return " ".join(word.lower() if word.istitle() else word for word in words) or relation


def build_amr_levi_graph(tree: penman.Tree) -> LeviGraph:
    """Return the Levi graph of an AMR, traversed depth-first in written order.

    A re-entrant variable mentions its concept again. `:wiki` roles are mentioned but not linked.

    >>> tree = penman.parse("(w / want-01 :ARG0 (b / boy) :ARG1 (g / go-02 :ARG0 b))")
    >>> levi = build_amr_levi_graph(tree)
    >>> " ".join(levi.labels[node] for node in levi.mentions)
    'want :ARG0 boy :ARG1 go :ARG0 boy'
    """
    concepts = {variable: dict(branches).get("/") for variable, branches in tree.nodes()}
    node_indices = {variable: index for index, variable in enumerate(concepts)}
    labels = [
        _SENSE.sub("", _unquote_constant(concept or name)) for name, concept in concepts.items()
    ]
    links: list[tuple[int, int, int]] = []
    mentions: list[int] = []

    def add_node(label: str) -> int:
        """Append a node with `label`, and return its index."""
        labels.append(label)
        return len(labels) - 1

    def visit_node(target: penman.types.Node | str) -> int:
        """Record the mentions and links of the subtree `target`, and return its node index."""
        if isinstance(target, str):
            is_variable = target in node_indices
            mentions.append(
                node_indices[target] if is_variable else add_node(_unquote_constant(target))
            )
            return mentions[-1]
        variable, branches = target
        head = visit_node(variable)
        for role, child in branches:
            if role != "/":
                relation = add_node(role)
                mentions.append(relation)
                tail = visit_node(child)
                if role != ":wiki":
                    links.append((head, relation, tail))
        return head

    visit_node(tree.node)
    links.sort(key=lambda link: link[1])  # Relation nodes are numbered as they are written.
    return LeviGraph(tuple(labels), tuple(links), tuple(mentions))


def _unquote_constant(constant: str) -> str:
    """Return the value of a quoted `constant`, and any other constant unchanged."""
    return str(penman.constant.evaluate(constant)) if constant.startswith('"') else constant
