"""Converts the cells of a SPARQL export, which are IRIs and literals, to readable names."""

import json
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from g2t_core.data.readers.iris import (
    format_entity_iri,
    get_local_name,
    qualify_colliding_names,
    warn_of_qualified_names,
)
from g2t_core.data.readers.languages import is_in_language, select_language
from g2t_core.data.records import coerce_string
from g2t_core.graph import Example, Graph, Triple

_IRI = re.compile(r"(<)?((?:https?://|urn:)[^\s<>]+|(?<=<)[a-z][\w+.-]*:[^\s<>]+)(?(1)>)")
_LITERAL = re.compile(r'"(.*)"(?:@([A-Za-z][\w-]*)|\^\^<?([^\s<>]+)>?)?', re.DOTALL)
_UNITLESS_DATATYPES = ("http://www.w3.org/", "http://www.opengis.net/", "xsd:", "rdf:")
_LABEL_PREDICATES = (
    "http://www.w3.org/2000/01/rdf-schema#label",
    "http://www.w3.org/2004/02/skos/core#prefLabel",
)
_TYPE_PREDICATE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
log = logging.getLogger(__name__)


def parse_iri(cell: str) -> str | None:
    """Return the IRI that `cell` consists of, with or without angle brackets.

    >>> parse_iri("<http://example.org/a>"), parse_iri("see http://example.org/a")
    ('http://example.org/a', None)
    """
    match = _IRI.fullmatch(cell)
    return match[2] if match else None


def convert_rdf_terms(
    path: Path,
    examples: Sequence[Example],
    column_labels: Mapping[str, str],
    requested_language: str | None,
    is_sparql_tsv: bool,
) -> Sequence[Example]:
    """Return `examples` with names for IRIs and literals, in one language.

    Only a row whose head or relation is an IRI counts as RDF. In other rows, a URL in the tail
    is a value and is unchanged, unless it is the head of another row.

    Args:
        column_labels: The names that label columns give to IRIs.
        is_sparql_tsv: Whether every cell, the texts included, is in Turtle syntax.
    """
    rdf_triples = [
        triple
        for example in examples
        for triple in example.graph.triples
        if is_sparql_tsv or _IRI.fullmatch(triple[0]) or _IRI.fullmatch(triple[1])
    ]
    if not rdf_triples:
        return examples
    texts = [text for example in examples for text in example.texts] if is_sparql_tsv else []
    cells = (*(tail for *_, tail in rdf_triples), *texts, *column_labels.values())
    tag_counts = Counter(filter(None, map(_get_language_tag, cells)))
    language = select_language(path, tag_counts, requested_language)
    converter = _TermConverter(rdf_triples, column_labels, language)
    converted = []
    for example in examples:
        if triples := tuple(converter.convert_triples(example.graph.triples)):
            references = converter.convert_texts(example.texts) if is_sparql_tsv else example.texts
            example_id = example.id or parse_iri(example.graph.triples[0][0])
            converted.append(Example(Graph(triples), references, example_id))
    log.warning(
        "%s: reading %d row(s) as RDF: an IRI is named by its label, or else by its last segment",
        path,
        len(rdf_triples),
    )
    warn_of_qualified_names(path, converter.qualified_names)
    if converter.empty_count:
        log.warning("%s: skipping %d triple(s) with an empty literal", path, converter.empty_count)
    return converted


class _TermConverter:
    """Converts the IRIs and literals of one table to names."""

    def __init__(
        self, rdf_triples: Sequence[Triple], column_labels: Mapping[str, str], language: str | None
    ) -> None:
        self.empty_count = 0
        self.qualified_names: dict[str, str] = {}
        self._language = language
        self._rdf_triples = set(rdf_triples)
        self._heads = {head for head, _, _ in rdf_triples}
        candidates = defaultdict(set)
        for head, relation, tail in rdf_triples:
            if parse_iri(relation) in _LABEL_PREDICATES and self._is_selected(tail):
                candidates[head].add(_format_literal(tail))
        # CSV exports have no language tags, so none of several labels can be preferred.
        self._row_labels = {iri: min(names) for iri, names in candidates.items() if len(names) == 1}
        self._labels = {iri: _format_literal(label) for iri, label in column_labels.items()}
        self._labels |= self._row_labels

    def convert_triples(self, triples: Sequence[Triple]) -> Iterator[Triple]:
        """Yield one graph's triples with names, except labels and values in other languages."""
        qualified_names = qualify_colliding_names(self._iter_unlabelled_iris(triples))
        self.qualified_names |= qualified_names
        for triple in triples:
            head, relation, tail = triple
            if triple not in self._rdf_triples:
                if tail in self._heads:
                    tail = self._format_entity(tail, qualified_names)
                yield head, relation, tail
                continue
            predicate = parse_iri(relation)
            is_label = predicate in _LABEL_PREDICATES and head in self._row_labels
            if is_label or not self._is_selected(tail):
                continue
            relation_name = self._labels.get(relation) or (predicate and get_local_name(predicate))
            named_triple = (
                self._format_entity(head, qualified_names),
                relation_name or _format_literal(relation),
                self._format_entity(tail, qualified_names),
            )
            if all(named_triple):
                yield named_triple
            else:
                self.empty_count += 1

    def convert_texts(self, texts: Sequence[str]) -> tuple[str, ...]:
        """Return the values of the literals in `texts` that are in the selected language."""
        return tuple(filter(None, map(_format_literal, filter(self._is_selected, texts))))

    def _is_selected(self, cell: str) -> bool:
        """Return whether `cell` has no language tag or is in the selected language."""
        tag = _get_language_tag(cell)
        return not (tag and self._language) or is_in_language(tag, self._language)

    def _iter_unlabelled_iris(self, triples: Sequence[Triple]) -> Iterator[str]:
        """Yield the heads and tails that are named after their IRI, except types."""
        for triple in triples:
            head, relation, tail = triple
            if triple not in self._rdf_triples:
                cells = [tail] if tail in self._heads else []
            else:
                cells = [head] if parse_iri(relation) == _TYPE_PREDICATE else [head, tail]
            for cell in cells:
                if not self._labels.get(cell) and (iri := parse_iri(cell)):
                    yield iri

    def _format_entity(self, cell: str, qualified_names: Mapping[str, str]) -> str:
        """Return the name of a head or tail, which is an IRI or a literal."""
        if iri := parse_iri(cell):
            return self._labels.get(cell) or qualified_names.get(iri) or format_entity_iri(iri)
        return _format_literal(cell)


def _get_language_tag(cell: str) -> str | None:
    """Return the language tag of a literal, or None if it has none or the neutral `mul`."""
    literal = _LITERAL.fullmatch(cell)
    return literal[2] if literal and literal[2] != "mul" else None


def _format_literal(cell: str) -> str:
    """Return the value of a literal in Turtle syntax, with its unit; other cells are unchanged.

    >>> _format_literal('"Oslo"@en'), _format_literal('"52"^^<http://example.org/minute>')
    ('Oslo', '52 (minute)')
    """
    if not (literal := _LITERAL.fullmatch(cell)):
        return cell
    value, _, datatype = literal.groups()
    with suppress(ValueError):  # Turtle's usual escapes are JSON's. Others are not decoded.
        value = json.loads(f'"{value}"', strict=False)
    value = coerce_string(value, "a literal")
    if value and datatype and not datatype.startswith(_UNITLESS_DATATYPES):
        return f"{value} ({get_local_name(datatype)})"
    return value
