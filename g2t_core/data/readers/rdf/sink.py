"""Converts the output of rdflib's parsers into a `Document`."""

import re
from typing import Any

import rdflib

from g2t_core.data import limits
from g2t_core.data.readers.rdf.document import Document, Literal, Term
from g2t_core.data.readers.rdf.namespaces import SCHEMA, XSD
from g2t_core.data.records import coerce_string
from g2t_core.errors import UserError

BASE_IRI = "file:///"
"""Relative IRIs resolve against this, so that names do not depend on the path of the file."""
_SCHEMA_TERM = re.compile(r"https?://(?:www\.)?schema\.org/(\w+)")


class GraphSink:
    """Replaces an rdflib graph, which would not preserve the order of triples."""

    context_aware = False  # Named graphs are merged into the default graph.

    def __init__(self, document: Document) -> None:
        self.document = document
        self.line = 1

    def add(self, triple: tuple[Any, Any, Any]) -> None:
        """Add `triple` at the current line."""
        add_triple(self.document, triple, self.line)

    def bind(self, prefix: str | None, namespace: str, override: bool = True) -> None:
        """Record a prefix declaration."""
        self.document.prefixes[prefix or ""] = str(namespace)


def add_triple(document: Document, triple: tuple[Any, Any, Any], line: int) -> None:
    """Add a triple of rdflib terms to `document`, or count it if its object is empty."""
    subject, predicate, value = map(_convert_term, triple)
    if isinstance(subject, Literal) or isinstance(predicate, Literal):
        raise UserError("a literal cannot be a subject or a predicate")
    facts = document.facts.setdefault(subject, {})
    if isinstance(value, Literal) and not value.text:
        document.skipped_counts["empty values"] += 1
        return
    facts.setdefault((predicate, value), line)
    document.referenced.update((predicate, value.datatype if isinstance(value, Literal) else value))


def _convert_term(term: Any) -> Term:
    """Return a `Term`, with one spelling for language tags, strings and schema.org IRIs."""
    if isinstance(term, rdflib.Literal):
        term = Literal(str(term), term.language or "", str(term.datatype or ""))
    if isinstance(term, Literal):
        limits.check_size(len(term.text))
        text = coerce_string(term.text, "a value")
        # JSON-LD gives enumeration members as strings: "availability": "https://schema.org/InStock".
        if member := _SCHEMA_TERM.fullmatch(text):
            return SCHEMA + member[1]
        datatype = "" if term.datatype == f"{XSD}string" else term.datatype
        return Literal(text, term.language.lower(), datatype)
    if isinstance(term, rdflib.BNode):
        return f"_:{term}"
    schema_term = _SCHEMA_TERM.fullmatch(term)
    return SCHEMA + schema_term[1] if schema_term else str(term)
