"""Validates JSON records and Python API arguments, and converts them to graphs and examples."""

import math
import re
import reprlib
from collections.abc import Collection, Iterable, Mapping, Set
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from numbers import Number
from typing import Any

from g2t_core.data import limits
from g2t_core.data.field_names import find_graph_ids, is_id_name, normalize_name, select_text_names
from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph, Triple

TRIPLE_FIELD_NAMES = (("head", "subject"), ("relation", "predicate"), ("tail", "object"))
"""The accepted field names of a triple's head, relation and tail."""
SURROGATE = re.compile("[\ud800-\udfff]")


def to_record(example: Example) -> dict[str, Any]:
    """Return `example` as a JSON-serializable dict, without empty optional fields.

    >>> to_record(Example(Graph((("Ada", "born in", "Oslo"),))))
    {'triples': [['Ada', 'born in', 'Oslo']], 'texts': []}
    """
    graph = example.graph
    optional_fields = {"entities": list(graph.entities), "title": graph.title, "amr": graph.amr}
    return {
        **({} if example.id is None else {"id": example.id}),
        "triples": [list(triple) for triple in graph.triples],
        "texts": list(example.texts),
        **{key: value for key, value in optional_fields.items() if value},
    }


def from_record(record: object) -> Example:
    """Return the example in `record`; the inverse of `to_record`.

    Other keys are ignored.

    Raises:
        UserError: `record` is not a mapping, or has no valid graph.
    """
    fields = normalize_fields(record)
    texts = get_references(fields)
    if fields.get("amr"):
        return Example(parse_penman(coerce_string(fields["amr"], '"amr"')), texts, get_id(fields))
    if "triples" not in fields:
        raise UserError(f'the record has no "triples"; its keys are {reprlib.repr(list(fields))}')
    graph = build_graph(fields["triples"], fields.get("entities", ()), fields.get("title", ""))
    return Example(graph, texts, get_id(fields))


def coerce_graph(value: object) -> Graph:
    """Convert a `Graph`, a list of (head, relation, tail) or a PENMAN string to a valid graph.

    The validation is the same as for files.

    >>> coerce_graph([("Ada", "age", 36)]).triples
    (('Ada', 'age', '36'),)
    >>> coerce_graph([("Ada", "Oslo")])
    Traceback (most recent call last):
    g2t_core.errors.UserError: a triple is (head, relation, tail), not ('Ada', 'Oslo')
    """
    if isinstance(value, str):
        return parse_penman(value)
    if not isinstance(value, Graph):
        return build_graph(value)
    if value.amr:
        return parse_penman(value.amr)
    return build_graph(value.triples, value.entities, value.title)


def build_graph(triples: object, entities: object = (), title: object = "") -> Graph:
    """Return a graph built from unvalidated values.

    Raises:
        UserError: A value has the wrong type, or the graph is empty or exceeds a limit.
    """
    triples = coerce_list(triples, "triples")
    entities = coerce_list(entities, "entities")
    graph = Graph(
        tuple(map(build_triple, triples)),
        tuple(_coerce_name(entity, "an entity") for entity in entities),
        coerce_string(title, "the title"),
    )
    if not (graph.triples or graph.entities or graph.title):
        raise UserError("the graph has no triples")
    check_graph_size(graph)
    return graph


def check_graph_size(graph: Graph) -> None:
    """Raise `UserError` if `graph` has too many triples or characters."""
    limits.check_count(len(graph.triples))
    names = (*(part for triple in graph.triples for part in triple), *graph.entities, graph.title)
    limits.check_size(sum(map(len, names)))


def parse_penman(text: str) -> Graph:
    """Return the graph in `text`, which is in PENMAN or pointer notation.

    Raises:
        UserError: `text` is malformed or exceeds a limit.
    """
    from g2t_core.graph.amr import expand_pointers, measure_depth_and_roles, parse_amr

    limits.check_size(len(text))
    text = expand_pointers(text)
    depth, role_count = measure_depth_and_roles(text)
    limits.check_nesting(depth)
    limits.check_count(role_count)
    return parse_amr(text)


def get_id(fields: Mapping[str, Any]) -> str | None:
    """Return the id in `fields` as text, or None if no id key has a string or a number.

    >>> get_id({"id": 7}), get_id({"doc_id": "a"}), get_id({"id": {"$oid": "5f"}})
    ('7', 'a', None)
    """
    for key in _get_id_keys(tuple(fields)):
        with suppress(UserError):
            if example_id := coerce_string(fields[key], "the id"):
                return example_id
    return None


