"""WebNLG's records as the GEM benchmark publishes them."""

from collections.abc import Mapping
from typing import Any

from g2t_core.data.readers.webnlg import parse_triple
from g2t_core.data.records import (
    build_graph,
    coerce_list,
    coerce_string,
    get_id,
    get_references,
    parse_references,
)
from g2t_core.graph import Example

KEYS = frozenset({"input", "target", "references", "category"})
"""The keys of this format, including metadata that is not read."""


def parse_record(fields: Mapping[str, Any]) -> Example:
    """Return the example in a record whose `input` lists triples as WebNLG's XML writes them.

    >>> parse_record({"input": ['Tern_Point | built | "1871"']}).graph.triples
    (('Tern Point', 'built', '1871'),)
    """
    triple_texts = coerce_list(fields["input"], 'triples in "input"')
    triples = [
        parse_triple(_normalize_spaces(coerce_string(text, "a triple"))) for text in triple_texts
    ]
    texts = parse_gem_references(fields) + get_references(fields)
    return Example(build_graph(triples), tuple(map(_normalize_spaces, texts)), get_id(fields))


def parse_gem_references(fields: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the texts in `references`, preceded by those in `target` that it does not repeat."""
    references = parse_references(fields.get("references", ()))
    targets = parse_references(fields.get("target", ()))
    known_texts = set(references)
    return (*(text for text in targets if text not in known_texts), *references)


def _normalize_spaces(text: str) -> str:
    """Return `text` with each run of whitespace replaced by one space."""
    return " ".join(text.split())
