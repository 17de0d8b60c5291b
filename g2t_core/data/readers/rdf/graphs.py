"""Builds one graph for each subject, with the nodes nested in it and the selected predicates."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from g2t_core.data import limits
from g2t_core.data.readers.iris import get_local_name, qualify_colliding_names
from g2t_core.data.readers.predicates import PredicateFilter, normalize_predicate_name
from g2t_core.data.readers.rdf.dbpedia import find_redundant_predicates
from g2t_core.data.readers.rdf.document import Document, Literal, Term, is_blank_node
from g2t_core.data.readers.rdf.names import (
    format_predicate,
    format_term,
    is_unlabelled_entity,
    record_unlabelled_id,
)
from g2t_core.data.readers.rdf.namespaces import SCHEMA, TYPE
from g2t_core.data.readers.rdf.schema_org import NESTED_TYPES, WRAPPER_PREDICATES
from g2t_core.data.readers.rdf.sink import BASE_IRI
from g2t_core.data.readers.text_io import add_error_location
from g2t_core.data.records import build_triple
from g2t_core.graph import Example, Graph, Triple
from g2t_core.graph.levi import split_relation_words

_FILTERED_CATEGORY = "predicate filters"


@dataclass(slots=True)
class _Edge:
    """One fact of a graph, with its relation name and whether the filters select it."""

    subject: str
    predicate: str
    relation: str
    value: Term
    line: int
    parent: "_Edge | None"
    """The edge that leads to `subject`, if that is a nested node."""
    is_selected: bool


class GraphBuilder:
    """Converts a simplified document into examples."""

    def __init__(self, document: Document, predicates: PredicateFilter) -> None:
        self._document = document
        self._predicates = predicates
        self._relations: dict[str, str] = {}
        self._nested = {
            value
            for facts in document.facts.values()
            for predicate, value in facts
            if isinstance(value, str) and self._is_nested(predicate, value)
        }

    def build_examples(self) -> Iterator[Example]:
        """Yield an example for each top-level subject that has a selected fact."""
        for subject in self._find_roots():
            if triples := self._format_edges(subject, self._collect_edges(subject)):
                iri = None if is_blank_node(subject) else subject.removeprefix(BASE_IRI)
                yield Example(Graph(triples), self._select_texts(subject), iri)

    def _is_nested(self, predicate: str, node: str) -> bool:
        """Return whether `node` is part of the graphs that refer to it, and has none of its own."""
        document = self._document
        if node in document.value_nodes:
            return True
        if node not in document.labels:
            is_wrapper = predicate in WRAPPER_PREDICATES and bool(document.facts.get(node))
            return is_blank_node(node) or is_wrapper
        return (
            is_blank_node(node)
            and node not in document.texts
            and all(predicate == TYPE for predicate, _ in document.facts.get(node, {}))
        )

    def _find_roots(self) -> list[str]:
        """Return the subjects that are not nested, and one node of each unreachable cycle."""
        facts = self._document.facts
        roots: set[str] = set()
        reached: set[str] = set()
        for subject in sorted(facts, key=self._nested.__contains__):
            if subject in reached:
                continue
            roots.add(subject)
            stack = [subject]
            while stack:
                for _, value in facts.get(stack.pop(), {}):
                    if isinstance(value, str) and value in self._nested and value not in reached:
                        reached.add(value)
                        stack.append(value)
        return [subject for subject in facts if subject in roots]

    def _collect_edges(self, root: str) -> list[_Edge]:
        """Return the selected edges of `root` and its nested nodes, breadth first."""
        edges: list[_Edge] = []
        queue: list[tuple[str, _Edge | None]] = [(root, None)]
        visited = {root}
        for subject, parent in queue:
            for edge in self._select_edges(subject, parent):
                edges.append(edge)
                value = edge.value
                if isinstance(value, str) and value in self._nested and value not in visited:
                    visited.add(value)
                    queue.append((value, edge))
        for edge in reversed(edges):  # An included predicate also needs the path to its subject.
            if edge.is_selected and edge.parent:
                edge.parent.is_selected = True
        selected = [edge for edge in edges if edge.is_selected]
        self._document.skipped_counts[_FILTERED_CATEGORY] += len(edges) - len(selected)
        return selected

    def _select_edges(self, subject: str, parent: _Edge | None) -> list[_Edge]:
        """Return the edges of `subject` that are neither excluded nor redundant."""
        document = self._document
        predicates = self._predicates
        inherits_selection = parent.is_selected if parent else not predicates.has_include_list
        edges = []
        for (predicate, value), line in document.facts.get(subject, {}).items():
            relation = self._get_relation(predicate, value)
            is_included = predicates.is_included(relation, predicate)
            category = document.default_exclusions.get((subject, predicate, value))
            if predicates.is_excluded(relation, predicate):
                document.skipped_counts[_FILTERED_CATEGORY] += 1
            elif category and not is_included:
                document.skipped_counts[category] += 1
            else:
                is_selected = is_included or inherits_selection
                edges.append(_Edge(subject, predicate, relation, value, line, parent, is_selected))
        redundant = find_redundant_predicates(
            {edge.predicate for edge in edges if edge.is_selected}
        )
        kept = [edge for edge in edges if edge.predicate not in redundant]
        document.skipped_counts["duplicates"] += len(edges) - len(kept)
        return kept

    def _get_relation(self, predicate: str, value: Term) -> str:
        """Return the relation name of a fact: that of its value node, or else its predicate's."""
        value_node = self._document.value_nodes.get(value) if isinstance(value, str) else None
        if value_node and value_node.relation:
            return value_node.relation
        if predicate not in self._relations:
            self._relations[predicate] = format_predicate(self._document, predicate)
        return self._relations[predicate]

    def _format_edges(self, root: str, edges: list[_Edge]) -> tuple[Triple, ...]:
        """Return `edges` as triples of names, without those that repeat another."""
        if not edges:
            return ()
        document = self._document
        names: dict[Term, str] = {root: format_term(document, root)}
        names.update(self._qualify_names(root, edges).items())
        name_counts: Counter[str] = Counter()
        value_counts = Counter((edge.subject, edge.predicate) for edge in edges)
        implied_types: set[tuple[Term, Term]] = set()
        first_predicates: dict[Triple, str] = {}
        triples: list[Triple] = []
        for edge in edges:
            head = names[edge.subject]
            value = edge.value
            if edge.predicate == TYPE and (edge.subject, value) in implied_types:
                document.skipped_counts[NESTED_TYPES] += 1
                continue
            if isinstance(value, str) and value in self._nested and value not in names:
                if value in document.labels:
                    names[value] = document.labels[value]
                else:
                    node_type = self._get_schema_type(value)
                    implied_types.add((value, node_type))
                    is_only_value = value_counts[edge.subject, edge.predicate] == 1
                    if is_only_value and edge.predicate in WRAPPER_PREDICATES:
                        names[value] = head
                        continue
                    names[value] = _name_blank_node(edge.relation, node_type, name_counts)
            tail = names.get(value) or format_term(document, value, edge.predicate)
            key = (head, normalize_predicate_name(edge.relation), tail)
            # Two entities of one predicate are distinct facts even if their names are equal.
            if key in first_predicates and (
                isinstance(value, Literal) or first_predicates[key] != edge.predicate
            ):
                document.skipped_counts["duplicates"] += 1
                continue
            first_predicates.setdefault(key, edge.predicate)
            record_unlabelled_id(document, edge.predicate)
            with add_error_location(document.path, edge.line):
                triples.append(build_triple((head, edge.relation, tail)))
                limits.check_count(len(triples))
        return tuple(triples)

    def _qualify_names(self, root: str, edges: list[_Edge]) -> dict[str, str]:
        """Return distinct names for the unlabelled IRIs of one graph whose names collide.

        Types are exempt, because `foaf:Person` and `schema:Person` state the same thing.
        """
        document = self._document
        nodes = [(root, "")] + [
            (edge.value, edge.predicate)
            for edge in edges
            if isinstance(edge.value, str)
            and edge.value not in self._nested
            and edge.predicate != TYPE
        ]
        qualified_names = qualify_colliding_names(
            node for node, predicate in nodes if is_unlabelled_entity(document, node, predicate)
        )
        document.qualified_names |= qualified_names
        return qualified_names

    def _get_schema_type(self, node: str) -> str:
        """Return the first schema.org type of `node`, or ''."""
        for predicate, value in self._document.facts.get(node, {}):
            if predicate == TYPE and isinstance(value, str) and value.startswith(SCHEMA):
                return value
        return ""

    def _select_texts(self, subject: str) -> tuple[str, ...]:
        """Return the distinct reference texts of `subject` whose predicate is not excluded."""
        document = self._document
        candidates = document.texts.pop(subject, [])
        texts = [
            text
            for predicate, text in candidates
            if not self._predicates.is_excluded(format_predicate(document, predicate), predicate)
        ]
        document.skipped_counts[_FILTERED_CATEGORY] += len(candidates) - len(texts)
        return tuple(dict.fromkeys(texts))


def _name_blank_node(relation: str, node_type: str, name_counts: Counter[str]) -> str:
    """Return `offer 1` for a node with a schema.org type, and else `address`, `address 2`."""
    words = split_relation_words(get_local_name(node_type) if node_type else relation)
    name_counts[words] += 1
    return f"{words} {name_counts[words]}" if node_type or name_counts[words] > 1 else words
