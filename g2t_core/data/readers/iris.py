"""Readable names for IRIs that have no label. Imports no rdflib, so that tables can use it."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

DBPEDIA_RESOURCE = re.compile(r"https?://(?:[\w-]+\.)?dbpedia\.org/resource/(.+)")
_FILE_SUFFIXES = (
    "s?html?|php|aspx?|jsp|cfm|pdf|docx?|xlsx?|txt|csv|xml|json|zip|"
    "jpe?g|png|gif|svg|webp|avif|tiff?|mp[34]|og[gv]|webm|wav"
)
_WEB_ADDRESS = re.compile(
    rf"(?:https?|ftp)://(?:[^/#]*|[^#]*(?:/|\.(?:{_FILE_SUFFIXES}))|[^#?]*\?.*)", re.IGNORECASE
)
_Namespace = tuple[str, ...]
log = logging.getLogger(__name__)


def get_local_name(iri: str) -> str:
    """Return the last segment of `iri`, percent-decoded.

    >>> get_local_name("http://example.org/city/%C5%81%C3%B3d%C5%BA"), get_local_name("urn:x#a_b")
    ('Łódź', 'a_b')
    """
    name = re.split("[/#]", iri.rstrip("/#"))[-1]
    if name == iri:  # urn:isbn:123, mailto:ada@example.org
        name = iri.rpartition(":")[2]
    return unquote(name) or iri


@lru_cache(maxsize=1 << 14)  # Each IRI is formatted twice: to find collisions, and for its triple.
def format_entity_iri(iri: str) -> str:
    """Return the name of a head or tail that is identified by `iri`.

    The address of a site, directory, file or query is returned unchanged.

    >>> format_entity_iri("http://example.org/Tern_Point")
    'Tern Point'
    >>> format_entity_iri("http://dbpedia.org/resource/Fog/Horn")
    'Fog/Horn'
    >>> format_entity_iri("https://example.org/en/index.html")
    'https://example.org/en/index.html'
    """
    if resource := DBPEDIA_RESOURCE.fullmatch(iri):
        name = unquote(resource[1])
    elif _WEB_ADDRESS.fullmatch(iri):
        return iri
    elif iri.startswith("mailto:"):
        return get_local_name(iri)
    else:
        name = get_local_name(iri)
    return name.replace("_", " ").strip() or iri


def qualify_colliding_names(iris: Iterable[str]) -> dict[str, str]:
    """Return a distinct name for each of `iris` whose name also occurs in another namespace.

    A graph identifies its nodes by name, so equal names would merge two entities. IRIs that differ
    only in `http` and `https`, or in percent-encoding, are one entity.

    >>> qualify_colliding_names(["urn:film:1", "urn:actor:1", "urn:actor:2"])
    {'urn:film:1': '1 (film)', 'urn:actor:1': '1 (actor)'}
    """
    iris_by_name = defaultdict(list)
    for iri in dict.fromkeys(iris):
        iris_by_name[format_entity_iri(iri)].append(iri)
    qualified_names = {}
    for name, colliding_iris in iris_by_name.items():
        if len(colliding_iris) == 1:
            continue
        namespaces = {iri: _split_namespace(iri) for iri in colliding_iris}
        qualifiers = _select_qualifiers(set(namespaces.values()))
        if len(qualifiers) > 1:
            for iri, namespace in namespaces.items():
                qualified_names[iri] = f"{name} ({qualifiers[namespace]})"
    return qualified_names


def warn_of_qualified_names(path: Path, qualified_names: Mapping[str, str]) -> None:
    """Log one warning about the IRIs of `path` that `qualify_colliding_names` has renamed."""
    if qualified_names:
        log.warning(
            "%s: %d IRI(s) without a label have the same name as another in their graph, and are "
            "qualified with their namespace, such as %r; give them an rdfs:label",
            path,
            len(qualified_names),
            next(iter(qualified_names.values())),
        )


def _split_namespace(iri: str) -> _Namespace:
    """Return the segments of `iri` before its last, without the scheme of a web address."""
    return tuple(re.findall("[^/#:]+", unquote(re.sub("^https?:", "", iri)))[:-1])


def _select_qualifiers(namespaces: Collection[_Namespace]) -> dict[_Namespace, str]:
    """Return for each namespace the last segment in which all differ, or else all its segments."""
    for segments in zip(*map(reversed, namespaces), strict=False):
        if len(set(segments)) == len(namespaces):
            return dict(zip(namespaces, segments, strict=True))
    return {namespace: "/".join(namespace) for namespace in namespaces}
