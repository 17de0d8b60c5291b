"""Recognises the usual names of id and text fields, for table columns and JSON keys alike."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_ID = re.compile(
    r"(.+ )?(id|[egqu]id|[gu]uid|identifier|idx|index|key)|id .+"
    r"|(doc|document|item|record|group|text|sentence) ?(id|no|nr|num|number)"
)
_GRAPH_ID = re.compile(r"(sub)?graph ?(id|no|nr|num|number|index|idx|key|name)?|id graph")
_EXAMPLE_ID = re.compile(r"(e|g|example|entry|instance|sample|triple ?set|gem|webnlg)? ?id")
_TEXT = re.compile(r"texts? ?\d*")
_TEXT_SYNONYM = re.compile(
    r"(sentences?|sent|snt|lex|(verbali|lexicali)[sz]ations?|(target|reference) ?texts?) ?\d*"
)


@lru_cache(maxsize=1 << 10)
def normalize_name(name: str) -> str:
    """Return `name` as lower-case words that single spaces separate.

    >>> [normalize_name(name) for name in ("Graph ID", "graph_id", "graphId", "?graph-id")]
    ['graph id', 'graph id', 'graph id', 'graph id']
    """
    return _WORD_BOUNDARY.sub(" ", name).strip().lower()


def is_id_name(name: str) -> bool:
    """Return whether the normalized `name` is that of an identifier of any kind."""
    return bool(_ID.fullmatch(name))


def find_graph_ids(names: Sequence[str]) -> list[int]:
    """Return the indexes of the normalized `names` that identify a graph, or else an example.

    >>> find_graph_ids(["id", "graph id"]), find_graph_ids(["row id", "eid"])
    ([1], [1])
    """
    for pattern in (_GRAPH_ID, _EXAMPLE_ID):
        if indexes := [index for index, name in enumerate(names) if pattern.fullmatch(name)]:
            return indexes
    return []


def is_text_name(name: str) -> bool:
    """Return whether the normalized `name` can only be that of a reference text."""
    return bool(_TEXT.fullmatch(name) or _TEXT_SYNONYM.fullmatch(name))


def select_text_names(names: Collection[str]) -> list[str]:
    """Return the normalized `names` of reference fields: `text`, or else its synonyms.

    `description` and `reference` are not synonyms, because they often contain other data.

    >>> select_text_names(["text", "text 2", "sentence"]), select_text_names(["id", "sentence"])
    (['text', 'text 2'], ['sentence'])
    """
    return [*filter(_TEXT.fullmatch, names)] or [*filter(_TEXT_SYNONYM.fullmatch, names)]
