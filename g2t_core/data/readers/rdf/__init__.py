"""Reads RDF as one graph for each subject, with names in place of IRIs."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

import rdflib

from g2t_core.data.readers.config import ReadConfig
from g2t_core.data.readers.iris import warn_of_qualified_names
from g2t_core.data.readers.predicates import PredicateFilter
from g2t_core.data.readers.rdf.dbpedia import simplify_dbpedia
from g2t_core.data.readers.rdf.document import Document
from g2t_core.data.readers.rdf.graphs import GraphBuilder
from g2t_core.data.readers.rdf.json_ld import parse_json_ld
from g2t_core.data.readers.rdf.labels import extract_labels
from g2t_core.data.readers.rdf.names import format_predicate, format_term
from g2t_core.data.readers.rdf.ontology import exclude_declarations, expand_collections
from g2t_core.data.readers.rdf.rdf_xml import parse_rdf_xml
from g2t_core.data.readers.rdf.rdflib_graph import convert_rdflib_graph
from g2t_core.data.readers.rdf.schema_org import simplify_schema_org
from g2t_core.data.readers.rdf.turtle import parse_turtle
from g2t_core.data.readers.rdf.wikibase import remove_wikibase_metadata, simplify_wikibase
from g2t_core.data.readers.text_io import open_text_file
from g2t_core.errors import UserError
from g2t_core.graph import Example

_JSON_START = re.compile(r"\s*(\[\s*)?\{")
_XML_START = re.compile(r"\s*<([?!]|[\w:.-]+\s+[\w:.-]+\s*=)")
log = logging.getLogger(__name__)


def read_examples(path: Path, config: ReadConfig) -> Iterator[Example]:
    """Yield the examples of a Turtle, N-Triples, JSON-LD or RDF/XML file."""
    yield from _build_examples(_parse_file(path), config)


def read_rdflib_graph(graph: rdflib.Graph, config: ReadConfig) -> list[Example]:
    """Return the examples of `graph` in the order of their subjects' IRIs.

    Raises:
        UserError: No subject has a fact.
    """
    document = convert_rdflib_graph(graph)
    if examples := _build_examples(document, config):
        return examples
    raise UserError(f"{document.path}: no subject has a fact to describe")


def _build_examples(document: Document, config: ReadConfig) -> list[Example]:
    """Return one example for each subject of `document`, and report what is skipped."""
    path = document.path
    expand_collections(document)
    remove_wikibase_metadata(document)
    predicate_iris = {predicate for facts in document.facts.values() for predicate, _ in facts}
    extract_labels(document, config.language)
    _warn_unused_subjects(document)
    simplify_wikibase(document)
    simplify_schema_org(document)
    exclude_declarations(document)
    simplify_dbpedia(document)

    predicates = PredicateFilter(config, document.prefixes)
    for iri in predicate_iris:  # Labels and texts also count as matches.
        predicates.match_names(format_predicate(document, iri), iri)
    examples = list(GraphBuilder(document, predicates).build_examples())
    predicates.report_result(path, len(examples))
    _warn_omissions(document)
    warn_of_qualified_names(path, document.qualified_names)
    return examples


def _parse_file(path: Path) -> Document:
    """Parse `path` in the syntax that its content has; `.owl` and `.txt` files may have any."""
    with open_text_file(path) as file:
        leading_text = file.read(1 << 16)
    suffix = path.suffix.lower()
    if _JSON_START.match(leading_text) or suffix in (".jsonld", ".json"):
        return parse_json_ld(path)
    if _XML_START.match(leading_text) or suffix in (".rdf", ".xml"):
        return parse_rdf_xml(path)
    return parse_turtle(path)


def _warn_unused_subjects(document: Document) -> None:
    """Warn about subjects that have only labels or texts, and that nothing refers to."""
    unused = [
        subject
        for subject, facts in document.facts.items()
        if not facts and subject not in document.referenced and "/entity/P" not in subject
    ]
    if unused:
        message = "%s: %d subjects have no facts to describe, first %r"
        log.warning(message, document.path, len(unused), format_term(document, unused[0]))


def _warn_omissions(document: Document) -> None:
    """Warn about the omitted triples by category, and about ids that are used as names."""
    document.skipped_counts["descriptions of nodes without a graph"] = sum(
        map(len, document.texts.values())
    )
    if counts := +document.skipped_counts:
        summary = ", ".join(f"{category} ({count:,})" for category, count in counts.most_common())
        log.warning("%s: skipped %s triple(s): %s", document.path, f"{counts.total():,}", summary)
    if ids := list(document.unlabelled_ids):
        log.warning(
            "%s: %d id(s) have no label and are shown as ids (%s); export them with rdfs:label",
            document.path,
            len(ids),
            ", ".join(ids[:3]) + (", ..." if len(ids) > 3 else ""),
        )
