"""`TextIndex`: finds where a text mentions the phrases of a graph."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from g2t_core.checking.dates import Date
from g2t_core.checking.graph_index import PHRASE_END, GraphIndex
from g2t_core.checking.literals import Literal, LiteralIndex, find_literals
from g2t_core.checking.phrases import Phrase
from g2t_core.checking.quantities import MAGNITUDES, Quantity
from g2t_core.checking.words import (
    STOP_WORDS,
    normalize_text,
    split_sentences,
    stem_word,
    tokenize_text,
)

_MAX_INSERTED_TOKENS = 4
"""The number of other tokens that a paraphrase may put among those of a phrase."""
_CLAUSE_BOUNDARY = re.compile(r"[,;.!?]\s")
_CONJUNCTIONS = frozenset({"and", "but", "while", "whereas"})


class Mention(NamedTuple):
    """A range of token indices."""

    start: int
    end: int
    is_shared: bool = False
    """Whether the tokens also state another value, as a date does with its year."""


class TextIndex:
    """The tokens and literals of a text, matched against one graph.

    Names are first matched verbatim, longest first, and these matches claim their tokens. So
    "Oslo Airport" does not mention "Oslo", and "Kettle 5" does not mention the number 5.
    """

    def __init__(self, graph: GraphIndex, text: str) -> None:
        self.graph = graph
        self.text = normalize_text(text)
        self.tokens = tokenize_text(self.text)
        self.stems = [stem_word(token.key) for token in self.tokens]
        self.is_claimed = [False] * len(self.tokens)
        self.indices_by_stem: dict[str, list[int]] = defaultdict(list)
        for index, stem in enumerate(self.stems):
            self.indices_by_stem[stem].append(index)
        self._is_caseless = self.text.islower()
        self._token_starts = [token.start for token in self.tokens]
        self._verbatim_mentions: dict[tuple[str, ...], list[Mention]] = defaultdict(list)
        self._mentions_by_phrase: dict[Phrase, list[Mention]] = {}
        self._mentions_by_expected_literal: dict[Literal, list[Mention]] = {}
        boundaries = [0, *self._claim_verbatim_names(), len(self.text)]
        self.literals = [
            found
            for start, end in pairwise(boundaries)
            for found in find_literals(self.text, start, end)
        ]
        """Each literal with its start and end offsets."""
        self._mentions_by_literal = self._locate_literals()
        self._literal_index = LiteralIndex(self._mentions_by_literal)

    def find_mentions(self, phrase: Phrase) -> list[Mention]:
        """Return the mentions of `phrase`, whether verbatim or paraphrased."""
        if phrase not in self._mentions_by_phrase:
            if phrase.is_literal:
                mentions = self._find_literal(phrase.literals[0])
                mentions = [each for each in mentions if not self.is_claimed[each.start]]
            elif not phrase.keys:  # Only punctuation, which has no tokens.
                mentions = [Mention(0, 0)] * self.text.count(phrase.spelling)
            else:
                mentions = [
                    *self._verbatim_mentions.get(phrase.keys, ()),
                    *self._find_aliases(phrase),
                    *self._find_paraphrases(phrase),
                ]
            self._mentions_by_phrase[phrase] = mentions
        return self._mentions_by_phrase[phrase]

    def get_token_index(self, offset: int) -> int:
        """Return the index of the first token that starts at or after `offset`."""
        return bisect_left(self._token_starts, offset)

    @cached_property
    def sentence_indices(self) -> list[int]:
        """The index of each token's sentence."""
        starts = []
        end = 0
        for sentence in split_sentences(self.text):
            starts.append(self.text.find(sentence, end))
            end = starts[-1] + len(sentence)
        return [bisect_right(starts, token.start) - 1 for token in self.tokens]

    @cached_property
    def clause_indices(self) -> list[int]:
        """The index of each token's clause. Punctuation and conjunctions end a clause."""
        inner_indices = {
            index
            for mentions in self._verbatim_mentions.values()
            for mention in mentions
            for index in range(mention.start + 1, mention.end)
        }
        is_clause_start = (
            index not in inner_indices
            and (
                token.key in _CONJUNCTIONS
                or bool(_CLAUSE_BOUNDARY.search(self.text, previous.end, token.start))
            )
            for index, (previous, token) in enumerate(pairwise(self.tokens), start=1)
        )
        return list(accumulate(is_clause_start, initial=0))

    def _claim_verbatim_names(self) -> list[int]:
        """Record the verbatim mentions, and return the offsets around those that have a digit.

        No literal may cross these offsets: "Apollo 12 May 1969" has no 12th of May.
        """
        boundaries = []
        start = 0
        while start < len(self.tokens):
            phrase = self._match_longest_phrase(start)
            end = start + (len(phrase.keys) if phrase else 1)
            if phrase:
                self._verbatim_mentions[phrase.keys].append(Mention(start, end))
                self.is_claimed[start:end] = [True] * (end - start)
                if any(key[-1].isdigit() for key in phrase.keys):
                    boundaries += [self.tokens[start].start, self.tokens[end - 1].end]
            start = end
        return boundaries

    def _match_longest_phrase(self, start: int) -> Phrase | None:
        """Return the longest phrase whose tokens begin at the index `start`."""
        longest_phrase = None
        node = self.graph.trie
        end = start
        while end < len(self.tokens) and self.tokens[end].key in node:
            node = node[self.tokens[end].key]
            end += 1
            next_key = self.tokens[end].key if end < len(self.tokens) else ""
            is_scaled = next_key in MAGNITUDES and self.tokens[end - 1].key[-1].isdigit()
            if PHRASE_END in node and not is_scaled:
                longest_phrase = node[PHRASE_END]
        if longest_phrase and _is_abbreviation(longest_phrase) and not self._is_upper_case(start):
            return None
        return longest_phrase

    def _is_upper_case(self, index: int) -> bool:
        """Return whether a token is written as an abbreviation, or the text has no capitals."""
        _, start, end = self.tokens[index]
        is_article = self.text[start : end + 1] == "A " and self.text[start - 2 : start] in ". "
        spelling = self.text[start:end].removesuffix("'s")
        return self._is_caseless or (spelling.isupper() and not is_article)

    def _locate_literals(self) -> dict[Literal, list[Mention]]:
        """Return the mentions of each literal. A date also mentions its year and its day."""
        mentions: dict[Literal, list[Mention]] = defaultdict(list)
        for literal, start, end in self.literals:
            # A sign before a currency symbol, or the x of 2x, can lie outside or inside a token.
            end_index = self.get_token_index(end)
            mention = Mention(min(self.get_token_index(start), end_index - 1), end_index)
            mentions[literal].append(mention)
            if isinstance(literal, Date):
                is_value = bool(self.graph.value_literals.find_candidates(literal))
                year, _, day = literal.readings[0]
                for part in filter(None, (year, None if is_value else day)):
                    mentions[Quantity(Decimal(part))].append(mention._replace(is_shared=is_value))
        return mentions

    def _find_literal(self, expected: Literal) -> list[Mention]:
        """Return the mentions of the literals that state `expected`, in order."""
        if expected not in self._mentions_by_expected_literal:
            mentions = []
            for actual in self._literal_index.find_candidates(expected):
                if expected.is_stated_by(actual):
                    is_shared = self._has_closer_value(expected, actual)
                    mentions += [
                        Mention(each.start, each.end, each.is_shared or is_shared)
                        for each in self._mentions_by_literal[actual]
                    ]
            self._mentions_by_expected_literal[expected] = sorted(mentions)
        return self._mentions_by_expected_literal[expected]

    def _has_closer_value(self, expected: Literal, actual: Literal) -> bool:
        """Return whether `expected` is a bare number, and the graph has `actual` with its unit."""
        if not isinstance(expected, Quantity) or not isinstance(actual, Quantity):
            return False
        if not actual.has_unit or (expected.has_unit and not expected.is_unit_implied):
            return False
        return any(
            other.has_unit and not other.is_unit_implied and other.is_stated_by(actual)
            for other in self.graph.value_literals.find_candidates(actual)
        )

    def _find_aliases(self, phrase: Phrase) -> Iterator[Mention]:
        """Yield the mentions of the aliases of `phrase`."""
        for alias in phrase.aliases:
            for index in self.indices_by_stem.get(stem_word(alias), ()):
                is_alias = self.tokens[index].key == alias and not self.is_claimed[index]
                if is_alias and (len(alias) > 3 or self._is_upper_case(index)):
                    yield Mention(index, index + 1)

    def _find_paraphrases(self, phrase: Phrase) -> Iterator[Mention]:
        """Yield the ranges that have the stems of `phrase` in any order, and its literals in order.

        At least one of the tokens must be unclaimed.
        """
        if _is_abbreviation(phrase):
            return
        word_indices = [self.indices_by_stem.get(stem, []) for stem in phrase.stems]
        literal_mentions = [self._find_literal(literal) for literal in phrase.literals]
        # Every match has one of the rarest words, and each literal.
        rarest_words = sorted(word_indices, key=len)[: phrase.allowed_miss_count + 1]
        rarest_literal = min(literal_mentions, key=len, default=None)
        if rarest_literal is not None and not 0 < sum(map(len, rarest_words)) < len(rarest_literal):
            anchors = [mention.start for mention in rarest_literal]
        else:
            anchors = sorted(index for indices in rarest_words for index in indices)
        reach = len(phrase.keys) + _MAX_INSERTED_TOKENS
        previous_end = 0
        for anchor in anchors:
            if anchor < previous_end:
                continue
            window = range(max(anchor - reach + 1, previous_end), anchor + reach)
            found = [_find_nearest(indices, anchor, window) for indices in word_indices]
            indices = [index for index in found if index is not None]
            literal_indices = _match_in_order(literal_mentions, window)
            if literal_indices is None or len(found) - len(indices) > phrase.allowed_miss_count:
                continue
            indices += literal_indices
            if not all(self.is_claimed[index] for index in indices):
                previous_end = max(indices) + 1
                yield Mention(min(indices), previous_end)


def _is_abbreviation(phrase: Phrase) -> bool:
    """Return whether only its capitals distinguish `phrase` from a stop word, as in grade A."""
    return len(phrase.keys) == 1 and phrase.keys[0] in STOP_WORDS and phrase.spelling.isupper()


def _find_nearest(indices: list[int], anchor: int, window: range) -> int | None:
    """Return the member of the sorted `indices` in `window` that is nearest to `anchor`."""
    position = bisect_left(indices, anchor)
    neighbors = (index for index in indices[max(position - 1, 0) : position + 1] if index in window)
    return min(neighbors, key=lambda index: abs(index - anchor), default=None)


def _match_in_order(mention_lists: list[list[Mention]], window: range) -> list[int] | None:
    """Return the ascending starts of one mention from each sorted list in `window`, or None."""
    starts: list[int] = []
    for mentions in mention_lists:
        position = bisect_left(mentions, (starts[-1] + 1 if starts else window.start,))
        if position == len(mentions) or mentions[position].start not in window:
            return None
        starts.append(mentions[position].start)
    return starts
