"""Checks a text against its graph by rules, which are fast and need no model.

The rules compare values. They miss invented claims and most wrong relations.
"""

import calendar
from decimal import Decimal

from g2t_core.checking.dates import Date
from g2t_core.checking.findings import Findings
from g2t_core.checking.graph_index import GraphIndex, index_graph
from g2t_core.checking.literals import Literal
from g2t_core.checking.mentions import TextIndex
from g2t_core.checking.omissions import find_omissions
from g2t_core.checking.quantities import Quantity
from g2t_core.checking.words import stem_word
from g2t_core.graph import Graph


def check_rules(graph: Graph, text: str) -> Findings:
    """Return the facts and values of `graph` that `text` omits, and the literals that it invents.

    The score is the fraction of facts that are stated, where each unsupported value counts as one
    more fact that is not. It is 1 exactly if there are no findings.

    >>> graph = Graph((("Ada Lund", "born", "1982-07-23"), ("Ada Lund", "height", "170 cm")))
    >>> check_rules(graph, "Ada Lund, born on 23 July 1982, is 1.7 metres tall.").is_clean
    True
    >>> check_rules(graph, "Ada Lund, born on 23 July 1982, is 170 mm tall.").list_problems()
    ["omits '170 cm'", '170 mm is not in the graph']
    """
    graph_index = index_graph(graph)
    text_index = TextIndex(graph_index, text)
    omitted_facts, omitted_values = find_omissions(text_index)
    unsupported_values = _find_unsupported_values(text_index)
    isolated_entities = graph_index.entities.keys() - graph_index.heads
    expected_count = len(graph_index.facts) + len(isolated_entities)
    omitted_count = len(omitted_facts) + len(isolated_entities.intersection(omitted_values))
    total_count = expected_count + len(unsupported_values)
    return Findings(
        (expected_count - omitted_count) / total_count if total_count else 1.0,
        tuple(fact.triple for fact in omitted_facts),
        tuple(omitted_values),
        unsupported_values,
    )


def _find_unsupported_values(text: TextIndex) -> tuple[str, ...]:
    """Return the distinct literals of `text` that its graph lacks, as the text writes them."""
    spellings = (
        text.text[start:end]
        for literal, start, end in text.literals
        if not _is_supported(literal, text.graph)
    )
    return tuple(dict.fromkeys(spellings))


def _is_supported(literal: Literal, graph: GraphIndex) -> bool:
    """Return whether `graph` has `literal`, or has what it follows from."""
    for index in (graph.value_literals, graph.other_literals):
        if any(candidate.supports(literal) for candidate in index.find_candidates(literal)):
            return True
    if isinstance(literal, Date):  # The graph may have its parts as separate values.
        year, month, day = literal.readings[0]
        has_month_name = stem_word(calendar.month_name[month].lower()) in graph.stems
        parts = filter(None, (year, None if has_month_name else month, day))
        return all(_is_supported(Quantity(Decimal(part)), graph) for part in parts)
    # "One of", "first flew" and "per second" count nothing, and "three colours" counts a list.
    return literal.is_in_words and (literal.value <= 2 or literal.value in graph.list_lengths)
