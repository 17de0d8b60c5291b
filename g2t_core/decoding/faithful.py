"""Faithful generation: plan parts, select a checked candidate for each, and repair the others.

Each round decodes the open parts of all graphs together. A repair replaces a part by parts with
fewer triples, so the rounds end, at the latest with template sentences.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import TYPE_CHECKING, NamedTuple

from g2t_core.checking.findings import Findings
from g2t_core.checking.phrases import BOOLEANS
from g2t_core.checking.rules import check_rules
from g2t_core.decoding.batches import Prediction, ProgressCallback
from g2t_core.decoding.description import Description, TextChecker
from g2t_core.graph import Graph, Triple
from g2t_core.graph.connected_parts import split_into_connected_parts
from g2t_core.graph.partition import partition_graph
from g2t_core.graph.templates import write_template_text

if TYPE_CHECKING:
    from g2t_core.decoding.generator import Generator

MIN_STATED_FRACTION = 0.5
"""A text that only omits facts is kept and completed if it states this fraction of them."""


class _Candidate(NamedTuple):
    """A complete text from the beam search, with its findings."""

    text: str
    findings: Findings


@dataclass
class _Part:
    """A node in the plan of one graph. Its text precedes those of its `children`."""

    graph: Graph
    text: str = ""
    children: list["_Part"] = field(default_factory=list)
    findings: Findings | None = None
    """The findings for `text`, if it is the model's and describes all of `graph`."""
    is_template: bool = False
    is_truncated: bool = False

    def iter_parts(self) -> Iterator["_Part"]:
        """Yield this part and its descendants, in the order of their texts."""
        yield self
        for child in self.children:
            yield from child.iter_parts()


class _RuleChecker:
    """The `TextChecker` that needs no model."""

    def check_texts(self, graphs: Sequence[Graph], texts: Sequence[str]) -> list[Findings]:
        return list(map(check_rules, graphs, texts))


def describe_faithfully(
    generator: "Generator",
    graphs: Sequence[Graph],
    checker: TextChecker | None = None,
    on_progress: ProgressCallback = lambda fraction: None,
) -> list[Description]:
    """Return a description of each graph that states all of its values.

    An AMR is neither planned nor repaired, because its triples are not separate facts.

    Args:
        checker: None checks with the rules.
        on_progress: Receives the progress of the first round, and 1 during the repairs.
    """
    checker = checker or _RuleChecker()
    roots = [_Part(graph) for graph in graphs]
    open_parts = [part for root in roots for part in _plan_part(generator, root)]
    callbacks = chain([on_progress], repeat(lambda fraction: on_progress(1)))
    while open_parts:
        part_graphs = [part.graph for part in open_parts]
        beams = generator.search_candidates(part_graphs, generator.config.beams, next(callbacks))
        checked_beams = _check_candidates(part_graphs, beams, checker)
        for part, beam, candidates in zip(open_parts, beams, checked_beams, strict=True):
            if candidates and candidates[-1].findings.is_clean:
                part.text, part.findings = candidates[-1]
            elif part.graph.amr:
                part.text, part.is_truncated = beam[0]
            else:
                _repair_part(generator, part, candidates)
        open_parts = [
            child for part in open_parts for child in part.children if not child.is_template
        ]
    return _assemble_descriptions(roots, checker)


def _plan_part(generator: "Generator", part: _Part) -> list[_Part]:
    """Split `part` if it is too large for the model, and return the parts to decode."""
    graph = part.graph
    if graph.amr:
        subgraphs = partition_graph(graph, generator.is_within_token_limit)
        part.children = [*map(_Part, subgraphs)] if len(subgraphs) > 1 else []
        return part.children or [part]
    manifest = generator.manifest
    # Half of a graph must not be smaller than those that the model was trained on.
    part_size = max(manifest.median_graph_size, 2 * manifest.min_graph_size - 1)
    if len(graph.triples) <= max(manifest.max_graph_size, part_size):
        if generator.is_within_token_limit(graph):
            return [part]
        if len(graph.triples) <= 1:
            _apply_template(generator, part)
            return []
        part_size = math.ceil(len(graph.triples) / 2)
    part.children = [*map(_Part, split_into_connected_parts(graph, part_size))]
    return [leaf for child in part.children for leaf in _plan_part(generator, child)]


