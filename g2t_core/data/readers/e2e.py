"""The E2E dataset's table: a meaning representation (`mr`) and a reference (`ref`) on each row."""

import logging
import re
import reprlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from g2t_core.data.field_names import normalize_name
from g2t_core.data.readers.grid import Header, Row, check_row_width, parse_names
from g2t_core.data.readers.text_io import add_error_location
from g2t_core.data.records import build_graph
from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph

UNNAMED_HEAD = "it"
"""The head of the triples of a meaning representation that has no `name` attribute."""
_MR_NAMES = ("mr", "meaning representation")
_REFERENCE_NAME = re.compile(r"(ref|(human )?reference|text|target) ?\d*")
_ATTRIBUTE = re.compile(r"([^\[\],]+)\[([^\[\]]*)\]\s*(?:,|$)")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class E2EColumns:
    """Column indexes by role."""

    header: Header
    mr: int
    texts: list[int]

    @property
    def required(self) -> list[int]:
        """Return the indexes of the columns that a complete row fills."""
        return [self.mr, *self.texts[:1]]


def match_e2e_columns(header: Header) -> E2EColumns | None:
    """Return the roles of the columns, or None if `header` has no `mr` column."""
    names = [normalize_name(name) for name in header.names]
    mr_indexes = [index for index, name in enumerate(names) if name in _MR_NAMES]
    if len(mr_indexes) > 1:
        raise UserError("two columns could be the mr; rename one")
    texts = [index for index, name in enumerate(names) if _REFERENCE_NAME.fullmatch(name)]
    return E2EColumns(header, mr_indexes[0], texts) if mr_indexes else None


def build_e2e_examples(path: Path, columns: E2EColumns, rows: Iterable[Row]) -> list[Example]:
    """Return one example for each distinct meaning representation, with all its references."""
    names = [normalize_name(name) for name in columns.header.names]
    references: dict[Graph, list[str]] = {}
    for line, cells, _ in rows:
        if "[" not in "".join(cells) and [*map(normalize_name, parse_names(cells))] == names:
            continue  # Concatenated files repeat their header.
        with add_error_location(path, line):
            check_row_width(cells, columns.header)
            cells += [""] * (len(names) - len(cells))
            texts = references.setdefault(parse_meaning_representation(cells[columns.mr]), [])
        texts += [cells[index] for index in columns.texts if cells[index]]
    if unnamed_count := sum(graph.names[0] == UNNAMED_HEAD for graph in references):
        log.warning(
            "%s: %d mr(s) have no name; their head is %r", path, unnamed_count, UNNAMED_HEAD
        )
    return [Example(graph, tuple(texts)) for graph, texts in references.items()]


def parse_meaning_representation(text: str) -> Graph:
    """Return a graph with one triple for each attribute; the `name` attribute is their head.

    >>> parse_meaning_representation("area[riverside], name[The Heron]").triples
    (('The Heron', 'area', 'riverside'),)
    """
    attributes = []
    position = 0
    while match := _ATTRIBUTE.match(text, position):
        attributes.append((match[1].strip(), match[2].strip()))
        position = match.end()
    if position < len(text) or not attributes:
        raise UserError(
            f"an mr has the form 'name[The Heron], area[riverside]', not {reprlib.repr(text)}"
        )
    name = next((attribute for attribute in attributes if attribute[0].lower() == "name"), None)
    head = name[1] if name else UNNAMED_HEAD
    triples = [(head, *attribute) for attribute in attributes if attribute is not name]
    return build_graph(triples, () if triples else [head])
