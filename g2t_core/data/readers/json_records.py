"""Selects the format of a JSON record by its keys, and reports the keys that are not read."""

import logging
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from g2t_core.data.field_names import is_id_name, normalize_name
from g2t_core.data.readers import agenda, dart, gem, jointgt
from g2t_core.data.records import TRIPLE_FIELD_NAMES, from_record, get_text_keys, normalize_fields
from g2t_core.graph import Example

_MAX_REPORTED_KEYS = 20
_PART_KEYS = frozenset(name for names in TRIPLE_FIELD_NAMES for name in names)
log = logging.getLogger(__name__)


class _Format(NamedTuple):
    """A record format: its parser and its known keys."""

    parse: Callable[[Mapping[str, Any]], Example]
    keys: Collection[str]
    """The keys that it reads besides those of texts, and its published metadata."""


_NATIVE = _Format(from_record, {"triples", "entities", "title", "amr", "input_ids"})
_FORMATS_BY_KEY = {
    "triples": _NATIVE,
    "kbs": _Format(jointgt.parse_record, {"kbs", "refs"}),
    "relations": _Format(agenda.parse_record, agenda.KEYS),
    "amr": _Format(from_record, {"amr", "input_ids"}),
    "tripleset": _Format(dart.parse_record, dart.KEYS),
    "input": _Format(gem.parse_record, gem.KEYS),
}


class RecordParser:
    """Parses the records of one file."""

    def __init__(self) -> None:
        self._ignored_keys: dict[str, None] = {}
        self._previous_keys: tuple[str, ...] = ()

    def parse_record(self, record: object) -> Example:
        """Return the example in `record`, which may be in any supported format."""
        fields = normalize_fields(record)
        record_format = next(
            (candidate for key, candidate in _FORMATS_BY_KEY.items() if key in fields), _NATIVE
        )
        example = record_format.parse(fields)
        if (keys := tuple(fields)) != self._previous_keys:
            self._previous_keys = keys
            known_keys = {*record_format.keys, *get_text_keys(keys)}
            self._add_ignored_keys(record, fields.keys() - known_keys)
        if record_format is _NATIVE and not example.graph.amr:
            for triple in fields["triples"]:
                if len(triple) > 3:  # Only an object can have more than its three parts.
                    self._add_ignored_keys(triple, normalize_fields(triple).keys() - _PART_KEYS)
        return example

    def _add_ignored_keys(self, record: Any, lower_case_keys: Collection[str]) -> None:
        """Record the keys of `record` that are among `lower_case_keys`, as they are written."""
        for key in record:
            is_ignored = key.strip().lower() in lower_case_keys
            is_below_limit = len(self._ignored_keys) < _MAX_REPORTED_KEYS
            if is_ignored and is_below_limit and not is_id_name(normalize_name(key)):
                self._ignored_keys[key] = None

    def warn_of_ignored_keys(self, path: Path) -> None:
        """Log one warning that names the keys that were not read, except ids."""
        if self._ignored_keys:
            log.warning(
                '%s: ignoring the key(s) %s%s; references are read from "text" or "texts"',
                path,
                ", ".join(map(repr, self._ignored_keys)),
                ", ..." if len(self._ignored_keys) == _MAX_REPORTED_KEYS else "",
            )
