"""Parses a graph's values into phrases: the words and literals that a text must have."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from g2t_core.checking.literals import Literal, find_literals
from g2t_core.checking.quantities import Quantity
from g2t_core.checking.units import get_currency_codes, parse_unit
from g2t_core.checking.words import (
    STOP_WORDS,
    list_content_stems,
    normalize_text,
    stem_word,
    tokenize_text,
)
from g2t_core.graph.levi import split_relation_words

BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_PARENTHETICAL = re.compile(r"\s?\([^()]*\)")
_OPTIONAL_WORDS = frozenset(
    {"inc", "ltd", "llc", "plc", "gmbh", "corp", "co", "fc", "cf", "afc", "jr", "sr", "dr"}
    | {"language", "people", "music"}
)
_PLACE_WORDS = frozenset(
    list_content_stems("place location city town hometown ground headquarters residence origin")
)
_ALIASES: dict[tuple[str, ...], tuple[str, ...]] = {
    ("united", "states"): ("usa", "america", "american", "americans"),
    ("united", "kingdom"): ("britain", "british"),
}
_MIN_WORDS_TO_MISS_ONE = 4


@dataclass(frozen=True, slots=True, eq=False)
class Phrase:
    """A value, or one item of a value that is a list."""

    spelling: str
    keys: tuple[str, ...]
    """The keys of all its tokens, for a verbatim match."""
    stems: tuple[str, ...]
    """The stems of the words that a paraphrase must keep."""
    literals: tuple[Literal, ...]
    aliases: tuple[str, ...] = ()
    """Single words that stand for it, such as its initials."""

    @property
    def is_literal(self) -> bool:
        """Whether it is one date or quantity, and nothing else."""
        return len(self.literals) == 1 and not self.stems

    @property
    def is_measurement(self) -> bool:
        """Whether it is a literal, or has a quantity with a unit, as "256 GB SSD" does."""
        quantities = (each for each in self.literals if isinstance(each, Quantity))
        return self.is_literal or any(quantity.has_unit for quantity in quantities)

    @property
    def allowed_miss_count(self) -> int:
        """The number of its words that a paraphrase may drop."""
        return int(len(self.stems) >= _MIN_WORDS_TO_MISS_ONE)


@lru_cache(maxsize=1 << 14)
def parse_value(
    value: str, relation: str = "", keep_parenthetical: bool = False
) -> tuple[Phrase, ...]:
    """Return the phrases that a text needs in order to mention `value`, the tail of `relation`.

    >>> [phrase.stems for phrase in parse_value("smoked eel, leeks", "ingredient")]
    [('smok', 'eel'), ('leek',)]
    >>> [phrase.stems for phrase in parse_value("Monarch (band)")]
    [('monarch',)]
    """
    text = normalize_text(value)
    if not keep_parenthetical:
        text = remove_qualifier(text)
    relation_stems = frozenset(list_relation_stems(relation))
    items = _split_items(text)
    is_place = not relation or not _PLACE_WORDS.isdisjoint(relation_stems)
    if is_place and len(items) == 2 and text.istitle():  # Abilene, Texas.
        items = items[:1]
    phrases = [_parse_phrase(item, relation_stems) for item in items]
    phrases = [phrase for phrase in phrases if not _OPTIONAL_WORDS.issuperset(phrase.keys)] or [
        _parse_phrase(text, relation_stems)
    ]
    if len(phrases) == 1 and phrases[0].is_literal:
        literal = _add_implied_unit(phrases[0].literals[0], relation)
        return (replace(phrases[0], literals=(literal,)),)
    return tuple(phrases)


def remove_qualifier(text: str) -> str:
    """Return `text` without its parentheticals, except those that end in a quantity's unit.

    >>> remove_qualifier("Nord (2010 album)"), remove_qualifier("3.9 (metres)")
    ('Nord', '3.9 (metres)')
    """
    if "(" not in text:
        return text
    unit_ends = {
        end
        for literal, _, end in find_literals(text)
        if isinstance(literal, Quantity) and literal.has_unit
    }
    stripped = _PARENTHETICAL.sub(
        lambda match: match[0] if match.end() - 1 in unit_ends else "", text
    )
    return stripped.strip() or text


@lru_cache(maxsize=1 << 12)
def list_relation_stems(relation: str) -> tuple[str, ...]:
    """Return the stems of the content words of `relation`."""
    return tuple(list_content_stems(split_relation_words(relation)))


def _split_items(text: str) -> list[str]:
    """Return the parts of `text` between commas and semicolons, except those inside a date."""
    separators = list(re.finditer(r"[,;] ", text))
    if separators:
        offsets = {offset for _, start, end in find_literals(text) for offset in range(start, end)}
        separators = [match for match in separators if match.start() not in offsets]
    starts = [0, *(match.end() for match in separators)]
    ends = [*(match.start() for match in separators), len(text)]
    return [text[start:end].strip() for start, end in zip(starts, ends, strict=True)]


def _parse_phrase(text: str, relation_stems: frozenset[str]) -> Phrase:
    """Return the phrase for `text`. A word that its relation repeats is optional."""
    tokens = tokenize_text(text)
    # A number with a leading zero is a code, whose digits are compared as a word.
    spans = [
        (literal, start, end)
        for literal, start, end in find_literals(text)
        if not (isinstance(literal, Quantity) and re.match(r"0\d\d", text[start:end]))
    ]
    literal_offsets = {offset for _, start, end in spans for offset in range(start, end)}
    words = [token.key for token in tokens if token.start not in literal_offsets]
    content_words = [word for word in words if word not in STOP_WORDS]
    required_words = [
        word
        for word in content_words
        if word not in _OPTIONAL_WORDS and stem_word(word) not in relation_stems
    ]
    required_words = required_words or content_words or ([] if spans else words)
    keys = tuple(token.key for token in tokens)
    aliases = _ALIASES.get(keys, ())
    if len(content_words) > 1 and not spans and text[0].isupper():
        aliases += ("".join(word[0] for word in content_words),)
    if len(keys) == 2 and not spans:  # E-book and ebook.
        aliases += ("".join(keys),)
    stems = tuple(dict.fromkeys(map(stem_word, required_words)))
    return Phrase(text, keys, stems, tuple(literal for literal, _, _ in spans), aliases)


def _add_implied_unit(literal: Literal, relation: str) -> Literal:
    """Return `literal` with the unit or currency that ends `relation`, as in `weight (kg)`."""
    words = re.findall(r"[^\W_]+|[^\w\s()\[\]]", split_relation_words(relation))
    if not isinstance(literal, Quantity) or literal.has_unit or len(words) < 2:
        return literal
    unit = None if words[-1] in STOP_WORDS else parse_unit(words[-1])
    units, currencies = (unit,) if unit else (), get_currency_codes(words[-1])
    return replace(literal, units=units, currencies=currencies, is_unit_implied=True)
