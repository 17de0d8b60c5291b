"""Overlap between word lists: n-gram counts and longest common subsequences (LCS)."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence


def count_ngrams(words: Sequence[str], order: int) -> Counter[tuple[str, ...]]:
    """Return how often each n-gram of length `order` occurs in `words`.

    >>> count_ngrams("a b a b".split(), 2)
    Counter({('a', 'b'): 2, ('b', 'a'): 1})
    """
    return Counter(zip(*[words[start:] for start in range(order)], strict=False))


def compute_lcs_length(first: Sequence[str], second: Sequence[str]) -> int:
    """Return the length of the longest common subsequence of `first` and `second`.

    The algorithm is bit-parallel: one integer holds a row of the dynamic programming table.

    >>> compute_lcs_length("a b c d".split(), "b x d a".split())
    2
    """
    position_masks: dict[str, int] = {}
    for position, word in enumerate(first):
        position_masks[word] = position_masks.get(word, 0) | 1 << position
    row = full_mask = (1 << len(first)) - 1
    for word in second:
        if matched := row & position_masks.get(word, 0):
            row = ((row + matched) | (row - matched)) & full_mask
    return len(first) - row.bit_count()


def compute_lcs_lengths(queries: Iterable[Sequence[str]], words: Sequence[str]) -> list[int]:
    """Return the length of each query's longest common subsequence with `words`.

    `words` is indexed once, so the time for a short query does not grow with its length.

    >>> compute_lcs_lengths([["b", "a"], ["d", "b"], ["y"]], "b x d a".split())
    [2, 1, 0]
    """
    positions: dict[str, list[int]] = {}
    for position, word in enumerate(words):
        positions.setdefault(word, []).append(position)
    # The index takes up to len(query) ** 2 steps for a query, and a scan takes len(words).
    return [
        _compute_indexed_lcs_length(query, positions)
        if len(query) ** 2 < len(words)
        else compute_lcs_length(query, words)
        for query in queries
    ]


def _compute_indexed_lcs_length(query: Sequence[str], positions: dict[str, list[int]]) -> int:
    """Return the LCS length of `query` and a text, given each word's sorted `positions` in it."""
    # Hunt and Szymanski's thresholds: ends[k] is the earliest end of a match of k + 1 words.
    ends: list[int] = []
    for word in query:
        occurrences = positions.get(word, ())
        index = 0
        while index < len(occurrences):
            position = occurrences[index]
            length = bisect_left(ends, position)
            if length == len(ends):
                ends.append(position)
                break
            index = bisect_right(occurrences, ends[length])
            ends[length] = position
    return len(ends)


def compute_f_score(precision: float, recall: float, beta: float = 1) -> float:
    """Return the F-beta score, or 0 if `precision` or `recall` is 0."""
    if not (precision and recall):
        return 0.0
    return (1 + beta**2) * precision * recall / (recall + beta**2 * precision)
