"""`GraphIndex`: what the rules need to know about a graph, computed once for all its texts."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

from g2t_core.checking.dates import Date
from g2t_core.checking.literals import Literal, LiteralIndex, find_literals
from g2t_core.checking.phrases import (
    BOOLEANS,
    Phrase,
    list_relation_stems,
    parse_value,
    remove_qualifier,
)
from g2t_core.checking.quantities import Quantity
from g2t_core.checking.words import list_content_stems, normalize_text
from g2t_core.graph import Graph, Triple
from g2t_core.graph.levi import split_relation_words

PHRASE_END = None
"""The key of a trie node at which a phrase ends."""


@dataclass(frozen=True, slots=True, eq=False)
class Fact:
    """A triple, with the phrases that state its tail."""

    triple: Triple
    phrases: tuple[Phrase, ...]
    """For a boolean tail, those of the relation."""
    boolean: bool | None
    relation_stems: frozenset[str]

    @property
    def kind(self) -> str:
        """The kind of its tail: "boolean", "measurement" (a date or quantity) or "name"."""
        if self.boolean is not None:
            return "boolean"
        return "measurement" if all(phrase.is_measurement for phrase in self.phrases) else "name"


class GraphIndex:
    """The facts, names and literals of a graph.

    An AMR has no facts and only its names as entities, because texts paraphrase its concepts.
    """

    def __init__(self, graph: Graph) -> None:
        triples = () if graph.amr else tuple(dict.fromkeys(graph.triples))
        self._name_counts = Counter(remove_qualifier(normalize_text(name)) for name in graph.names)
        self.facts = [self._parse_fact(triple) for triple in triples]
        self.heads = {head for head, _, _ in triples}
        tails = {tail for _, _, tail in triples}
        names = _list_amr_names(graph) if graph.amr else graph.names
        self.entities = {
            name: self._parse_name(name)
            for name in names
            if name in self.heads or name not in tails
        }
        """The phrases of each name that is a head, or is in no triple."""
        phrases = [
            *(phrase for phrases in self.entities.values() for phrase in phrases),
            *(phrase for fact in self.facts if fact.boolean is None for phrase in fact.phrases),
        ]
        self.trie = _build_trie(phrases)
        self.value_literals = LiteralIndex(
            literal for phrase in phrases for literal in phrase.literals
        )
        """The literals that a text must state."""
        relations = {relation for _, relation, _ in graph.triples}
        self._labels = [*graph.names, *map(split_relation_words, relations), graph.title]
        self.other_literals = LiteralIndex(self._iter_other_literals(phrases))
        """The further literals that a text may state."""
        self.relations_by_stem = {
            kind: _index_by_rarest_stem(
                {fact.relation_stems for fact in self.facts if fact.kind == kind}
            )
            for kind in ("name", "measurement")
        }
        """For each kind of tail, the stems of the relations that have such a tail."""
        self.stems = {stem for label in self._labels for stem in list_content_stems(label)}
        self.list_lengths = set(Counter(triple[:2] for triple in triples).values())
        """The numbers of tails that a head has under one relation."""

    def _parse_name(self, name: str, relation: str = "") -> tuple[Phrase, ...]:
        """Return the phrases of `name`, with a parenthetical that alone distinguishes it."""
        is_ambiguous = self._name_counts[remove_qualifier(normalize_text(name))] > 1
        return parse_value(name, relation, is_ambiguous)

    def _parse_fact(self, triple: Triple) -> Fact:
        """Return the fact for `triple`."""
        head, relation, tail = triple
        stems = frozenset(list_relation_stems(relation))
        boolean = BOOLEANS.get(tail.lower()) if stems else None
        if boolean is None:
            # After the head "Peru", "the President" is enough for "President of Peru".
            for link in (" of ", " in ", " of the ", " in the "):
                tail = tail.removesuffix(link + head) or tail
            return Fact(triple, self._parse_name(tail, relation), None, stems)
        return Fact(triple, parse_value(split_relation_words(relation)), boolean, stems)

    def _iter_other_literals(self, phrases: list[Phrase]) -> Iterator[Literal]:
        """Yield the literals of relations, qualifiers and the title, and the year of each date."""
        literal_spellings = {phrase.spelling for phrase in phrases if phrase.is_literal}
        for label in map(normalize_text, self._labels):
            for literal, _, _ in find_literals(label):
                if label not in literal_spellings:
                    yield literal
                if isinstance(literal, Date) and (year := literal.readings[0].year):
                    yield Quantity(Decimal(year))


@lru_cache(maxsize=256)
def index_graph(graph: Graph) -> GraphIndex:
    """Return the index of `graph`. It is cached, because a graph has many candidate texts."""
    return GraphIndex(graph)


def _list_amr_names(graph: Graph) -> list[str]:
    """Return the words of the names in an AMR."""
    return [tail for head, role, tail in graph.triples if head == "name" and role[:3] == ":op"]


def _build_trie(phrases: list[Phrase]) -> dict[str | None, Any]:
    """Return nested dictionaries that spell the keys of each phrase that is not a literal."""
    trie: dict[str | None, Any] = {}
    for phrase in phrases:
        if phrase.keys and not phrase.is_literal:
            node = trie
            for key in phrase.keys:
                node = node.setdefault(key, {})
            node[PHRASE_END] = phrase
    return trie


def _index_by_rarest_stem(relations: set[frozenset[str]]) -> dict[str, list[frozenset[str]]]:
    """Return each relation's stems under the one that the fewest relations have."""
    counts = Counter(stem for stems in relations for stem in stems)
    index = defaultdict(list)
    for stems in filter(None, relations):
        index[min(stems, key=counts.__getitem__)].append(stems)
    return index
