"""Reduces a Wikibase export, such as Wikidata's, to the best-ranked claims of its entities."""

import logging
import re
from collections import Counter
from functools import partial

from g2t_core.data.readers.rdf.document import (
    Document,
    Facts,
    Literal,
    Term,
    group_values,
    is_blank_node,
)
from g2t_core.data.readers.rdf.namespaces import OWL, SCHEMA, SKOS, TYPE, WIKIBASE
from g2t_core.data.readers.rdf.wikibase_values import format_claim_value

_PROPERTY = re.compile(r"(?P<base>.+)/prop/(?P<kind>(?:[a-z-]+/)*)(?P<id>P\d+)")
_ENTITY = re.compile(r".+/entity/[QPLM]\d+(-[FS]\d+)?")
_STATEMENT_NODE = re.compile(r".+/(entity/statement/.+|(reference|value)/[0-9a-f]{32,40})")
_STATEMENT_TYPE = re.compile(rf"{WIKIBASE}(Statement|Reference|\w+Value|GeoAutoPrecision)")
_STATEMENTS = "Wikibase statements, qualifiers and references"
_METADATA = "Wikibase metadata and sitelinks"
_EXCLUDED_PROPERTY_TYPES = {
    f"{WIKIBASE}ExternalId": "external identifiers",
    f"{WIKIBASE}CommonsMedia": "media files",
    f"{WIKIBASE}GeoShape": "media files",
    f"{WIKIBASE}TabularData": "media files",
}
_WIKIMEDIA_PROPERTIES = {
    f"http://www.wikidata.org/prop/direct/P{number}"
    for number in (373, 910, 935, 1151, 1424, 1464, 1465, 1472, 1612, 1792, 5008, 6104, 7084, 8408)
}
"""Links from an item to Wikimedia's own categories, galleries, portals, templates and projects."""
log = logging.getLogger(__name__)


def remove_wikibase_metadata(document: Document) -> None:
    """Remove sitelinks, dump headers and the OWL declarations of properties."""
    for subject, facts in list(document.facts.items()):
        if _is_metadata(subject, facts):
            document.remove_subject(subject, _METADATA)


def simplify_wikibase(document: Document) -> None:
    """Rewrite claims as direct triples with readable values, and remove statement nodes."""
    statement_nodes = {
        subject for subject, facts in document.facts.items() if _is_statement_node(subject, facts)
    }
    predicates = {predicate for facts in document.facts.values() for predicate, _ in facts}
    properties = {iri: match for iri in predicates if (match := _PROPERTY.fullmatch(iri))}
    entities = [
        subject
        for subject, facts in document.facts.items()
        if subject not in statement_nodes
        and (_ENTITY.fullmatch(subject) or any(predicate in properties for predicate, _ in facts))
    ]
    categories = _label_properties(document, properties)
    imprecise_counts: Counter[str] = Counter()
    for subject in entities:
        _rewrite_claims(document, subject, properties, imprecise_counts)
        document.remove_facts(subject, _classify_metadata)
        document.exclude_by_default(subject, partial(_classify_claim, categories))
    for subject in statement_nodes:
        document.remove_subject(subject, _STATEMENTS)
    for cause, count in imprecise_counts.items():
        log.warning("%s: %d %s, because the file has no value nodes", document.path, count, cause)


def _is_metadata(subject: str, facts: Facts) -> bool:
    """Return whether `subject` is a sitelink, a dump header or a property declaration."""
    if subject.startswith(WIKIBASE) or "/Special:EntityData/" in subject:
        return True
    if (match := _PROPERTY.fullmatch(subject)) and match["kind"] != "direct/":
        return True
    for predicate, value in facts:
        if predicate == f"{WIKIBASE}wikiGroup":
            return True
        if predicate == f"{OWL}onProperty" and _PROPERTY.fullmatch(str(value)):
            return True
        # An ordinary schema.org article may also be about a Wikidata item.
        if predicate == f"{SCHEMA}about" and _ENTITY.fullmatch(str(value)) and "/wiki/" in subject:
            return True
    return False


def _is_statement_node(subject: str, facts: Facts) -> bool:
    """Return whether `subject` is a statement, reference or value node."""
    return bool(_STATEMENT_NODE.fullmatch(subject)) or any(
        predicate == TYPE and _STATEMENT_TYPE.fullmatch(str(value)) for predicate, value in facts
    )


