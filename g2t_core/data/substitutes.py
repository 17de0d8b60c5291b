"""Finds substitutes in a generated text, also those that the model did not copy exactly.

A substitute spans several tokens, so a model can shorten, split or misspell it: `BeiJingShi`, for
`北京市`, comes out as `BeiJing` or `Bei Jing Shi`. None of these may reach the user.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

# Thai, Lao, Burmese, Khmer, kana, Chinese and Korean attach other words to a name without a space.
LETTER = "[^\\W\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
MAX_SPLIT_WORDS = 4
MIN_FRAGMENT_LENGTH = 3
MIN_SIMILARITY = 0.75

_WORD = re.compile(f"{LETTER}+")


@dataclass(frozen=True)
class Substitute:
    """The ASCII `spelling` that replaces the `original` word of a graph."""

    original: str
    spelling: str
    stem: str
    """`spelling` without the suffix that makes it unique."""

    @property
    def is_natural(self) -> bool:
        """Whether it only drops accents. Words that resemble it, such as `Peruvian`, are real."""
        names = (unicodedata.name(char, "") for char in self.original if not char.isascii())
        is_latin = all(name.startswith(("LATIN", "COMBINING")) for name in names)
        return is_latin and self.spelling == self.stem


class Match(NamedTuple):
    """The span of a substitute in a text, and the original word that replaces it."""

    start: int
    end: int
    original: str
    word_end: int
    """The end of the last word that the match overlaps."""


class SubstituteMatcher:
    """Finds exact and damaged occurrences of one graph's substitutes."""

    def __init__(
        self,
        substitutes: Iterable[Substitute],
        graph_words: Set[str],
        is_common: Callable[[str], bool],
    ) -> None:
        """Index `substitutes`. `graph_words` and the argument of `is_common` are lower-case."""
        self._by_spelling = {substitute.spelling.lower(): substitute for substitute in substitutes}
        self._artificial = [
            substitute for substitute in self._by_spelling.values() if not substitute.is_natural
        ]
        self._graph_words = graph_words
        self._is_common = is_common

    def find_matches(self, text: str, verbatim_ends: Set[int]) -> list[Match]:
        """Return the substitutes in `text`, skipping words that end at one of `verbatim_ends`."""
        matches = []
        other_words = []
        for word in _WORD.finditer(text):
            if word.end() in verbatim_ends:
                continue
            if substitute := self._by_spelling.get(word[0].lower()):
                matches.append(Match(*word.span(), substitute.original, word.end()))
            elif word[0].lower() not in self._graph_words and not word[0].isdigit():
                other_words.append(word)
        if not self._artificial:
            return matches
        mentioned = {match.original for match in matches}
        return matches + list(self._find_damaged(text, other_words, mentioned))

    def _find_damaged(
        self, text: str, words: Sequence[re.Match[str]], mentioned: Set[str]
    ) -> Iterator[Match]:
        """Yield non-overlapping matches of damaged substitutes among `words`.

        `mentioned` holds the originals whose substitutes occur undamaged in `text`.
        """
        end = 0
        for index, word in enumerate(words):
            if word.start() < end:
                continue
            next_words = words[index : index + MAX_SPLIT_WORDS]
            if match := self._match_split(text, next_words) or self._match_word(word, mentioned):
                end = match.word_end
                yield match

    def _match_split(self, text: str, words: Sequence[re.Match[str]]) -> Match | None:
        """Match the longest run of leading `words` that joins into a prefix of a substitute."""
        for count in range(len(words), 1, -1):
            start, end = words[0].start(), words[count - 1].end()
            joined = "".join(word[0] for word in words[:count])
            if re.sub("[ -]", "", text[start:end]) == joined:
                for substitute in self._artificial:
                    if substitute.spelling.startswith(joined):
                        return Match(start, end, substitute.original, end)
        return None

    def _match_word(self, word: re.Match[str], mentioned: Set[str]) -> Match | None:
        """Match a word that is a fragment, an extension or a misspelling of a substitute."""
        if self._is_common(word[0].lower()):
            # An ordinary word counts only if the text would otherwise lack the name.
            candidates = [
                substitute
                for substitute in self._artificial
                if substitute.original not in mentioned and _is_common_fragment(word, substitute)
            ]
        else:
            for substitute in self._artificial:
                if inner := re.search(rf"{substitute.spelling}(?![a-z]{{2}})", word[0]):
                    start = word.start() + inner.start()
                    return Match(start, start + len(inner[0]), substitute.original, word.end())
            candidates = [
                substitute for substitute in self._artificial if _is_similar(word[0], substitute)
            ]
        if not candidates:
            return None
        closest = max(candidates, key=lambda substitute: _measure_similarity(word[0], substitute))
        return Match(*word.span(), closest.original, word.end())


def _is_common_fragment(word: re.Match[str], substitute: Substitute) -> bool:
    """Return whether a common word is the stem, or part of it with an unexplained capital."""
    if word[0] == substitute.stem:
        return True
    starts_sentence = word.string[: word.start()].rstrip()[-1:] in ".!?"
    return word[0][0].isupper() and not starts_sentence and _is_fragment(word[0], substitute)


def _is_fragment(word: str, substitute: Substitute) -> bool:
    """Return whether `word` is a long enough substring of the substitute."""
    return len(word) >= MIN_FRAGMENT_LENGTH and word in substitute.spelling


def _is_similar(word: str, substitute: Substitute) -> bool:
    """Return whether `word` is the stem, a fragment or a misspelling of the substitute."""
    if word == substitute.stem or _is_fragment(word, substitute):
        return True
    has_same_initial = word[0] == substitute.spelling[0]
    return has_same_initial and _measure_similarity(word, substitute) >= MIN_SIMILARITY


def _measure_similarity(word: str, substitute: Substitute) -> float:
    """Return the case-insensitive similarity of `word` and the substitute, from 0 to 1."""
    return SequenceMatcher(None, word.lower(), substitute.spelling.lower()).ratio()
