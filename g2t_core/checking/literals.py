"""Finds literals, which are dates and quantities, and looks them up by value."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from g2t_core.checking.dates import Date, find_dates
from g2t_core.checking.quantities import Quantity, find_quantities

Literal = Date | Quantity


def find_literals(
    text: str, start: int = 0, end: int | None = None
) -> Iterator[tuple[Literal, int, int]]:
    """Yield each literal in `text[start:end]` in order, with its start and end offsets."""
    end = len(text) if end is None else end
    for date, date_start, date_end in find_dates(text, start, end):
        yield from find_quantities(text, start, date_start)
        yield date, date_start, date_end
        start = date_end
    yield from find_quantities(text, start, end)


class LiteralIndex:
    """A set of literals, in which those that can agree with another are found in constant time."""

    def __init__(self, literals: Iterable[Literal]) -> None:
        self._literals_by_key: dict[Hashable, list[Literal]] = defaultdict(list)
        for literal in dict.fromkeys(literals):
            for key in literal.list_keys():
                self._literals_by_key[key].append(literal)

    def find_candidates(self, literal: Literal) -> list[Any]:
        """Return the literals that share a key with `literal`. They all have its type."""
        groups = (self._literals_by_key.get(key, ()) for key in literal.list_keys())
        return list(dict.fromkeys(candidate for group in groups for candidate in group))
