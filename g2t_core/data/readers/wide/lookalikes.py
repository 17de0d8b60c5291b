"""Recognises tables that resemble wide tables and would give wrong facts if read as such."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

_PART_BY_NAME = {
    name: part
    for part, names in (
        ("head", "head subject subj source src entity entity1 node1 from s"),
        ("relation", "relation relationship predicate pred rel property attribute edge key p"),
        ("tail", "tail object obj target dst value entity2 node2 to o"),
    )
    for name in names.split()
}
_STANDARD_NAMES = ("head", "subject", "relation", "predicate", "tail", "object")
_END_NAMES = ({"source", "target"}, {"src", "dst"}, {"entity1", "entity2"}, {"node1", "node2"})
_MIN_SIMILARITY = 0.8
_MAX_HEADER_WORDS = 6


def has_triple_names(names: Iterable[str], column_count: int) -> bool:
    """Return whether the normalized `names` are those of a triple's parts, perhaps mistyped.

    `column_count` is the number of columns other than ids and texts.

    >>> has_triple_names(["head", "relaton", "tail"], 3), has_triple_names(["source", "value"], 5)
    (True, False)
    """
    known_names = {_correct_spelling(name) for name in names} & _PART_BY_NAME.keys()
    parts = {_PART_BY_NAME[name] for name in known_names}
    if "relation" in parts:
        return len(parts) > 1 or column_count <= 3
    return len(known_names.intersection(_STANDARD_NAMES)) > 1 or any(
        pair <= known_names for pair in _END_NAMES
    )


def _correct_spelling(name: str) -> str:
    """Return the standard name that `name` is a misspelling of, or else `name` as one word.

    >>> [*map(_correct_spelling, ["haed", "relaton", "object id", "location"])]
    ['head', 'relation', 'object', 'location']
    """
    word = re.sub(r" (name|label|id|type|entity)$| ", "", name)
    for standard_name in _STANDARD_NAMES:
        is_similar = SequenceMatcher(None, word, standard_name).ratio() >= _MIN_SIMILARITY
        if word[:1] == standard_name[0] and (is_similar or sorted(word) == sorted(standard_name)):
            return standard_name
    return word


def is_data_row(names: Sequence[str], columns: Sequence[Sequence[str]]) -> bool:
    """Return whether the supposed header `names` resembles the values in `columns` below it."""
    return any(
        name in values
        or len(name.split()) > _MAX_HEADER_WORDS
        or (" " in name and name.endswith("."))
        or not re.search(r"[^\W\d]", name)
        for name, values in zip(names, columns, strict=True)
        if name
    )


def has_numeric_column(names: Sequence[str], columns: Sequence[Sequence[str]]) -> bool:
    """Return whether a column has digits in all values but not in its name, as below a header."""
    return any(
        values and not re.search(r"\d", name) and all(re.search(r"\d", value) for value in values)
        for name, values in zip(names, columns, strict=True)
    )