@lru_cache(maxsize=1 << 6)
def _get_id_keys(keys: tuple[str, ...]) -> tuple[str, ...]:
    """Return the `keys` that may identify a record, in order of preference."""
    names = [normalize_name(key) for key in keys]
    other_ids = [key for key, name in zip(keys, names, strict=True) if is_id_name(name)]
    return (
        *(["id"] if "id" in keys else []),
        *(keys[index] for index in find_graph_ids(names) if names[index].endswith("id")),
        *(other_ids if len(other_ids) == 1 else []),
    )


def get_references(fields: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the references under all the text keys of `fields`."""
    return tuple(
        text for key in get_text_keys(tuple(fields)) for text in parse_references(fields[key])
    )


@lru_cache(maxsize=1 << 6)  # The records of a file have the same keys.
def get_text_keys(keys: tuple[str, ...]) -> tuple[str, ...]:
    """Return the `keys` of references, sorted so that their input order has no effect."""
    names = select_text_names([normalize_name(key) for key in keys])
    text_keys = (key for key in keys if normalize_name(key) in names)
    return tuple(sorted(text_keys, key=lambda key: (key != "texts", len(key), key)))


def parse_references(value: object) -> tuple[str, ...]:
    """Return the texts in `value`, which is one text or a list, except blank and missing ones."""
    values = value if isinstance(value, list | tuple) else [value]
    texts = (coerce_string(text, "a text") for text in values if not is_missing(text))
    return tuple(text for text in texts if text)


def normalize_fields(record: object) -> dict[str, Any]:
    """Return the fields of `record` under lower-case keys, except those that are null or NaN."""
    if not isinstance(record, Mapping):
        raise UserError(f"expected an object in braces, not {reprlib.repr(record)}")
    fields = {}
    for key, value in record.items():
        if not is_missing(value):
            name = str(key).strip().lower()
            if name in fields:
                raise UserError(f"the key {name!r} occurs twice, in different spellings")
            fields[name] = value
    return fields


def is_missing(value: object) -> bool:
    """Return whether `value` is None or NaN, which data frames use for a missing value."""
    return value is None or (isinstance(value, float) and math.isnan(value))


def coerce_list(value: object, description: str) -> list[Any]:
    """Return the iterable `value` as a list. `description` names its items in errors.

    Raises:
        UserError: `value` is a string, a mapping or not iterable, or has too many items.
    """
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise UserError(f"the {description} must be a list, not {reprlib.repr(value)}")
    items = list(islice(value, limits.MAX_TRIPLES + 1))
    limits.check_count(len(items), description)
    return items


def coerce_string(value: object, description: str) -> str:
    """Return a string, boolean or finite number as text. `description` names it in errors.

    Raises:
        UserError: `value` has another type, is NaN or infinite, or has an unpaired surrogate.
    """
    if isinstance(value, str):
        if not value.isascii() and SURROGATE.search(value):
            raise UserError(
                f"{description} contains an unpaired Unicode surrogate: {reprlib.repr(value)}"
            )
        return value.strip()
    if isinstance(value, bool):
        return str(value).lower()
    # NaN is unequal to itself.
    if isinstance(value, Number) and value == value and value not in (math.inf, -math.inf):
        return str(value)
    raise UserError(f"{description} must be text, not {reprlib.repr(value)}")


def _coerce_name(value: object, description: str) -> str:
    """Return `value` as a string, and raise `UserError` if that is empty."""
    name = coerce_string(value, description)
    if not name:
        raise UserError(f"{description} is empty")
    return name


def build_triple(value: Any) -> Triple:
    """Return a triple built from three ordered values, or from a mapping of its fields.

    Raises:
        UserError: `value` does not have exactly three non-empty parts.
    """
    parts = value
    if isinstance(value, Mapping):
        fields = normalize_fields(value)
        parts = [fields[name] for names in TRIPLE_FIELD_NAMES for name in names if name in fields]
    if isinstance(parts, str | bytes | Set) or not isinstance(parts, Collection) or len(parts) != 3:
        raise UserError(f"a triple is (head, relation, tail), not {reprlib.repr(value)}")
    head, relation, tail = parts
    return (
        _coerce_name(head, "a head"),
        _coerce_name(relation, "a relation"),
        _coerce_name(tail, "a tail"),
    )
