"""Decides which facts a text states, from the mentions of their values."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from itertools import islice, takewhile

from g2t_core.checking.graph_index import Fact
from g2t_core.checking.mentions import Mention, TextIndex
from g2t_core.checking.phrases import Phrase
from g2t_core.checking.words import stem_word

_NEGATIONS = frozenset(
    {"no", "not", "non", "never", "without", "lack", "lacks", "lacking", "cannot", "nor", "out"}
)
_PRONOUNS = ("it", "its", "he", "his", "him", "she", "her", "they", "their", "this", "both")
_RESPECTIVELY = stem_word("respectively")
"""With this word, a value need not stand beside its relation."""
_DENIALS = ("not", "never")
_MAX_CONTEXT_TOKENS = 40
_MAX_LABEL_TOKENS = 3


def find_omissions(text: TextIndex) -> tuple[list[Fact], list[str]]:
    """Return the facts that `text` does not state, and the values that it does not mention."""
    graph = text.graph
    entity_mentions = {name: _find_value(text, each) for name, each in graph.entities.items()}
    facts_by_value: dict[Hashable, list[Fact]] = defaultdict(list)
    for fact in graph.facts:
        _, relation, tail = fact.triple
        facts_by_value[tail if fact.boolean is None else (relation, fact.boolean)].append(fact)
    omitted_values = {name for name, mentions in entity_mentions.items() if not mentions}
    mentions_by_fact = {fact: _find_value(text, fact.phrases) for fact in graph.facts}
    context = _Context(text, entity_mentions, mentions_by_fact)
    stated_facts: set[Fact] = set()
    for facts in facts_by_value.values():
        mentioned_facts = [fact for fact in facts if mentions_by_fact[fact]]
        if mentioned_facts:
            mentions = context.select_mentions(mentions_by_fact[mentioned_facts[0]], facts)
            stated_facts.update(context.select_stated_facts(mentioned_facts, mentions))
        elif facts[0].boolean is None and not entity_mentions.get(facts[0].triple[2]):
            omitted_values.add(facts[0].triple[2])
    omitted_facts = [
        fact for fact in graph.facts if fact not in stated_facts or fact.triple[0] in omitted_values
    ]
    names = (name for fact in graph.facts for name in fact.triple[::2])
    ordered_names = dict.fromkeys((*names, *graph.entities))
    return omitted_facts, [name for name in ordered_names if name in omitted_values]


def _find_value(text: TextIndex, phrases: tuple[Phrase, ...]) -> list[Mention]:
    """Return the mentions of the rarest of `phrases`, which are none unless all are mentioned."""
    return min(map(text.find_mentions, phrases), key=len)


class _Context:
    """Reads the words around a mention, to tell which fact it belongs to."""

    def __init__(
        self,
        text: TextIndex,
        entity_mentions: dict[str, list[Mention]],
        mentions_by_fact: dict[Fact, list[Mention]],
    ) -> None:
        self._text = text
        self._entity_mentions = entity_mentions
        self._sentences_by_head: dict[str, set[int]] = {}
        self._is_negation_expected = not _NEGATIONS.isdisjoint(text.graph.stems) or any(
            fact.boolean is False for fact in text.graph.facts
        )
        tail_mentions = {
            fact.triple[2]: mentions
            for fact, mentions in mentions_by_fact.items()
            if fact.boolean is None and fact.triple[2] not in entity_mentions
        }
        self._tail_indices = {
            index
            for mentions in tail_mentions.values()
            for mention in mentions
            for index in range(mention.start, mention.end)
        }

    def select_mentions(self, mentions: list[Mention], facts: list[Fact]) -> list[Mention]:
        """Return the `mentions` of the tail of `facts` that their context does not contradict."""
        if facts[0].boolean is not None:
            return [each for each in mentions if self._is_negated(each) != facts[0].boolean]
        mentions = [mention for mention in mentions if not self._follows_negation(mention)]
        if _RESPECTIVELY in self._text.indices_by_stem:
            return mentions
        own_relations = {fact.relation_stems for fact in facts}
        own_stems = frozenset().union(*own_relations)
        kind = facts[0].kind
        relations_by_stem = self._text.graph.relations_by_stem[kind]

        def has_other_relation(mention: Mention) -> bool:
            """Return whether the words around `mention` name another relation, and not its own."""
            stems = self._collect_context_stems(mention, own_stems)
            # Many words surround a name, so only those directly before it can label it.
            label = [*stems] if kind == "measurement" else self._collect_label_stems(mention)
            return any(
                stems & own_stems <= relation <= set(label)
                for stem in label
                for relation in relations_by_stem.get(stem, ())
                if relation not in own_relations and (kind == "measurement" or label[0] in relation)
            )

        return [each for each in mentions if each.is_shared or not has_other_relation(each)]

    def select_stated_facts(self, facts: list[Fact], mentions: list[Mention]) -> list[Fact]:
        """Return those of `facts`, which have one tail, that its `mentions` state.

        With fewer mentions than facts, a fact needs the words that distinguish it from the others.
        """
        mention_count = sum(not mention.is_shared for mention in mentions)
        if mention_count >= len(facts):
            return facts
        if not mentions:
            return []
        head_counts = Counter(fact.triple[0] for fact in facts)
        stem_counts = Counter(
            (fact.triple[0], stem) for fact in facts for stem in fact.relation_stems
        )
        sentences = self._find_sentences(mentions)
        has_pronoun = any(
            self._text.sentence_indices[index] in sentences
            for pronoun in _PRONOUNS
            for index in self._text.indices_by_stem.get(pronoun, ())
        )

        def is_distinguished(fact: Fact) -> bool:
            """Return whether the text has the head and relation words that `fact` needs."""
            head = fact.triple[0]
            if len(head_counts) > 1 and not has_pronoun and not self._has_head(sentences, head):
                return False
            stems = [stem for stem in fact.relation_stems if stem_counts[head, stem] == 1]
            if not stems or (head_counts[head] == 1 and mention_count):
                return True
            return any(stem in self._text.indices_by_stem for stem in stems)

        ranked_facts = sorted(facts, key=is_distinguished, reverse=True)
        return ranked_facts[: max(mention_count, sum(map(is_distinguished, facts)))]

    def _find_sentences(self, mentions: list[Mention]) -> set[int]:
        """Return the indices of the sentences that have `mentions`."""
        return {self._text.sentence_indices[each.start] for each in mentions if each.end}

    def _has_head(self, sentences: set[int], head: str) -> bool:
        """Return whether one of `sentences` mentions `head`."""
        if head not in self._sentences_by_head:
            self._sentences_by_head[head] = self._find_sentences(self._entity_mentions[head])
        return not sentences.isdisjoint(self._sentences_by_head[head])

    def _is_negated(self, mention: Mention) -> bool:
        """Return whether the clause of `mention` denies it: "has no X", or "X is false"."""
        before, after = (
            [
                self._text.tokens[index].key
                for index in self._iter_clause(start, step)
                if not self._text.is_claimed[index]
            ]
            for start, step in ((mention.start, -1), (mention.end - 1, 1))
        )
        is_denied_after = "false" in after or "not" in after or after[-1:] == ["no"]
        return is_denied_after or not _NEGATIONS.isdisjoint(before)

    def _follows_negation(self, mention: Mention) -> bool:
        """Return whether a "not" that the graph does not account for precedes `mention`."""
        if self._is_negation_expected or not any(map(self._text.indices_by_stem.get, _DENIALS)):
            return False
        keys = {self._text.tokens[index].key for index in self._iter_clause(mention.start, -1)}
        return not keys.isdisjoint(_DENIALS) and keys.isdisjoint(("must", "should", "only"))

    def _collect_context_stems(self, mention: Mention, own_stems: frozenset[str]) -> set[str]:
        """Return the stems in the clause of `mention`, as far as the next tail on each side."""
        stems = set()
        for start, step in ((mention.start, -1), (mention.end - 1, 1)):
            for index in self._iter_clause(start, step):
                if index in self._tail_indices:
                    break
                if not self._text.is_claimed[index] or self._text.stems[index] in own_stems:
                    stems.add(self._text.stems[index])
        return stems

    def _collect_label_stems(self, mention: Mention) -> list[str]:
        """Return the stems before the "is" or "by" that precedes `mention`, nearest first."""
        text = self._text
        indices = self._iter_clause(mention.start, -1)
        link_index = next(indices, None)
        is_linked = link_index is not None and text.tokens[link_index].key in ("is", "was", "by")
        # In "created by American Ada Lund", the label belongs to the second name.
        next_index = next(self._iter_clause(mention.end - 1, 1), None)
        if not is_linked or (next_index is not None and text.is_claimed[next_index]):
            return []
        label_indices = takewhile(lambda index: not text.is_claimed[index], indices)
        return [text.stems[index] for index in islice(label_indices, _MAX_LABEL_TOKENS)]

    def _iter_clause(self, start: int, step: int) -> Iterator[int]:
        """Yield the indices of the clause after `start`, or before it if `step` is -1."""
        clause_indices = self._text.clause_indices
        for index in range(start + step, start + step * _MAX_CONTEXT_TOKENS, step):
            is_in_text = 0 <= index < len(self._text.tokens)
            if not is_in_text or clause_indices[index] != clause_indices[start]:
                return
            yield index
