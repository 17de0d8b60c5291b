"""Parses a format code into sections, each of which formats a range of numbers."""

import operator
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, NamedTuple, cast

Kind = Literal["literal", "general", "digit", "symbol", "date"]

_SECTION = re.compile(r"""(?:^|;)((?:"[^"]*"|[\\_*].|\[[^\]]*\]|[^;])*)""", re.DOTALL)
_TOKEN = re.compile(
    r""""(?P<quoted>[^"]*)"|\\(?P<escaped>.)|(?P<padding>_.)|(?P<fill>\*.)"""
    r"|(?P<general>General|@)"
    r"|(?P<date>\[(?:h+|m+|s+)\]|y+|m+|d+|h+|s+|AM/PM|A/P|(?:(?<=s)|(?<=s\]))\.0+)"
    r"|\[(?P<directive>[^\]]*)\]|(?P<digit>[0#?])|(?P<symbol>E[+-]|[.,%/])|(?P<other>.)",
    re.DOTALL | re.IGNORECASE,
)
_CONDITION = re.compile(r"(<=|>=|<>|<|>|=)\s*(.+)")
_COLOUR = re.compile(r"black|blue|cyan|green|magenta|red|white|yellow|color ?\d+", re.IGNORECASE)
_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}


class Token(NamedTuple):
    """A placeholder or a literal part of a format code."""

    kind: Kind
    text: str


@dataclass(frozen=True)
class Section:
    """The format of the numbers that meet a condition."""

    tokens: tuple[Token, ...]
    is_date: bool = False
    condition: tuple[str, float] | None = None
    locale: str = ""
    """A hexadecimal Windows locale id or a language tag, for the names of months and days."""

    def accepts(self, value: float) -> bool:
        """Return whether `value` meets the condition, if there is one."""
        return not self.condition or _OPERATORS[self.condition[0]](value, self.condition[1])

    @property
    def is_negative(self) -> bool:
        """Whether the section is for negative numbers only, and so supplies its own sign."""
        comparison, limit = self.condition or ("", 0)
        return comparison in ("<", "<=", "=") and limit <= 0


@lru_cache(maxsize=1 << 8)
def parse_sections(code: str) -> list[Section]:
    """Return the sections of `code` for numbers, with their implicit conditions.

    Raises:
        ValueError: `code` selects a calendar or numerals that are not supported.
    """
    sections = [*map(_parse_section, _SECTION.findall(code or "General")[:3])]
    if len(sections) > 1 and Token("general", "@") in sections[-1].tokens:
        sections.pop()  # This one formats text.
    first_condition = (">" if len(sections) == 3 else ">=", 0.0)
    for index, condition in enumerate([first_condition, ("<", 0.0)][: len(sections) - 1]):
        sections[index] = replace(sections[index], condition=sections[index].condition or condition)
    if len(sections) == 2 and sections[0].condition == (">=", 0) and not sections[1].condition:
        sections[1] = replace(sections[1], condition=("<", 0.0))
    return sections


def _parse_section(code: str) -> Section:
    """Return the section in `code`, which has no section separator."""
    tokens = []
    condition = None
    locale = ""
    has_era = False
    for match in _TOKEN.finditer(code):
        group = str(match.lastgroup)
        text = match[group]
        if group in ("general", "date", "digit", "symbol"):
            tokens.append(Token(cast(Kind, group), text))
        elif group in ("padding", "fill"):
            tokens.append(Token("literal", " " if group == "padding" else ""))
        elif group != "directive":
            has_era |= group == "other" and text in "abegBEG"
            tokens.append(Token("literal", text))
        elif text.startswith("$"):
            currency, _, locale = text[1:].partition("-")
            tokens.append(Token("literal", currency))
        elif comparison := _CONDITION.fullmatch(text):
            condition = (comparison[1], float(comparison[2]))
        elif not _COLOUR.fullmatch(text):
            raise ValueError(text)
    kinds = {token.kind for token in tokens}
    # Beside digits, the letters of dates are a unit without quotes, as in `0 mm`.
    is_number = bool(kinds & {"digit", "general"})
    if has_era and not is_number:
        raise ValueError(code)
    return Section(tuple(tokens), "date" in kinds and not is_number, condition, locale)
