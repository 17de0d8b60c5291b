"""Reversible ASCII substitutes for the words of a graph that a tokenizer cannot write.

T5 has no `Ł` or `ź` and would turn `Łódź` into `ód`. It reads and writes `Lodz` instead, and the
output gets the original back. Nothing is learned, so this works for characters unseen in training.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from itertools import accumulate

from anyascii import anyascii

from g2t_core.data.substitutes import LETTER, Substitute, SubstituteMatcher

VERBATIM = "\ufdd0"
"""Follows a word that resembles a substitute but is meant as written. A Unicode noncharacter."""


class Transliterator:
    """Replaces one graph's unwritable words with substitutes, and restores them.

    Each substitute differs from the others and from every word of the graph.

    >>> transliterator = Transliterator(["Łódź", "twin of", "Lodz"], str.isascii, lambda _: False)
    >>> transliterator.transliterate_label("Łódź is not Lodz.")
    'Lodzq is not Lodz.'
    >>> transliterator.restore_text("Lodz's twin is Lodzq.")
    "Lodz's twin is Łódź."
    """

    def __init__(
        self,
        labels: Iterable[str],
        is_writable: Callable[[str], bool],
        is_common: Callable[[str], bool],
    ) -> None:
        """Choose a substitute for each word in `labels` that has an unwritable character.

        `is_writable` tests a character, and `is_common` tests a lower-case word.
        """
        self._is_writable = is_writable
        self._substitutes: dict[str, Substitute] = {}
        self._matcher: SubstituteMatcher | None = None
        text = " ".join(labels)
        unwritable = self.find_unwritable(text)
        if not unwritable:
            return
        words = dict.fromkeys(_compile_word_pattern(unwritable).findall(text))
        graph_words = {word.lower() for word in words}
        used_words = set(graph_words)
        for word in words:
            if unwritable.isdisjoint(word):
                continue
            spelling = stem = "".join(map(_spell_character, word)) or "Q"
            # Avoid common words: with `As` for `Ås`, many sentences would start with the town.
            while spelling.lower() in used_words or is_common(spelling.lower()):
                spelling += "q"
            used_words.add(spelling.lower())
            self._substitutes[word] = Substitute(word, spelling, stem)
        self._matcher = SubstituteMatcher(self._substitutes.values(), graph_words, is_common)

    def find_unwritable(self, text: str) -> set[str]:
        """Return the characters of `text` that the tokenizer cannot write."""
        return {char for char in set(text) if not (self._is_writable(char) or char.isspace())}

    def transliterate_label(self, label: str) -> str:
        """Return a node's `label` in writable characters, as the encoder reads it."""
        if unwritable := self.find_unwritable(label):
            pattern = _compile_word_pattern(unwritable)
            label = pattern.sub(lambda word: self._transliterate_word(word[0]), label)
        return " ".join(label.split())

    def transliterate_text(self, text: str) -> str:
        """Return `text` with substitutes for graph words, such that `restore_text` inverts it.

        Other unwritable characters stay, and need tokens of their own.
        """
        text = " ".join(text.split())
        if not self._matcher:
            return text
        text, substitute_starts = self._insert_substitutes(text)
        verbatim_ends: set[int] = set()
        while unintended_ends := {
            match.word_end
            for match in self._matcher.find_matches(text, verbatim_ends)
            if match.start not in substitute_starts
        }:
            verbatim_ends |= unintended_ends
        for end in sorted(verbatim_ends, reverse=True):
            text = text[:end] + VERBATIM + text[end:]
        return text

    def restore_text(self, text: str) -> str:
        """Return `text` with the original for each substitute, also a damaged one."""
        segments = text.split(VERBATIM)
        text = "".join(segments)
        if not self._matcher:
            return text
        verbatim_ends = set(accumulate(map(len, segments[:-1])))
        for match in sorted(self._matcher.find_matches(text, verbatim_ends), reverse=True):
            text = text[: match.start] + match.original + text[match.end :]
        return text

    def _transliterate_word(self, word: str) -> str:
        """Return the substitute of `word` if it has one, or else a writable spelling."""
        if word in self._substitutes:
            return self._substitutes[word].spelling
        if not self.find_unwritable(word):
            return word
        # A relation is split and lower-cased after its words got their substitutes.
        return "".join(filter(self._is_writable, anyascii(word)))

    def _insert_substitutes(self, text: str) -> tuple[str, set[int]]:
        """Return `text` with graph words replaced, and the index of each substitute in it."""
        originals = sorted((word for word in self._substitutes if word in text), key=len)
        if not originals:
            return text, set()
        pattern = rf"(?<!{LETTER})(?:{'|'.join(map(re.escape, reversed(originals)))})(?!{LETTER})"
        result = ""
        starts: set[int] = set()
        position = 0
        for match in re.finditer(pattern, text):
            if starts and match.start() == position:
                continue  # Two adjacent substitutes would merge into one word.
            result += text[position : match.start()]
            starts.add(len(result))
            result += self._substitutes[match[0]].spelling
            position = match.end()
        return result + text[position:], starts


def _compile_word_pattern(unwritable: set[str]) -> re.Pattern[str]:
    """Return a pattern for a run of word characters and `unwritable` characters."""
    return re.compile(rf"[\w{re.escape(''.join(sorted(unwritable)))}]+")


def _spell_character(char: str) -> str:
    """Return `char` in ASCII letters and digits; a symbol such as `<` by the start of its name."""
    if unicodedata.category(char)[0] in "MC":
        return ""
    spelling = "".join(filter(str.isalnum, anyascii(char)))
    return spelling or "".join(filter(str.isalpha, unicodedata.name(char, "")))[:3]
