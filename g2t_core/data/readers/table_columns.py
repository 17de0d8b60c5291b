"""Assigns a role to each column of a table of triples, by its name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from g2t_core.data.field_names import (
    find_graph_ids,
    is_id_name,
    is_text_name,
    normalize_name,
    select_text_names,
)
from g2t_core.data.readers.config import ReadConfig
from g2t_core.data.readers.given_columns import find_given_columns
from g2t_core.data.readers.grid import Header
from g2t_core.data.records import TRIPLE_FIELD_NAMES
from g2t_core.errors import UserError

_NON_GRAPH_ID = re.compile(
    r"(row|line|triple|fact|edge|statement|relation|predicate|property|tail|object) ?\w+|index|idx"
)
_PART_NAME = (
    "head|subject|subj|s|source|entity[12]?|relation|predicate|pred|p|rel|property|attribute"
    "|tail|object|obj|o|target|value"
)
_HEADER_CELL = re.compile(rf'[\ufeff?"]*(?:{_PART_NAME})"?', re.IGNORECASE)
"""The usual names of a triple's parts, including those that are not accepted in the header."""


@dataclass(frozen=True)
class TripleColumns:
    """Column indexes by role."""

    header: Header
    parts: list[int]
    """The head, the relation and the tail."""
    graph_id: int | None
    ambiguous_ids: list[int]
    """Columns that could identify graphs too. They must group the rows as `key` does."""
    texts: list[int]
    labels: list[tuple[int, int]]
    """A part's column and its label's, such as `subject` and `subjectLabel` in a SPARQL export."""

    @property
    def key(self) -> int:
        """Return the index of the column that groups the rows."""
        return self.parts[0] if self.graph_id is None else self.graph_id

    @cached_property
    def required(self) -> list[int]:
        """Return the indexes of the columns that a row with a triple fills."""
        return [self.key, *self.parts]


def match_triple_columns(header: Header, config: ReadConfig) -> TripleColumns | None:
    """Return the roles of the columns, or None if `header` does not name a triple's parts.

    Raises:
        UserError: Two columns have the same role, or a column that `config` names is missing.
    """
    names = [normalize_name(name) for name in header.names]
    parts = _find_parts(names)
    if not parts:
        return None
    graph_id, ambiguous_ids = _find_ids(names)
    if (given_ids := find_given_columns(header, config, "id")) is not None:
        graph_id, ambiguous_ids = next(iter(given_ids), None), []
    if (texts := find_given_columns(header, config, "text")) is None:
        text_names = select_text_names(names)
        texts = [index for index, name in enumerate(names) if name in text_names]
    label_names = {part: f"{names[part]} label" for part in parts}
    labels = [(part, names.index(name)) for part, name in label_names.items() if name in names]
    return TripleColumns(header, parts, graph_id, ambiguous_ids, texts, labels)


def is_header_row(cells: Sequence[str], columns: TripleColumns) -> bool:
    """Return whether `cells` are column names, as in concatenated files."""
    if len([*filter(_HEADER_CELL.fullmatch, cells)]) >= 3:
        return True
    # A header with unknown names for the parts still names its id and text columns.
    if columns.graph_id is None or not columns.texts:
        return False
    id_index = columns.graph_id
    text_index = columns.texts[0]
    return (
        max(id_index, text_index) < len(cells)
        and cells[id_index][-2:].lower() == "id"
        and is_text_name(normalize_name(cells[text_index]))
    )


def _find_parts(names: list[str]) -> list[int] | None:
    """Return the indexes of the head, relation and tail columns, or None if one is missing."""
    complete_namings = [
        naming for naming in zip(*TRIPLE_FIELD_NAMES, strict=True) if set(naming) <= set(names)
    ]
    if len(complete_namings) > 1:
        raise UserError("the header has both head, relation, tail and subject, predicate, object")
    if not complete_namings and {"s", "p", "o"} <= set(names):
        complete_namings = [("s", "p", "o")]
    accepted_names = (
        [(name,) for name in complete_namings[0]] if complete_namings else TRIPLE_FIELD_NAMES
    )
    indexes_by_part = [
        [index for index, name in enumerate(names) if name in part] for part in accepted_names
    ]
    if not all(indexes_by_part):
        return None
    for indexes in indexes_by_part:
        if len(indexes) > 1:
            raise UserError(f"two columns could be the {names[indexes[0]]}; rename one")
    return [indexes[0] for indexes in indexes_by_part]


def _find_ids(names: list[str]) -> tuple[int | None, list[int]]:
    """Return the index of the graph id column, and those of the columns that could be it too."""
    if indexes := find_graph_ids(names):
        return indexes[0], indexes[1:]
    return None, [
        index
        for index, name in enumerate(names)
        if (is_id_name(name) or name in ("group", "example", "entry"))
        and not _NON_GRAPH_ID.fullmatch(name)
    ]
