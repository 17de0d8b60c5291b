"""Separates the facts in a DBpedia export from what describes the Wikipedia page."""

import re
from functools import lru_cache, partial

from g2t_core.data.readers.iris import DBPEDIA_RESOURCE
from g2t_core.data.readers.predicates import normalize_predicate_name
from g2t_core.data.readers.rdf.document import Document, Term
from g2t_core.data.readers.rdf.namespaces import DBO, DCTERMS, FOAF, OWL, PROV, RDFS, TYPE

_PREDICATE = re.compile(r"https?://(?:[\w-]+\.)?dbpedia\.org/(ontology|property)/(\w+/)?(.+)")
_PAGE_METADATA = "Wikipedia page metadata"
_PAGE_PREDICATES = {
    f"{DBO}wikiPageID",
    f"{DBO}wikiPageRevisionID",
    f"{FOAF}isPrimaryTopicOf",
    f"{PROV}wasDerivedFrom",
}
"""A resource with one of these is exported in full, not merely mentioned."""
_CATEGORIES = {
    **dict.fromkeys(_PAGE_PREDICATES, _PAGE_METADATA),
    f"{RDFS}seeAlso": _PAGE_METADATA,
    f"{OWL}differentFrom": _PAGE_METADATA,
    "http://purl.org/linguistics/gold/hypernym": _PAGE_METADATA,
    f"{DCTERMS}subject": "Wikipedia categories",
    f"{FOAF}depiction": "media files",
    f"{DBO}thumbnail": "media files",
}
_LAYOUT_NAME = re.compile(
    r"wikiPage.*|wordnet_type|hasPhotoCollection|(image|logo|map|signature|pushpin)([A-Z_\d].*)?|"
    r"imagesize|caption\d*|alt\d*|align|direction|footer|header|totalWidth|colwidth"
)
"""Local names of page bookkeeping and of infobox parameters that only control the layout."""
_FOREIGN_TYPE = re.compile(r"/yago/|yago-knowledge|umbel\.org|wikidata\.|ontologydesignpatterns")


def simplify_dbpedia(document: Document) -> None:
    """Exclude page metadata, inbound links and types from other ontologies."""
    exported = {
        subject
        for subject, facts in document.facts.items()
        if DBPEDIA_RESOURCE.match(subject)
        and any(predicate in _PAGE_PREDICATES for predicate, _ in facts)
    }
    for subject, facts in document.facts.items():
        is_resource = bool(DBPEDIA_RESOURCE.match(subject))
        if is_resource:
            has_dbo_type = any(
                predicate == TYPE and str(value).startswith(DBO) for predicate, value in facts
            )
            document.remove_facts(subject, partial(_classify_type, has_dbo_type))
            document.exclude_by_default(subject, _classify_fact)
        is_described = subject in document.labels or subject in document.texts
        if not is_described and all(
            value in exported and (is_resource or predicate == f"{FOAF}primaryTopic")
            for predicate, value in facts
        ):
            document.exclude_by_default(subject, lambda *_: "inbound links")
        elif "wikipedia.org/wiki/" in subject and any(value in exported for _, value in facts):
            document.exclude_by_default(subject, lambda *_: _PAGE_METADATA)


def find_redundant_predicates(predicates: set[str]) -> set[str]:
    """Return the DBpedia predicates of one subject that have a better one of the same name.

    `dbo:Person/height` has a unit, `dbo:height` is cleaned, and `dbp:height` is raw infobox text.
    """
    ranks = {predicate: rank for predicate in predicates if (rank := _rank_predicate(predicate))}
    best_ranks = dict(sorted(ranks.values(), reverse=True))
    return {predicate for predicate, (name, rank) in ranks.items() if rank > best_ranks[name]}


@lru_cache(maxsize=1 << 12)
def _rank_predicate(predicate: str) -> tuple[str, int] | None:
    """Return the normalised name of a DBpedia predicate and its rank, where 0 is best."""
    if not (match := _PREDICATE.fullmatch(predicate)):
        return None
    namespace, class_name, name = match.groups()
    if namespace == "property":
        return normalize_predicate_name((class_name or "") + name), 2
    return normalize_predicate_name(name), 0 if class_name else 1


def _classify_type(has_dbo_type: bool, predicate: str, value: Term) -> str | None:
    """Return the skip category of a redundant type outside the DBpedia ontology, else None."""
    if predicate != TYPE or str(value).startswith(DBO):
        return None
    is_redundant = has_dbo_type or _FOREIGN_TYPE.search(str(value))
    return "types from YAGO and other ontologies" if is_redundant else None


def _classify_fact(predicate: str, value: Term) -> str | None:
    """Return the exclusion category of a fact about the Wikipedia page, else None."""
    match = _PREDICATE.fullmatch(predicate)
    is_bookkeeping = match and (match[1] == "property" or match[3].startswith("wikiPage"))
    if match and is_bookkeeping and _LAYOUT_NAME.fullmatch(match[3]):
        return _PAGE_METADATA
    return _CATEGORIES.get(predicate)
