"""`PremiseIndex`: selects the part of a long text or a large graph that concerns a hypothesis."""

from collections import defaultdict
from collections.abc import Sequence

from g2t_core.checking.words import list_content_stems

_MAX_PASSAGES_PER_STEM = 32
"""A stem that more passages have selects only the first ones, which keeps the time linear."""


class PremiseIndex:
    """Passages with their token counts, of which a premise holds at most `max_tokens`."""

    def __init__(self, passages: Sequence[tuple[str, int]], max_tokens: int) -> None:
        self._passages = passages
        self._max_tokens = max_tokens
        self._is_short = sum(token_count for _, token_count in passages) <= max_tokens
        self._indices_by_stem: dict[str, list[int]] = defaultdict(list)
        for index, (passage, _) in enumerate(passages):
            for stem in set(list_content_stems(passage)):
                self._indices_by_stem[stem].append(index)

    def select_premise(self, hypothesis: str) -> str:
        """Return all passages if they fit, and otherwise those that share the rarest words.

        >>> passages = [("Ada is a pilot.", 5), ("Ada has a cat.", 5), ("Ada lives in Oslo.", 5)]
        >>> PremiseIndex(passages, 10).select_premise("The home of Ada is Oslo.")
        'Ada is a pilot. Ada lives in Oslo.'
        """
        if self._is_short:
            return " ".join(passage for passage, _ in self._passages)
        relevance = defaultdict(float, {0: 0.0})
        for stem in dict.fromkeys(list_content_stems(hypothesis)):
            indices = self._indices_by_stem.get(stem, [])
            for index in indices[:_MAX_PASSAGES_PER_STEM]:
                relevance[index] += 1 / len(indices)
        selected_indices = []
        free_tokens = self._max_tokens
        for index in sorted(relevance, key=lambda index: (-relevance[index], index)):
            if self._passages[index][1] <= free_tokens:
                selected_indices.append(index)
                free_tokens -= self._passages[index][1]
        return " ".join(self._passages[index][0] for index in sorted(selected_indices))
