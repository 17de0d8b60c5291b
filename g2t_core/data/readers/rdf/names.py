"""The text that represents an RDF term in a triple."""

import re

from g2t_core.data.readers.iris import DBPEDIA_RESOURCE, format_entity_iri, get_local_name
from g2t_core.data.readers.rdf.document import Document, Literal, Term, is_blank_node

_NUMBER = re.compile(r"[+-]?(\d[\d,]*(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_UNITLESS_DATATYPE = re.compile(r"https?://(www\.w3\.org|schema\.org|purl\.org/dc)/|xsd:")
_WIKIBASE_ID = re.compile(r"/(?:entity|prop/direct)/([QPL]\d+)$")
_ADDRESS_PREDICATE = re.compile(
    r".*(url|homepage|website|webpage|externallink)|page|weblog|image|img|logo|photo|depiction|"
    r"thumbnail|sameas|isprimarytopicof|wasderivedfrom|mainentityofpage|hasmap|license",
    re.IGNORECASE,
)


def format_term(document: Document, term: Term, predicate: str = "") -> str:
    """Return the name of a subject, or of an object of `predicate`."""
    if isinstance(term, Literal):
        return _format_literal(document, term)
    if _is_web_address(document, term, predicate):
        return term
    if is_blank_node(term):
        return document.labels.get(term, "something")
    return _get_label(document, term) or format_entity_iri(term)


def format_predicate(document: Document, predicate: str) -> str:
    """Return the label of `predicate`, or else its local name."""
    return document.labels.get(predicate) or get_local_name(predicate)


def record_unlabelled_id(document: Document, iri: str) -> None:
    """Record `iri` for the warning if it is a Wikibase id without a label."""
    if iri not in document.labels and (match := _WIKIBASE_ID.search(iri)):
        document.unlabelled_ids[match[1]] = None


def is_unlabelled_entity(document: Document, node: str, predicate: str = "") -> bool:
    """Return whether `format_term` derives the name of `node` from the end of its IRI."""
    return not (
        node in document.labels or is_blank_node(node) or _is_web_address(document, node, predicate)
    )


def _is_web_address(document: Document, iri: str, predicate: str) -> bool:
    """Return whether `iri`, as an object of `predicate`, is an address and not an entity."""
    return bool(
        iri.startswith("http")
        and iri not in document.labels
        and not document.facts.get(iri)
        and not DBPEDIA_RESOURCE.match(iri)
        and _ADDRESS_PREDICATE.fullmatch(get_local_name(predicate))
    )


def _get_label(document: Document, iri: str) -> str | None:
    """Return the label of `iri`, if any, and record an unlabelled Wikibase id."""
    record_unlabelled_id(document, iri)
    return document.labels.get(iri)


def _format_literal(document: Document, literal: Literal) -> str:
    """Return the lexical form, with the unit if the datatype of a number is one."""
    text, _, datatype = literal
    if datatype and not _UNITLESS_DATATYPE.match(datatype) and _NUMBER.fullmatch(text):
        return f"{text} ({_get_label(document, datatype) or get_local_name(datatype)})"
    return text
