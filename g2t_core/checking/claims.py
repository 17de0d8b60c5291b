"""`Claims`: turns a graph and its text into pairs that fit the entailment model's input."""

from collections.abc import Iterable

from g2t_core.checking.classifier import EntailmentClassifier, Pair
from g2t_core.checking.phrases import BOOLEANS
from g2t_core.checking.premises import PremiseIndex
from g2t_core.checking.pronouns import resolve_pronouns
from g2t_core.checking.words import normalize_text
from g2t_core.graph import Graph, Triple
from g2t_core.graph.levi import split_relation_words
from g2t_core.graph.templates import write_template_text

Passage = tuple[str, ...]
"""Consecutive sentences that are judged together."""

_PREMISE_FRACTION = 3 / 8
"""Of the model's input length. A hypothesis gets half as many tokens."""


class Claims:
    """The facts and sentences of one text. An AMR, an empty graph or an empty text has none."""

    def __init__(self, graph: Graph, text: str, classifier: EntailmentClassifier) -> None:
        premise_tokens = int(classifier.max_tokens * _PREMISE_FRACTION)
        self._hypothesis_tokens = premise_tokens // 2

        def split_pieces(sentence: str) -> list[tuple[str, int]]:
            """Return `sentence` in pieces that fit a hypothesis, with their token counts."""
            return classifier.split_text(normalize_text(sentence), self._hypothesis_tokens)

        sentences = resolve_pronouns(graph, text) if graph.triples and not graph.amr else {}
        facts = graph.triples if sentences else ()
        self._sentence_pieces = {key: split_pieces(each) for key, each in sentences.items()}
        self._fact_pieces = {fact: split_pieces(_state_fact(fact)) for fact in facts}
        other_names = filter(None, (graph.title, *graph.isolated_entities))
        graph_pieces = [*map(split_pieces, other_names), *self._fact_pieces.values()]
        self._text_index, self._graph_index = (
            PremiseIndex([piece for group in groups for piece in group], premise_tokens)
            for groups in (self._sentence_pieces.values(), graph_pieces)
        )

    def build_fact_pairs(self) -> dict[Triple, list[Pair]]:
        """Return the pairs that hold if the text states each fact."""
        return {
            fact: [(self._text_index.select_premise(piece), piece) for piece, _ in pieces]
            for fact, pieces in self._fact_pieces.items()
        }

    def build_passage_pairs(self) -> dict[Passage, list[Pair]]:
        """Return the pairs that hold if the graph supports each passage of the text."""
        passages: list[Passage] = []
        free_tokens = 0
        for sentence, pieces in self._sentence_pieces.items():
            token_count = sum(count for _, count in pieces)
            if not passages or token_count > free_tokens:
                passages.append(())
                free_tokens = self._hypothesis_tokens
            passages[-1] += (sentence,)
            free_tokens -= token_count
        return {passage: self._pair_with_graph(passage) for passage in passages}

    def build_remainder_pairs(self, passages: Iterable[Passage]) -> dict[str, list[Pair]]:
        """Return for each sentence of `passages` the pairs for its passage without it."""
        return {
            sentence: self._pair_with_graph(passage[:index] + passage[index + 1 :])
            for passage in passages
            if len(passage) > 1
            for index, sentence in enumerate(passage)
        }

    def _pair_with_graph(self, passage: Passage) -> list[Pair]:
        """Return one pair for `passage`, or one for each piece of a sentence that is too long."""
        pieces = [piece for sentence in passage for piece, _ in self._sentence_pieces[sentence]]
        hypotheses = [" ".join(pieces)] if len(passage) > 1 else pieces
        return [(self._graph_index.select_premise(each), each) for each in hypotheses]


def _state_fact(fact: Triple) -> str:
    """Return `fact` as a sentence. The model does not read "is false" as a negation.

    >>> _state_fact(("Lumo", "hasTouchscreen", "false")), _state_fact(("Lumo", "in stock", "yes"))
    ('Lumo has no touchscreen.', 'Lumo is in stock.')
    """
    head, relation, tail = fact
    if tail.lower() not in BOOLEANS:
        return write_template_text(Graph((fact,)))
    words = split_relation_words(relation)
    is_adjective = words.startswith(("is ", "in ", "on ")) or words.endswith(("ed", "ble", "proof"))
    verb, negation = ("is", "not ") if is_adjective else ("has", "no ")
    predicate = words.removeprefix("is ").removeprefix("has ")
    return f"{head} {verb} {'' if BOOLEANS[tail.lower()] else negation}{predicate}."
