"""Recognises units of measurement with Pint, and currencies with Babel's copy of CLDR."""

import re
from collections import defaultdict
from functools import cache, lru_cache
from typing import Any, NamedTuple

from g2t_core.checking.words import CURRENCY_SYMBOL, LETTER, STOP_WORDS

_MAX_UNIT_WORDS = 6
_UNIT_WORD = re.compile(rf"\s?[-(]?\s?(°\s?[CF]\b|[sS]q\.|{LETTER}+(?:\^?[23]\b)?|[%°\"/])")
_INCOMPLETE_ENDINGS = frozenset(
    {"/", "per", "square", "sq", "sq.", "cubic", "nautical", "fluid", "fl"}
)
_CURRENCY_NAME = re.compile(rf"\s?\(?\s?(?:({CURRENCY_SYMBOL})(?!\s?\d)|({LETTER}+)( {LETTER}+)?)")
_PINT_SPELLINGS = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=[a-z]{2})(?=[A-Z][a-z])", " "),  # DBpedia's kilometrePerSeconds.
        (r"\b(?:[A-Z][a-z]{3,}|[A-Z]{4,}|Per|Sq)\b", lambda match: match[0].lower()),
        (r"^(?:deg(?:rees?)? |° ?)?(?:C|celsius|centigrade)$", "degC"),
        (r"^(?:deg(?:rees?)? |° ?)?(?:F|fahrenheit)$", "degF"),
        (r"^degrees? (?=K|kelvin)", ""),
        (r"\b(kg|km|cm|mm)s\b", r"\1"),
        (r"\bsq\.", "sq"),
        (r"\bNm\b", "N m"),
        (r"\bper cent\b", "percent"),
        (r"\b(nautical|fluid) ", r"\1_"),
        (r"\bfl oz\b", "floz"),
        (r"\^?([23])\b", r"**\1"),
        (r'"', "inch"),
    )
)


class Unit(NamedTuple):
    """A unit, as the linear map from its values to those in base units."""

    base_units: str
    scale: float
    offset: float

    def convert_to_base(self, value: float) -> tuple[str, str]:
        """Return the base units, and `value` in them to 12 significant digits."""
        return self.base_units, f"{value * self.scale + self.offset:.12g}"


def read_units(text: str, start: int, end: int) -> list[tuple[Unit, int]]:
    """Return each unit that begins at `start`, with its end offset, shortest first.

    >>> [offset for _, offset in read_units("40 mg per day", 2, 13)]
    [5, 13]
    """
    units = []
    words: list[str] = []
    while len(words) < _MAX_UNIT_WORDS and (match := _UNIT_WORD.match(text, start, end)):
        word, start = match[1], match.end()
        words.append(word)
        if word.lower() in _INCOMPLETE_ENDINGS:
            continue
        # Pint reads "as" and "has" as attoseconds and hectares. A final "in" means inches.
        is_inch = word == "in" and text[start : start + 1] in ",.;)"
        unit = parse_unit(" ".join(words)) if is_inch or word not in STOP_WORDS else None
        if unit is None:
            break
        units.append((unit, start))
    return units


@lru_cache(maxsize=1 << 14)
def parse_unit(spelling: str) -> Unit | None:
    """Return the unit that `spelling` names, or None.

    >>> parse_unit("km / s") == parse_unit("kilometrePerSeconds") != parse_unit("km")
    True
    """
    for pattern, replacement in _PINT_SPELLINGS:
        spelling = pattern.sub(replacement, spelling)
    registry = _load_unit_registry()
    try:
        unit = registry.parse_units(spelling)
        zero, one = (registry.Quantity(value, unit).to_root_units() for value in (0.0, 1.0))
    except Exception:  # Pint's parser also raises the errors of Python's tokenizer and operators.
        return None
    scale = float(f"{one.magnitude - zero.magnitude:.14g}")
    return Unit(str(one.units), scale, float(zero.magnitude))


def read_currency(text: str, start: int, end: int) -> tuple[frozenset[str], int]:
    """Return the codes that the currency at `start` can stand for, and its end offset.

    >>> read_currency("5 US dollars", 1, 12), read_currency("5 kg", 1, 4)
    ((frozenset({'USD'}), 12), (frozenset(), 1))
    """
    if match := _CURRENCY_NAME.match(text, start, end):
        symbol, first_word, second_word = match.groups()
        if second_word and (codes := get_currency_codes(first_word + second_word)):
            return codes, match.end()
        if codes := get_currency_codes(symbol or first_word):
            return codes, match.end(1 if symbol else 2)
    return frozenset(), start


def get_currency_codes(name: str) -> frozenset[str]:
    """Return the ISO 4217 codes that a symbol, code or English name can stand for."""
    codes_by_name = _load_currency_codes()
    key = name.lower()
    return codes_by_name.get(key) or codes_by_name.get(key.removesuffix("s"), frozenset())


@cache
def _load_unit_registry() -> Any:
    """Return Pint's registry, which takes a fraction of a second to load."""
    from pint import UnitRegistry

    return UnitRegistry()


@cache
def _load_currency_codes() -> dict[str, frozenset[str]]:
    """Return the codes for each lower-case code, symbol, name and last word of a name."""
    from babel import Locale

    locale = Locale("en")
    codes_by_name = defaultdict(set)
    for code, name in locale.currencies.items():
        for spelling in (code, locale.currency_symbols.get(code, code), name, name.split()[-1]):
            codes_by_name[spelling.lower()].add(code)
    codes_by_name["$"] |= codes_by_name["dollar"] | codes_by_name["peso"]
    codes_by_name["us$"].add("USD")
    return {name: frozenset(codes) for name, codes in codes_by_name.items()}
