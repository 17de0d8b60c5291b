"""The statements of one RDF file, which each step of the reader rewrites in turn."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from g2t_core.data.readers.rdf.namespaces import PREFIXES


class Literal(NamedTuple):
    """A literal with its original lexical form."""

    text: str
    language: str = ""
    datatype: str = ""


class ValueNode(NamedTuple):
    """A node that represents one value, such as schema.org's `QuantitativeValue`."""

    relation: str
    """The property name of a `PropertyValue`, which replaces the predicate; otherwise empty."""
    unit: str


Term = str | Literal
"""A string is an IRI, or a blank node if it starts with `_:`."""
Facts = dict[tuple[str, Term], int]
"""The line number of each (predicate, object) of one subject, in file order."""


def is_blank_node(term: Term) -> bool:
    """Return whether `term` is a blank node."""
    return isinstance(term, str) and term.startswith("_:")


def group_values(facts: Facts) -> dict[str, list[Term]]:
    """Return the objects of each predicate in `facts`."""
    values: dict[str, list[Term]] = {}
    for predicate, value in facts:
        values.setdefault(predicate, []).append(value)
    return values


@dataclass
class Document:
    """Statements grouped by subject, and what the reader has derived from them so far."""

    path: Path
    facts: dict[str, Facts] = field(default_factory=dict)
    prefixes: dict[str, str] = field(default_factory=PREFIXES.copy)
    labels: dict[str, str] = field(default_factory=dict)
    texts: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    """The (predicate, reference text) pairs of each subject."""
    value_nodes: dict[str, ValueNode] = field(default_factory=dict)
    default_exclusions: dict[tuple[str, str, Term], str] = field(default_factory=dict)
    """Triples that are read only if `include_predicates` names them, each with its category."""
    referenced: set[Term] = field(default_factory=set)
    """Terms that occur as a predicate, an object or a datatype in the file as written."""
    skipped_counts: Counter[str] = field(default_factory=Counter)
    """The number of omitted triples in each category."""
    unlabelled_ids: dict[str, None] = field(default_factory=dict)
    """Wikibase ids that were used as names, in order of first use."""
    qualified_names: dict[str, str] = field(default_factory=dict)
    """The name of each unlabelled IRI that collided with another in one of its graphs."""

    def remove_facts(self, subject: str, classify: Callable[[str, Term], str | None]) -> None:
        """Remove and count the facts of `subject` for which `classify` returns a category."""
        facts = self.facts[subject]
        for fact in list(facts):
            if category := classify(*fact):
                self.skipped_counts[category] += 1
                del facts[fact]

    def remove_subject(self, subject: str, category: str) -> None:
        """Remove all facts of `subject`, and count them in `category`."""
        self.skipped_counts[category] += len(self.facts.pop(subject))

    def exclude_by_default(self, subject: str, classify: Callable[[str, Term], str | None]) -> None:
        """Mark the facts of `subject` for which `classify` returns a category as excluded."""
        for predicate, value in self.facts[subject]:
            if category := classify(predicate, value):
                self.default_exclusions[subject, predicate, value] = category
