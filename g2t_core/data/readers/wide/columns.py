"""Assigns a role to each column of a wide table, by configuration, name and content."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from g2t_core.data.field_names import find_graph_ids, is_id_name, normalize_name, select_text_names
from g2t_core.data.readers.config import ReadConfig
from g2t_core.data.readers.given_columns import Role, describe_option, find_given_columns
from g2t_core.data.readers.grid import Grid, Header
from g2t_core.data.readers.predicates import normalize_predicate_name
from g2t_core.data.readers.wide import lookalikes
from g2t_core.data.readers.wide.role_names import PATTERNS, POSSIBLE_ID, POSSIBLE_NAMES
from g2t_core.errors import UserError

_MIN_DISTINCT_FRACTION = 0.8
"""Below 1, so that a column with a few duplicates keeps its role and they are reported."""
_MIN_TEXT_WORDS = 5
_CODE = re.compile(r"([A-Za-z]+[-_]?\d|0\d)[\w-]*")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WideColumns:
    """Column indexes by role."""

    header: Header
    id: int | None
    name: int
    texts: list[int]
    relations: dict[int, str]
    """The relation of each attribute column, in the order of a graph's triples."""
    hidden: list[int]
    """The hidden columns that are not read."""

    def update_config(self, config: ReadConfig) -> ReadConfig:
        """Return `config` with these roles, so that it reads other tables like this one."""
        names = self.header.names
        return replace(
            config,
            id_column=None if self.id is None else names[self.id],
            name_column=names[self.name],
            text_column=names[self.texts[0]] if self.texts else None,
            training_columns=tuple(
                name for index, name in enumerate(names) if name and index not in self.hidden
            ),
        )


def match_wide_columns(grid: Grid, header: Header, config: ReadConfig) -> WideColumns | None:
    """Return the roles of the columns, or None if the table may not be a wide one.

    Raises:
        UserError: A configured column is missing, or two columns could have one role.
    """
    return _RoleMatcher(grid, header, config).match_columns()


def report_roles(path: Path, columns: WideColumns, config: ReadConfig) -> None:
    """Log the roles unless they are those of the training table, and the hidden columns."""
    names = columns.header.names

    def quote_names(indexes: Iterable[int | None]) -> str:
        return ", ".join(repr(names[index]) for index in indexes if index is not None) or "none"

    if columns.hidden:
        log.warning("%s: ignoring the hidden column(s) %s", path, quote_names(columns.hidden))
    new_indexes = [
        index
        for index in (columns.id, columns.name, *columns.texts, *columns.relations)
        if index is not None and _find_training_index(names[index], config) is None
    ]
    if new_indexes:
        log.warning(
            "%s: reading one graph per row; id: %s; name: %s; text: %s; attributes: %s%s",
            path,
            quote_names([columns.id]),
            quote_names([columns.name]),
            quote_names(columns.texts),
            quote_names(columns.relations),
            f"; not in the training table: {quote_names(new_indexes)}"
            if config.training_columns
            else " (--id-column, --name-column, --text-column or read.* keys change this)",
        )


def _find_training_index(name: str, config: ReadConfig) -> int | None:
    """Return the index of the column `name` in the training table, or None if that lacks it."""
    keys = [normalize_predicate_name(column) for column in config.training_columns]
    key = normalize_predicate_name(name)
    return keys.index(key) if key in keys else None


