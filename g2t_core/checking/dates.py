"""Finds calendar dates in text, and parses them with dateutil."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from g2t_core.checking.quantities import NUMBER_WORD, convert_number_words

_MONTH = (
    r"(?:january|february|march|april|may|june|july|august|september|october|november|december"
    r"|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\.?)(?![a-z])"
)
_DAY = rf"(?:\d\d?(?: ?(?:st|nd|rd|th))?\b(?![.,]\d)|(?:twenty[ -]|thirty[ -])?{NUMBER_WORD})"
_YEAR = r"(?: ?[,-] ?| )(?:(?:in|of) )?(?:the year )?\d{4}\b"
_DATE = re.compile(
    r"\b(?<!\d[-./,])(?:"
    r"(?P<year_first>\d{4} ?[-./] ?\d\d? ?[-./] ?\d\d?)(?![-./]?\d)"
    r"|(?P<year_last>\d\d? ?[-./] ?\d\d? ?[-./] ?\d{4}|\d\d?/\d\d?/\d\d|\d\d-\d\d-\d\d)(?![-./]?\d)"
    rf"|(?P<full>(?:{_DAY}(?: of |,? |-){_MONTH}|{_MONTH},? (?:the )?{_DAY}){_YEAR}"
    rf"|\d\d?-{_MONTH}-\d\d\b|\d{{4}},? {_MONTH} {_DAY})"
    rf"|(?P<no_day>{_MONTH}{_YEAR}|\d{{4}}-0\d(?![-./]?\d))"
    # Without a year, a lower-case "may" is a verb.
    rf"|(?P<no_year>{_DAY}(?: of | )(?!(?-i:may)){_MONTH}|(?!(?-i:may)){_MONTH} (?:the )?{_DAY})"
    r")",
    re.IGNORECASE,
)
_FILLER = re.compile(r"\b(?:the|year|in|of)\b|(?<=\d) ?(?:st|nd|rd|th)\b")
_LEAP_YEAR_START = datetime(2000, 1, 1)


class DateParts(NamedTuple):
    """A year, month and day. A part that the text does not give is None."""

    year: int | None
    month: int
    day: int | None


@dataclass(frozen=True, slots=True)
class Date:
    """A date, which may lack its day or its year."""

    readings: tuple[DateParts, ...]
    """03/07/1982 has two readings, with the month or the day first. 03/07/82 has four."""

    def list_keys(self) -> list[Hashable]:
        """Return index keys, of which two dates that agree share at least one."""
        return [
            key
            for year, month, day in self.readings
            for key in (("month", year, month), ("day", month, day))
            if None not in key
        ]

    def is_stated_by(self, other: "Date") -> bool:
        """Return whether `other` gives every part of this date."""
        return other.supports(self)

    def supports(self, other: "Date") -> bool:
        """Return whether this date gives every part of `other`."""
        # If both are ambiguous, 03/07 must not pass for 07/03.
        reading_count = 1 if len(self.readings) == len(other.readings) else None
        return any(
            all(part in (None, own_part) for own_part, part in zip(own, reading, strict=True))
            for own in self.readings[:reading_count]
            for reading in other.readings[:reading_count]
        )


def find_dates(text: str, start: int, end: int) -> Iterator[tuple[Date, int, int]]:
    """Yield each date in `text[start:end]`, with its start and end offsets.

    >>> [date.readings for date, _, _ in find_dates("on the third of July, 1982", 0, 26)]
    [(DateParts(year=1982, month=7, day=3),)]
    """
    for match in _DATE.finditer(text, start, end):
        if date := _parse_date(match[0], str(match.lastgroup)):
            yield date, *match.span()


@lru_cache(maxsize=1 << 12)
def _parse_date(spelling: str, form: str) -> Date | None:
    """Return the date that a group of `_DATE` named `form` matched, or None if it is invalid."""
    from dateutil.parser import parse

    if form in ("year_first", "year_last"):
        spelling = spelling.replace(" ", "")
    else:
        spelling = _FILLER.sub(" ", convert_number_words(spelling))
    readings = []
    for is_day_first in (False, True) if form == "year_last" else (False,):
        try:
            parsed = parse(spelling, default=_LEAP_YEAR_START, dayfirst=is_day_first)
        except (ValueError, OverflowError):
            continue
        year = None if form == "no_year" else parsed.year
        readings.append(DateParts(year, parsed.month, None if form == "no_day" else parsed.day))
    if form != "no_year" and not re.search(r"\d{4}", spelling):
        # dateutil would choose the century by the current date.
        readings = [
            reading._replace(year=century + (reading.year or 0) % 100)
            for century in (2000, 1900)
            for reading in readings
        ]
    return Date(tuple(dict.fromkeys(readings))) if readings else None
