"""Size limits for one graph. Each is far above the maximum of any published dataset."""

from g2t_core.errors import UserError

MAX_RECORD_SIZE = 5_000_000
"""Characters in one record: a line, a table row, a PENMAN block, an XML entry."""
MAX_TRIPLES = 10_000
"""Triples in one graph; separately listed entities have the same limit."""
MAX_NESTING = 100
"""Levels of brackets or elements."""
MAX_RDF_NESTING = 50
"""Lower than `MAX_NESTING`: rdflib uses ten of Python's 1,000 stack frames for each level."""


def check_size(character_count: int) -> None:
    """Raise `UserError` if `character_count` exceeds `MAX_RECORD_SIZE`."""
    if character_count > MAX_RECORD_SIZE:
        raise make_size_error()


def check_count(count: int, description: str = "triples") -> None:
    """Raise `UserError` if `count` exceeds `MAX_TRIPLES`. `description` names the items."""
    if count > MAX_TRIPLES:
        raise UserError(
            f"the graph has more than the limit of {MAX_TRIPLES:,} {description}; split it"
        )


def check_nesting(depth: int, limit: int = MAX_NESTING) -> None:
    """Raise `UserError` if `depth` exceeds `limit`."""
    if depth > limit:
        raise make_nesting_error(limit)


def make_nesting_error(limit: int = MAX_NESTING) -> UserError:
    """Return the error for a record with more than `limit` levels of nesting."""
    return UserError(f"the record nests deeper than the limit of {limit} levels")


def make_size_error() -> UserError:
    """Return the error for a record that exceeds `MAX_RECORD_SIZE`."""
    return UserError(f"the record is longer than the limit of {MAX_RECORD_SIZE:,} characters")
