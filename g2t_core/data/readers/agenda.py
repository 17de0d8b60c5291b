"""AGENDA's records: a paper's title, entities and relations, with its abstract as the text."""

import logging
import re
import reprlib
from collections.abc import Mapping
from typing import Any

from g2t_core.data.records import (
    build_graph,
    coerce_list,
    coerce_string,
    get_id,
    get_references,
    parse_references,
)
from g2t_core.errors import UserError
from g2t_core.graph import Example

LABELS = (
    "USED-FOR",
    "CONJUNCTION",
    "FEATURE-OF",
    "PART-OF",
    "COMPARE",
    "EVALUATE-FOR",
    "HYPONYM-OF",
)
KEYS = frozenset({"title", "entities", "relations", "abstract_og", "abstract", "types"})
"""The keys of this format, including metadata that is not read."""
# Entity names can contain " -- " too, so a relation is split only at a known label.
_LABEL = re.compile(rf"(?:^| )-- ({'|'.join(LABELS)}) --(?: |$)")
log = logging.getLogger(__name__)


def parse_record(fields: Mapping[str, Any]) -> Example:
    """Return the example in a record that has `relations`, without unnamed entities."""
    # The training split has entities without a name.
    entities = [name for name in coerce_list(fields.get("entities", ()), "entities") if name != ""]
    triples = [
        _split_relation(relation) for relation in coerce_list(fields["relations"], "relations")
    ]
    graph = build_graph(filter(all, triples), entities, fields.get("title", ""))
    if len(graph.triples) < len(triples):
        log.warning("%r: skipping a relation to an entity without a name", graph.title)
    texts = parse_references(fields.get("abstract_og", ())) or get_references(fields)
    return Example(graph, texts, get_id(fields))


def _split_relation(relation: object) -> list[str]:
    """Return the head, label and tail of a string such as `head -- USED-FOR -- tail`."""
    parts = _LABEL.split(coerce_string(relation, "a relation"), maxsplit=1)
    if len(parts) != 3:
        raise UserError(
            f"a relation has the form 'head -- USED-FOR -- tail', not {reprlib.repr(relation)}"
        )
    return parts
