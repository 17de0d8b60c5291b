"""Combines the findings of the rules with the entailment model's log-odds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod, tanh
from statistics import fmean

from g2t_core.checking.claims import Passage
from g2t_core.checking.findings import Findings
from g2t_core.checking.words import list_content_stems
from g2t_core.graph import Graph, Triple

SCORE_WEIGHTS = (0.44, 0.29, 0.27)
"""Of the terms of `compute_features`. `python -m benchmarks.checker` fits them to ratings."""
FACT_THRESHOLD = -6.5
"""The log-odds below which a fact counts as omitted."""
PASSAGE_THRESHOLD = -2.0
"""The log-odds below which a passage is searched for an unsupported sentence."""
_MIN_SENTENCE_EFFECT = 4.0
"""The amount by which an unsupported sentence lowers the log-odds of its passage."""
_TEMPERATURE = 4
"""The model's own probabilities are nearly all 0 or 1, and agree less with people's ratings."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """What the rules and the model report about one text."""

    graph: Graph
    text: str
    rule_findings: Findings
    fact_log_odds: dict[Triple, float]
    """That the text entails each fact. Empty if the model was not run."""
    passage_log_odds: dict[Passage, float]
    """That the facts entail each passage of the text."""
    remainder_log_odds: dict[str, float]
    """For each sentence of a passage below `PASSAGE_THRESHOLD`: that they entail the others."""


def build_findings(evidence: Evidence) -> Findings:
    """Return the findings of the rules, with the model's additions and the combined score."""
    if not evidence.fact_log_odds:
        return evidence.rule_findings
    omitted_facts = set(evidence.rule_findings.omitted_facts)
    return replace(
        evidence.rule_findings,
        score=sum(map(prod, zip(SCORE_WEIGHTS, compute_features(evidence), strict=True))),
        omitted_facts=tuple(
            fact
            for fact, log_odds in evidence.fact_log_odds.items()
            if fact in omitted_facts or log_odds < FACT_THRESHOLD
        ),
        unsupported_sentences=tuple(_iter_unsupported_sentences(evidence)),
    )


def _iter_unsupported_sentences(evidence: Evidence) -> Iterator[str]:
    """Yield the sentence of each unsupported passage without which it is most likely entailed."""
    for passage, log_odds in evidence.passage_log_odds.items():
        remainders = {each: evidence.remainder_log_odds.get(each, 0.0) for each in passage}
        sentence = max(remainders, key=remainders.__getitem__)
        if max(remainders[sentence], 0.0) - log_odds > _MIN_SENTENCE_EFFECT:
            yield sentence


def compute_features(evidence: Evidence) -> tuple[float, float, float]:
    """Return the value coverage, and the mean entailment of the facts and of the passages."""
    return (
        _compute_value_coverage(evidence),
        fmean([*map(_convert_to_probability, evidence.fact_log_odds.values())] or [0]),
        fmean([*map(_convert_to_probability, evidence.passage_log_odds.values())] or [0]),
    )


def _compute_value_coverage(evidence: Evidence) -> float:
    """Return the fraction of values that are mentioned, with up to half a point for part of one.

    Each unsupported value counts as one more value that is not mentioned.
    """
    findings = evidence.rule_findings
    text_stems = set(list_content_stems(evidence.text))
    value_count = len(evidence.graph.names)
    points = float(value_count - len(findings.omitted_values))
    for value in findings.omitted_values:
        if stems := set(list_content_stems(value)):
            points += len(stems & text_stems) / len(stems) / 2
    return points / (value_count + len(findings.unsupported_values))


def _convert_to_probability(log_odds: float) -> float:
    """Return the logistic function of `log_odds` at `_TEMPERATURE`."""
    return (1 + tanh(log_odds / _TEMPERATURE / 2)) / 2
