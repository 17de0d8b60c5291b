"""Finds numbers in text, with their sign, magnitude, unit and currency."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from g2t_core.checking.units import Unit, get_currency_codes, read_currency, read_units
from g2t_core.checking.words import CURRENCY_SYMBOL, LETTER, MINUS_SIGN, NUMBER

MAGNITUDES = {"thousand": 3, "million": 6, "mn": 6, "billion": 9, "bn": 9, "trillion": 12}
"""The power of ten that each word stands for."""
_MONEY_MAGNITUDES = {"k": 3, "m": 6, "b": 9}
NUMBER_WORD = (
    r"(?:zero|one|two|three|five|twelve|first|second|third|fifth|eighth|ninth|twelfth"
    r"|(?:four|six|seven|eight|nine|ten|eleven|hundred|thousand|[mb]illion"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen)(?:th)?"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)t(?:y|ieth))\b"
)
_QUANTITY = re.compile(
    r"(?:(?P<upper_bound>(?:<=?|≤) ?|\b(?:up to|at most|(?:less|fewer) than|under|below) )"
    r"|(?P<lower_bound>(?:>=?|≥) ?|\b(?:at least|(?:more|greater) than|over|above) ))?"
    rf"(?P<sign>\b(?:minus|negative) |{MINUS_SIGN})?"
    rf"(?:(?P<currency>(?-i:[A-Z]{{0,2}}){CURRENCY_SYMBOL}|\b(?:USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR))"
    r" ?(?P<inner_sign>-)?)?"
    # The digit of km2 is an exponent.
    rf"(?:(?-i:(?<!\bm)(?<!\b[kc]m))(?P<digits>(?:{NUMBER})(?:e[-+]?\d\d?\b)?)(?:(?:st|nd|rd|th)\b)?"
    rf"|\b(?P<words>{NUMBER_WORD}(?:(?:[ -]| point |(?:(?<=hundred)|(?<=thousand)) and )"
    rf"{NUMBER_WORD}){{0,20}}))"
    rf"(?: ?(?P<magnitude>{'|'.join(MAGNITUDES)}|(?(currency)[kmb]|(?!)))\b)?",
    re.IGNORECASE,
)
_NEXT_WORD = re.compile(rf" ?\(? ?({LETTER}+)")


@dataclass(frozen=True, slots=True)
class Quantity:
    """A number with what it measures."""

    value: Decimal
    units: tuple[Unit, ...] = ()
    """The readings of the words after it, shortest first: "mg", and then "mg per day"."""
    currencies: frozenset[str] = frozenset()
    """The codes that its currency can stand for."""
    next_word: str = ""
    bound: str = ""
    """"<" for an upper bound, ">" for a lower bound, and otherwise empty."""
    is_unit_implied: bool = False
    """Whether its unit or currency comes from a relation's name, and a text need not repeat it."""
    is_in_words: bool = False

    @property
    def has_unit(self) -> bool:
        """Whether it has a unit or a currency."""
        return bool(self.units or self.currencies)

    def list_keys(self) -> list[Hashable]:
        """Return index keys, of which two quantities that agree share at least one."""
        return [self.value, *(unit.convert_to_base(float(self.value)) for unit in self.units)]

    def is_stated_by(self, other: "Quantity") -> bool:
        """Return whether `other` gives this quantity in full."""
        if self.bound and self.bound != other.bound:
            return False
        if self.units and self.list_keys()[-1] in other.list_keys():
            return True
        if self.value != other.value:
            return False
        if not self.has_unit or self.currencies & other.currencies:
            return True
        if self.is_unit_implied:
            base_units = {unit.base_units for unit in self.units}
            has_other_unit = any(unit.base_units in base_units for unit in other.units)
            return not (has_other_unit or (self.currencies and other.currencies))
        # A lower-cased text writes GB as gb.
        is_caseless = other.next_word.islower() or not other.units
        is_respelled = is_caseless and other.next_word.lower() == self.next_word.lower()
        return len(self.units) == 1 and bool(self.next_word) and is_respelled

    def supports(self, other: "Quantity") -> bool:
        """Return whether `other` gives this quantity, with or without its unit and bound."""
        return self.is_stated_by(other) or (self.value == other.value and not other.has_unit)


def find_quantities(text: str, start: int, end: int) -> Iterator[tuple[Quantity, int, int]]:
    """Yield each quantity in `text[start:end]`, with its start and end offsets.

    >>> text = "-$6.8bn, twenty-one km"
    >>> [(int(each.value), text[start:end]) for each, start, end in find_quantities(text, 0, 22)]
    [(-6800000000, '-$6.8bn'), (21, 'twenty-one km')]
    """
    while match := _QUANTITY.search(text, start, end):
        value, start = _parse_number(match)
        if value is None:
            continue
        units = read_units(text, start, end)
        currencies, currency_end = read_currency(text, start, end)
        if prefix_currencies := get_currency_codes(match["currency"] or ""):
            currencies = (currencies & prefix_currencies) or prefix_currencies
        next_word = _NEXT_WORD.match(text, start, end)
        quantity = Quantity(
            value,
            tuple(unit for unit, _ in units),
            currencies,
            next_word[1] if next_word else "",
            "<" if match["upper_bound"] else ">" if match["lower_bound"] else "",
            is_in_words=bool(match["words"]),
        )
        yield quantity, match.start(), max([currency_end, *(offset for _, offset in units)])


def convert_number_words(text: str) -> str:
    """Return `text` with its numbers in digits.

    >>> convert_number_words("the twenty-first of two hundred and five")
    'the 21st of 205'
    """
    from text_to_num import alpha2digit

    return alpha2digit(text.lower(), "en", threshold=0)


def _parse_number(match: re.Match[str]) -> tuple[Decimal | None, int]:
    """Return the signed and scaled value of a match of `_QUANTITY`, and its end offset."""
    digits, end = match["digits"], match.end()
    if words := match["words"]:
        digits = convert_number_words(words).rstrip("stndrh")
        if not re.fullmatch(NUMBER, digits):  # Separate numbers, as in "two three-storey houses".
            first_word = re.split("[ -]", words)[0]
            digits = convert_number_words(first_word).rstrip("stndrh")
            end = match.start("words") + len(first_word)
        if not re.fullmatch(NUMBER, digits):
            return None, end
    value = Decimal(digits.replace(",", ""))
    if magnitude := match["magnitude"]:
        value = value.scaleb((MAGNITUDES | _MONEY_MAGNITUDES)[magnitude.casefold()])
    return value.copy_negate() if match["sign"] or match["inner_sign"] else value, end