def _label_properties(document: Document, properties: dict[str, re.Match[str]]) -> dict[str, str]:
    """Label direct predicates after their property; return the categories of excluded ones."""
    entity_by_predicate = {
        f"{match['base']}/prop/direct/{match['id']}": f"{match['base']}/entity/{match['id']}"
        for match in properties.values()
    }
    for subject, facts in document.facts.items():
        for predicate, value in facts:
            if predicate == f"{WIKIBASE}directClaim" and isinstance(value, str):
                entity_by_predicate[value] = subject
    categories = dict.fromkeys(_WIKIMEDIA_PROPERTIES, "Wikimedia categories and templates")
    for predicate, entity in entity_by_predicate.items():
        document.referenced.add(entity)
        if entity in document.labels:
            document.labels[predicate] = document.labels[entity]
        declaration = group_values(document.facts.get(entity, {}))
        property_types = declaration.get(f"{WIKIBASE}propertyType", [])
        for property_type in map(str, property_types):
            if property_type in _EXCLUDED_PROPERTY_TYPES:
                categories[predicate] = _EXCLUDED_PROPERTY_TYPES[property_type]
        if not property_types and document.labels.get(predicate, "").endswith(" ID"):
            categories[predicate] = "external identifiers"
    return categories


def _rewrite_claims(
    document: Document,
    subject: str,
    properties: dict[str, re.Match[str]],
    imprecise_counts: Counter[str],
) -> None:
    """Replace the claims of `subject` by direct triples whose values have units and precision."""
    values = group_values(document.facts[subject])
    rewritten: Facts = {}
    visited: set[str] = set()
    for (predicate, value), line in document.facts[subject].items():
        match = properties.get(predicate)
        if not match:
            rewritten[predicate, value] = line
            continue
        if match["kind"] != "direct/":
            document.skipped_counts["normalised duplicates" if match["kind"] else _STATEMENTS] += 1
        template = f"{match['base']}/prop/|{match['id']}"
        direct_predicate = template.replace("|", "direct/")
        if direct_predicate in visited:
            continue
        visited.add(direct_predicate)
        normalized = values.get(template.replace("|", "direct-normalized/"), [])
        claims = _get_best_claims(document, template, values)
        for claim_value, value_node in claims:
            if is_blank_node(claim_value) or "/.well-known/genid/" in str(claim_value):
                document.skipped_counts["unknown values"] += 1
                continue
            if isinstance(claim_value, Literal):
                claim_value = format_claim_value(
                    document, claim_value, value_node, imprecise_counts
                )
            elif not _ENTITY.fullmatch(claim_value) and claim_value not in document.labels:
                claim_value = Literal(claim_value)  # A URL, which is shown in full.
            rewritten[direct_predicate, claim_value] = line
            # Only an identifier is normalised to an IRI.
            if normalized and isinstance(normalized[0], str):
                triple = (subject, direct_predicate, claim_value)
                document.default_exclusions[triple] = "external identifiers"
    document.facts[subject] = rewritten


def _get_best_claims(
    document: Document, template: str, values: dict[str, list[Term]]
) -> list[tuple[Term, Term | None]]:
    """Return the best-ranked values of one property, each with its value node if it has one.

    Args:
        template: The IRI of the property, with `|` in place of `direct/`, `statement/` and so on.
        values: The objects of each predicate of the entity.
    """
    claims_by_rank: dict[str, list[tuple[Term, Term | None]]] = {}
    for node in values.get(template.replace("|", ""), []):
        statement = group_values(document.facts.get(str(node), {}))
        rank = str(statement.get(f"{WIKIBASE}rank", [f"{WIKIBASE}NormalRank"])[0])
        value_nodes = statement.get(template.replace("|", "statement/value/"))
        claims_by_rank.setdefault(rank.removeprefix(WIKIBASE), []).extend(
            (value, value_nodes[0] if value_nodes else None)
            for value in statement.get(template.replace("|", "statement/"), [])
        )
    claims = claims_by_rank.get("PreferredRank", claims_by_rank.get("NormalRank", []))
    direct_values = values.get(template.replace("|", "direct/"))
    if not direct_values:
        return claims
    value_nodes_by_value: dict[Term, list[Term | None]] = {}
    for value, value_node in claims:
        value_nodes_by_value.setdefault(value, []).append(value_node)
    return [
        (value, value_node)
        for value in direct_values
        for value_node in value_nodes_by_value.get(value, [None])
    ]


def _classify_metadata(predicate: str, value: Term) -> str | None:
    """Return the skip category of Wikibase metadata or a no-value claim, else None."""
    if predicate == TYPE and "/prop/novalue/" in str(value):
        return "claims of no value"
    is_metadata = predicate.startswith(WIKIBASE) or (
        predicate == TYPE and str(value).startswith(WIKIBASE)
    )
    return _METADATA if is_metadata else None


def _classify_claim(categories: dict[str, str], predicate: str, value: Term) -> str | None:
    """Return the category of a claim that is excluded by default, else None."""
    if predicate == f"{SKOS}altLabel":
        return "aliases"
    if predicate in (f"{SCHEMA}version", f"{SCHEMA}dateModified"):
        return _METADATA
    if isinstance(value, Literal) and "/wiki/Special:FilePath/" in value.text:
        return "media files"
    return categories.get(predicate)
