"""A strict string check that shares no code with the rules that faithful generation optimises.

It accepts no paraphrase or abbreviation, so it also flags correct texts, including references.
"""

import calendar
import re

from anyascii import anyascii

from g2t_core.graph import Graph

_TOKEN = re.compile(r"(?<![\w.])-(?=\d)|\d+(?:\.\d+)?|[a-z]+")
_ISO_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)")


def list_missing_values(graph: Graph, text: str) -> list[str]:
    """Return the names in `graph` whose words and numbers do not occur in `text` in sequence.

    A date may be written with the name of its month.

    >>> graph = Graph((("Ada Lund", "born", "1982-07-03"), ("Ada Lund", "fee", "1200.0")))
    >>> list_missing_values(graph, "Lund, born July 3rd, 1982, charges 1,200.")
    ['Ada Lund']
    """
    normalized_text = _normalize_text(text)
    return [
        name
        for name in graph.names
        if not any(_normalize_text(form) in normalized_text for form in _list_forms(name))
    ]


def list_added_numbers(graph: Graph, text: str) -> list[str]:
    """Return the numbers that `text` has in digits and `graph` does not have.

    >>> list_added_numbers(Graph((("Ada", "height", "1.70 m"),)), "Ada, 31, is 1.7 m tall.")
    ['31']
    """
    graph_tokens = _normalize_text(" ".join(map(" ".join, graph.triples))).split()
    numbers = (token for token in _normalize_text(text).split() if token[0].isdigit())
    return [number for number in numbers if number not in graph_tokens]


def _list_forms(name: str) -> list[str]:
    """Return `name` and, if it is an ISO date, its usual English forms."""
    if not (match := _ISO_DATE.fullmatch(name.strip('"'))):
        return [name]
    year, month, day = match[1], calendar.month_name[int(match[2])], match[3]
    return [name, f"{day} {month} {year}", f"{day} of {month} {year}", f"{month} {day} {year}"]


def _normalize_text(text: str) -> str:
    """Return the lower-case words, signs and numbers of `text`, each between spaces."""
    text = re.sub(r"(?<=\d)(,(?=\d{3})|(st|nd|rd|th)\b)", "", anyascii(text).lower())
    tokens = (f"{float(t):.15g}" if t[0].isdigit() else t for t in _TOKEN.findall(text))
    return f" {' '.join(tokens)} "
