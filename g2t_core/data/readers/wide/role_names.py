"""The normalized column names that suggest a role in a wide table."""

import re

from g2t_core.data.readers.given_columns import Role

_ENTITY = "(product|item|article|entity|record)"


def _compile_patterns(*patterns: str) -> list[re.Pattern[str]]:
    """Return `patterns` as regular expressions."""
    return [re.compile(pattern) for pattern in patterns]


PATTERNS: dict[Role, list[re.Pattern[str]]] = {
    "id": _compile_patterns(
        "(graph|example) ?id|id", "sku", f"{_ENTITY} ?(id|sku|code|number|no|nr)"
    ),
    # A table with both a first and a last name has two matches, which is an error.
    "name": _compile_patterns(
        "name", f"({_ENTITY}|full|display) ?(name|title)", "(first|last|sur) ?name"
    ),
    "text": _compile_patterns(
        r"description ?\d*",
        f"({_ENTITY} ?)?(desc|description|text)",
        "(short|long|full) ?description",
    ),
}
"""For each role, patterns in order of preference. A match gives the role to the column."""
POSSIBLE_NAMES = _compile_patterns("title", f"{_ENTITY}|label|model", ".+ name")
"""Patterns of a name column that also fit attributes, so that its values must confirm it."""
POSSIBLE_ID = re.compile(r"(.+ )?(code|number|no|nr|ref|sku|ean|upc|gtin|isbn|asin)")
"""Likewise for an id column, in addition to the names that `is_id_name` accepts."""
