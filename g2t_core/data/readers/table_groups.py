"""Groups the rows of a table into graphs, and detects ids that do not identify graphs."""

import logging
import reprlib
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from sys import intern

from g2t_core.data import limits
from g2t_core.data.readers.table_columns import TripleColumns
from g2t_core.data.readers.text_io import make_line_error
from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph, Triple

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Group:
    """The rows that have one key, and the indicators that they belong to different graphs."""

    key: str
    line: int
    character_count: int = 0
    triples: list[Triple] = field(default_factory=list)
    texts: dict[str, None] = field(default_factory=dict)
    """An ordered set, because a graph's text is often repeated on all its rows."""
    resumed_line: int = 0
    """The last line on which its triples continue after other rows, or 0."""
    follows_header: bool = False
    """Whether its triples continue directly after a repeated header."""
    first_text_line: int = 0
    has_conflicting_texts: bool = False
    """Whether non-adjacent rows have different texts."""


class RowGrouper:
    """Collects rows by their id, or by their head in a table without ids."""

    def __init__(self, path: Path, columns: TripleColumns) -> None:
        self._path = path
        self._columns = columns
        self._key_index = columns.key
        self._required = columns.required
        self._key_name = columns.header.names[columns.key]
        self._groups: dict[str, _Group] = {}
        self._previous_group: _Group | None = None
        self._follows_header = False
        self._keys_by_id: dict[tuple[int, str], str] = {}
        self._ids_by_key: dict[tuple[int, str], str] = {}

    def add_header(self) -> None:
        """Record that the header is repeated before the next row."""
        self._follows_header = True

    def add_row(self, cells: list[str], line: int) -> None:
        """Add a row that has a cell for each column."""
        columns = self._columns
        texts = [cells[index] for index in columns.texts if cells[index]]
        head, relation, tail = [intern(cells[index]) for index in columns.parts]
        is_text_only = texts and not (relation or tail or (head and columns.graph_id is not None))
        required_indexes = [self._key_index] if is_text_only else self._required
        for index in required_indexes:
            if not cells[index]:
                name = columns.header.names[index].lower()
                raise UserError(f"the row has no {name}: {reprlib.repr(cells)}")
        key = unicodedata.normalize("NFC", cells[self._key_index])
        for index in columns.ambiguous_ids:
            self._check_ambiguous_id(index, cells[index], key)
        group = self._groups.get(key) or self._groups.setdefault(key, _Group(key, line))
        new_texts = [text for text in texts if text not in group.texts]
        if not is_text_only:
            self._track_position(group, line, bool(new_texts))
            group.triples.append((head, relation, tail))
            group.character_count += len(head) + len(relation) + len(tail)
        for text in new_texts:
            group.texts[text] = None
            group.character_count += len(text)
        limits.check_count(len(group.triples))
        limits.check_size(group.character_count)

    def build_examples(self) -> list[Example]:
        """Return one example for each group, in the order of their first rows."""
        groups = list(self._groups.values())
        for group in groups:
            if not group.triples:
                raise make_line_error(self._path, group.line, f"{group.key!r} has no triples")
        has_ids = self._columns.graph_id is not None
        if has_ids:
            self._check_reused_ids(groups)
            self._warn_of_row_ids(groups)
        self._warn_of_similar_keys(groups)
        return [
            Example(Graph(tuple(group.triples)), tuple(group.texts), group.key if has_ids else None)
            for group in groups
        ]

    def _track_position(self, group: _Group, line: int, has_new_text: bool) -> None:
        """Record whether `group` resumes on `line` after other rows or a repeated header."""
        if group.triples and (self._follows_header or group is not self._previous_group):
            group.resumed_line = line
            group.follows_header |= self._follows_header
            has_ids = self._columns.graph_id is not None
            if has_ids and self._follows_header and group is not self._previous_group:
                raise UserError(self._describe_reused_id(group))
        if has_new_text:
            group.first_text_line = group.first_text_line or line
            group.has_conflicting_texts |= group.first_text_line < group.resumed_line
        self._previous_group = group
        self._follows_header = False

    def _check_ambiguous_id(self, index: int, value: str, key: str) -> None:
        """Raise `UserError` if grouping by the column `index` would give other graphs."""
        if value and (
            self._keys_by_id.setdefault((index, value), key) != key
            or self._ids_by_key.setdefault((index, key), value) != value
        ):
            raise UserError(
                f"the columns {self._columns.header.names[index]!r} and {self._key_name!r} group "
                "the rows differently; name the column that identifies a graph graph_id, "
                "or remove the other"
            )

    def _check_reused_ids(self, groups: Sequence[_Group]) -> None:
        """Raise `UserError` for an id with two indicators of reuse; warn of an id with one."""
        suspect_groups = []
        for group in groups:
            if not group.resumed_line:
                continue
            indicators = (
                group.follows_header,
                group.has_conflicting_texts,
                not _is_connected(group.triples),
            )
            if sum(indicators) > 1:
                raise make_line_error(
                    self._path, group.resumed_line, self._describe_reused_id(group)
                )
            if any(indicators):
                suspect_groups.append(group)
        if suspect_groups:
            log.warning(
                "%s: %d graph(s) join non-adjacent rows that may be unrelated, such as %s %r on "
                "lines %d and %d; give each graph its own id",
                self._path,
                len(suspect_groups),
                self._key_name,
                suspect_groups[0].key,
                suspect_groups[0].line,
                suspect_groups[0].resumed_line,
            )

    def _describe_reused_id(self, group: _Group) -> str:
        """Return the error message for a group whose id was used for two graphs."""
        return (
            f"{self._key_name} {group.key!r} was already used on line {group.line}, apparently "
            "for another graph; give each graph its own id, or make one graph's rows adjacent"
        )

    def _warn_of_similar_keys(self, groups: Sequence[_Group]) -> None:
        """Log a warning if keys differ only in case, spacing, character width or a final period."""
        first_groups: dict[str, _Group] = {}
        for group in groups:
            words = unicodedata.normalize("NFKC", group.key).casefold().rstrip(".").split()
            first = first_groups.setdefault(" ".join(words), group)
            if first is not group:
                log.warning(
                    "%s: the %s %r on line %d and %r on line %d are read as separate graphs; "
                    "spell them identically if they are one",
                    *(self._path, self._key_name, first.key, first.line, group.key, group.line),
                )
                return

    def _warn_of_row_ids(self, groups: Sequence[_Group]) -> None:
        """Log a warning if the ids seem to number the rows, not the graphs."""
        if all(len(group.triples) == 1 for group in groups) and any(
            first.triples[0][0] == second.triples[0][0]
            and (first.texts == second.texts or not (first.texts and second.texts))
            for first, second in pairwise(groups)
        ):
            log.warning(
                "%s: each row has its own %s and is read as a separate graph; "
                "remove that column to group the rows by head",
                self._path,
                self._key_name,
            )


def _is_connected(triples: Sequence[Triple]) -> bool:
    """Return whether `triples` form a connected graph, ignoring edge directions."""
    neighbours = defaultdict(list)
    for head, _, tail in triples:
        neighbours[head].append(tail)
        neighbours[tail].append(head)
    pending = [triples[0][0]]
    while pending:
        pending += neighbours.pop(pending.pop(), [])
    return not neighbours
