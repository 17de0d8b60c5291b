"""Decoding helpers that the JSON and JSON-LD readers share."""

import json
import re
from collections import Counter
from typing import Any

from g2t_core.errors import UserError

_WHITESPACE = re.compile(r"\s*")


class JsonTokenError(UserError):
    """An error about one JSON string. Searching for `token` gives its line number."""

    def __init__(self, message: str, token: str = "") -> None:
        super().__init__(message)
        self.token = json.dumps(token, ensure_ascii=False)


def build_unique_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return `pairs` as a dict; an `object_pairs_hook` that rejects duplicate keys.

    By default, `json` silently keeps only the last value of a duplicate key.

    Raises:
        JsonTokenError: A key occurs more than once.
    """
    fields = dict(pairs)
    if len(fields) < len(pairs):
        key, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise JsonTokenError(f"the key {key!r} occurs twice in one object", key)
    return fields


def skip_whitespace(text: str, index: int) -> int:
    """Return the index of the first non-whitespace character from `index`, or `len(text)`."""
    return _WHITESPACE.match(text, index).end()  # type: ignore[union-attr]