def _check_candidates(
    graphs: Sequence[Graph], beams: Sequence[Sequence[Prediction]], checker: TextChecker
) -> list[list[_Candidate]]:
    """Return the complete texts of each beam with their findings, up to the first clean one."""
    texts = [
        list(dict.fromkeys(text for text, is_truncated in beam if text and not is_truncated))
        for beam in beams
    ]
    candidates: list[list[_Candidate]] = [[] for _ in graphs]
    rows = list(range(len(graphs)))
    rank = 0
    while rows := [row for row in rows if rank < len(texts[row])]:
        ranked_texts = [texts[row][rank] for row in rows]
        all_findings = checker.check_texts([graphs[row] for row in rows], ranked_texts)
        for row, text, findings in zip(rows, ranked_texts, all_findings, strict=True):
            candidates[row].append(_Candidate(text, findings))
        rows = [row for row in rows if not candidates[row][-1].findings.is_clean]
        rank += 1
    return candidates


def _repair_part(generator: "Generator", part: _Part, candidates: Sequence[_Candidate]) -> None:
    """Give `part`, which has no clean candidate, smaller children or a template text."""
    graph = part.graph
    if len(graph.triples) <= 1:
        _apply_template(generator, part)
        return
    if kept := _select_incomplete_candidate(graph, candidates):
        part.text = kept.text
        entities = tuple(name for name in graph.entities if name in kept.findings.omitted_values)
        remainder = Graph(kept.findings.omitted_facts, entities)
        subgraphs = split_into_connected_parts(remainder, len(remainder.triples))
    else:
        subgraphs = split_into_connected_parts(graph, math.ceil(len(graph.triples) / 2))
    part.children = [*map(_Part, subgraphs)]
    for child in part.children:
        # A model that was trained only on larger graphs invents the attributes that it misses.
        if len(child.graph.triples) < generator.manifest.min_graph_size:
            _apply_template(generator, child)


def _select_incomplete_candidate(
    graph: Graph, candidates: Sequence[_Candidate]
) -> _Candidate | None:
    """Return the most complete candidate whose only fault is to omit a few facts, if any."""
    max_omitted_count = (1 - MIN_STATED_FRACTION) * len(graph.triples)
    eligible = (
        candidate
        for candidate in candidates
        if 0 < len(candidate.findings.omitted_facts) <= max_omitted_count
        and not candidate.findings.unsupported_values
        and not candidate.findings.unsupported_sentences
        and all(_is_absent(fact, candidate) for fact in candidate.findings.omitted_facts)
    )
    return min(eligible, key=lambda candidate: len(candidate.findings.omitted_facts), default=None)


def _is_absent(fact: Triple, candidate: _Candidate) -> bool:
    """Return whether `candidate` is silent on its omitted `fact`, and does not misstate it."""
    head, relation, tail = fact
    if tail.lower() not in BOOLEANS:
        return tail in candidate.findings.omitted_values
    opposite = Graph(((head, relation, str(not BOOLEANS[tail.lower()])),))
    return bool(check_rules(opposite, candidate.text).omitted_facts)


def _apply_template(generator: "Generator", part: _Part) -> None:
    """State all facts of `part` in template sentences."""
    part.text = write_template_text(part.graph, generator.manifest.read_config.language)
    part.is_template = True


def _assemble_descriptions(roots: Sequence[_Part], checker: TextChecker) -> list[Description]:
    """Join the texts of each root's parts, and check every text that has no findings yet."""
    descriptions = [_join_parts(root) for root in roots]
    rows = [row for row, root in enumerate(roots) if root.findings is None]
    all_findings = checker.check_texts(
        [roots[row].graph for row in rows], [descriptions[row].text for row in rows]
    )
    for row, findings in zip(rows, all_findings, strict=True):
        descriptions[row] = replace(descriptions[row], findings=findings)
    return descriptions


def _join_parts(root: _Part) -> Description:
    """Return the description that consists of the texts of `root` and its descendants."""
    parts = [part for part in root.iter_parts() if part.text]
    return Description(
        " ".join(part.text for part in parts),
        root.findings,
        tuple(triple for part in parts if part.is_template for triple in part.graph.triples),
        any(part.is_truncated for part in parts),
    )