class _RoleMatcher:
    """Selects the columns of each role in turn. A training column's role is never inferred."""

    def __init__(self, grid: Grid, header: Header, config: ReadConfig) -> None:
        self._header = header
        self._config = config
        self._hidden_columns = grid.hidden_columns
        self._names = [normalize_name(name) for name in header.names]
        width = len(header.names)
        self._rows = [(cells + [""] * width)[:width] for cells in grid.list_sample_rows(header)]
        self._values = [[row[index] for row in self._rows if row[index]] for index in range(width)]
        self._training_indexes = {
            index: training_index
            for index, name in enumerate(header.names)
            if (training_index := _find_training_index(name, config)) is not None
        }
        self._named_indexes = [index for index, name in enumerate(header.names) if name]
        self._candidates = [
            index for index in self._named_indexes if index not in self._training_indexes
        ]

    def match_columns(self) -> WideColumns | None:
        """Return the roles of all columns, or None if the table may not be a wide one."""
        ids = self._claim(find_given_columns(self._header, self._config, "id"))
        texts = self._claim(find_given_columns(self._header, self._config, "text"))
        given_names = self._claim(find_given_columns(self._header, self._config, "name"))
        if ids is None:
            ids = self._claim(self._match_patterns("id", PATTERNS["id"], self._candidates))
        if texts is None:
            texts = self._claim(self._match_text_names())
        names = given_names or self._claim(self._match_name_column())
        if ids is None:
            ids = self._claim(self._match_first_column_as_id())
        has_known_role = bool(ids or texts)
        names = names or self._claim(self._match_name_by_content(has_known_role))
        if not names:
            return None
        if texts is None:
            texts = self._claim(self._match_text_by_content(names[0]))
        columns = self._build_columns(ids[0] if ids else None, names[0], texts or [])
        is_confirmed = bool(given_names) and not (
            self._config.training_columns and self._candidates
        )
        return columns if is_confirmed or not self._resembles_triples(columns) else None

    def _claim(self, indexes: list[int] | None) -> list[int] | None:
        """Remove `indexes` from the candidates for other roles, and return them."""
        self._candidates = [index for index in self._candidates if index not in (indexes or ())]
        return indexes

    def _match_patterns(
        self, role: Role, patterns: Sequence[re.Pattern[str]], candidates: Sequence[int]
    ) -> list[int] | None:
        """Return the `candidates` whose name fits the first pattern that fits any."""
        for pattern in patterns:
            if indexes := [index for index in candidates if pattern.fullmatch(self._names[index])]:
                stems = {self._names[index].rstrip(" 0123456789") for index in indexes}
                if len(stems if role == "text" else indexes) > 1:
                    first, second, *_ = (self._header.names[index] for index in indexes)
                    raise UserError(
                        f"both {first!r} and {second!r} could be the {role} column; "
                        f"select one with {describe_option(role)}"
                    )
                return indexes
        return None

    def _match_text_names(self) -> list[int] | None:
        """Return the columns that are named as references, or else as descriptions."""
        text_names = select_text_names([self._names[index] for index in self._candidates])
        indexes = [index for index in self._candidates if self._names[index] in text_names]
        return indexes or self._match_patterns("text", PATTERNS["text"], self._candidates)

    def _match_name_column(self) -> list[int] | None:
        """Return the column whose name says that it has the entities' names."""
        return self._match_patterns("name", PATTERNS["name"], self._candidates) or (
            self._match_patterns(
                "name", POSSIBLE_NAMES, [*filter(self._is_distinct, self._candidates)]
            )
        )

    def _match_first_column_as_id(self) -> list[int] | None:
        """Return the first column if its values are distinct, and codes or named like an id."""
        index = self._named_indexes[0]
        name = self._names[index]
        is_id = (
            is_id_name(name)
            or POSSIBLE_ID.fullmatch(name)
            or all(map(_CODE.fullmatch, self._values[index]))
        )
        return [index] if is_id and index in self._candidates and self._is_distinct(index) else None

    def _match_name_by_content(self, has_known_role: bool) -> list[int] | None:
        """Return the first remaining column if it has distinct names below an evident header.

        A table with three remaining columns is more likely to hold triples.
        """
        names = self._header.names
        if len(self._candidates) in (0, 1, 3) or self._training_indexes:
            return None
        index = self._candidates[0]
        values = self._values[index]
        is_name = self._is_distinct(index) and all(re.search(r"[^\W\d]", cell) for cell in values)
        is_header = not lookalikes.is_data_row(names, self._values) and (
            has_known_role or lookalikes.has_numeric_column(names, self._values)
        )
        return [index] if is_name and is_header else None

    def _match_text_by_content(self, name_index: int) -> list[int] | None:
        """Return the first column whose values are mostly sentences with their row's name."""
        for index in self._candidates:
            mention_count = sum(
                len(row[index].split()) >= _MIN_TEXT_WORDS
                and row[index].endswith((".", "!"))
                and row[name_index].casefold() in row[index].casefold()
                for row in self._rows
            )
            if mention_count > len(self._values[index]) / 2:
                return [index]
        return None

    def _is_distinct(self, index: int) -> bool:
        """Return whether most sample rows have their own value in the column `index`."""
        return len(set(self._values[index])) >= _MIN_DISTINCT_FRACTION * len(self._rows) > 0

    def _build_columns(
        self, id_index: int | None, name_index: int, texts: list[int]
    ) -> WideColumns:
        """Return the roles, with attributes in the training table's order and spelling."""
        relations = {
            index: self._config.training_columns[training_index]
            for index, training_index in sorted(
                self._training_indexes.items(), key=lambda item: item[1]
            )
            if index not in (id_index, name_index, *texts)
        }
        hidden = [index for index in self._candidates if index in self._hidden_columns]
        relations |= {
            index: self._header.names[index] for index in self._candidates if index not in hidden
        }
        return WideColumns(self._header, id_index, name_index, texts, relations, hidden)

    def _resembles_triples(self, columns: WideColumns) -> bool:
        """Return whether the names are those of a triple's parts, or rows repeat their entity."""
        indexes = [columns.name, *columns.relations]
        new_names = [self._names[index] for index in indexes if index not in self._training_indexes]
        if lookalikes.has_triple_names(new_names, len(indexes)):
            return True
        # The variants of one product share its name, but not a column such as `sku`.
        if columns.id is not None and not find_graph_ids([self._names[columns.id]]):
            return False
        names = self._values[columns.name]
        return len(indexes) == 3 and len(set(names)) < _MIN_DISTINCT_FRACTION * len(names)
