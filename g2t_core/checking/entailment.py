"""Checks texts with the rules and an entailment model, after Dušek and Kasner (2020).

The text must entail each fact, and the facts must entail the text.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from g2t_core.checking import DEFAULT_ENTAILMENT_MODEL
from g2t_core.checking.claims import Claims
from g2t_core.checking.classifier import EntailmentClassifier, Pair
from g2t_core.checking.evidence import PASSAGE_THRESHOLD, Evidence, build_findings
from g2t_core.checking.findings import Findings
from g2t_core.checking.rules import check_rules
from g2t_core.graph import Graph

Key = TypeVar("Key")

_CHUNK_SIZE = 64


class EntailmentChecker:
    """Checks texts against graphs. `model_name` is a hub name or a directory.

    Raises:
        UserError: The model cannot be loaded onto `device`, or is not an entailment model.
    """

    def __init__(
        self, model_name: str = DEFAULT_ENTAILMENT_MODEL, device: str | None = None
    ) -> None:
        self.classifier = EntailmentClassifier(model_name, device)

    def check_texts(self, graphs: Sequence[Graph], texts: Sequence[str]) -> list[Findings]:
        """Return the findings of the rules and the model for each graph and its text.

        An AMR or a graph without triples is checked by the rules alone.
        """
        return list(self.iter_findings(zip(graphs, texts, strict=True)))

    def iter_findings(self, items: Iterable[tuple[Graph, str]]) -> Iterator[Findings]:
        """Yield the findings for each graph and its text, holding few items in memory."""
        return map(build_findings, self.iter_evidence(items))

    def iter_evidence(self, items: Iterable[tuple[Graph, str]]) -> Iterator[Evidence]:
        """Yield the findings of the rules and the model's log-odds for each graph and its text."""
        items = iter(items)
        while chunk := list(islice(items, _CHUNK_SIZE)):
            yield from self._collect_chunk(chunk)

    def _collect_chunk(self, items: list[tuple[Graph, str]]) -> list[Evidence]:
        """Return the evidence for `items`, whose pairs share the model's batches."""
        claims = [Claims(graph, text, self.classifier) for graph, text in items]
        fact_odds = self._judge_claims([each.build_fact_pairs() for each in claims])
        passage_odds = self._judge_claims([each.build_passage_pairs() for each in claims])
        # The model rejects many correct sentences that stand alone, so each is left out in turn.
        remainder_odds = self._judge_claims(
            [
                each.build_remainder_pairs(key for key in odds if odds[key] < PASSAGE_THRESHOLD)
                for each, odds in zip(claims, passage_odds, strict=True)
            ]
        )
        return [
            Evidence(graph, text, check_rules(graph, text), facts, passages, remainders)
            for (graph, text), facts, passages, remainders in zip(
                items, fact_odds, passage_odds, remainder_odds, strict=True
            )
        ]

    def _judge_claims(self, all_claims: list[dict[Key, list[Pair]]]) -> list[dict[Key, float]]:
        """Return the log-odds of each claim of each text, which are the lowest among its pairs."""
        pairs = [pair for claims in all_claims for each in claims.values() for pair in each]
        log_odds = dict(zip(pairs, self.classifier.compute_log_odds(pairs), strict=True))
        return [
            {key: min(map(log_odds.__getitem__, each)) for key, each in claims.items()}
            for claims in all_claims
        ]
