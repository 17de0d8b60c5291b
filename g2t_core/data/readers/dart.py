"""DART's records, as its authors, Hugging Face and GEM publish them."""

from collections.abc import Mapping
from typing import Any

from g2t_core.data.readers.gem import parse_gem_references
from g2t_core.data.records import build_graph, coerce_list, get_id, get_references, normalize_fields
from g2t_core.graph import Example

KEYS = frozenset(
    {"tripleset", "annotations", "target", "references", "target_sources", "subtree_was_extended"}
)
"""The keys of this format, including metadata that is not read."""


def parse_record(fields: Mapping[str, Any]) -> Example:
    """Return the example in a record that has a `tripleset`.

    >>> parse_record({"tripleset": [["A", "AGE", "3"]], "annotations": [{"text": "A is 3."}]}).texts
    ('A is 3.',)
    """
    annotations = fields.get("annotations", ())
    if isinstance(annotations, Mapping):  # Hugging Face stores one list for each field.
        annotations = [annotations]
    texts = tuple(
        text
        for annotation in coerce_list(annotations, "annotations")
        for text in get_references(normalize_fields(annotation))
    )
    texts += parse_gem_references(fields) + get_references(fields)
    return Example(build_graph(fields["tripleset"]), texts, get_id(fields))
