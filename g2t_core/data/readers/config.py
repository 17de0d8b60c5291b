"""The `read.*` keys: which parts of a file become graphs and texts."""

from dataclasses import dataclass

NO_COLUMN = "-"
"""The value of `id_column` or `text_column` for a table that has no such column."""


@dataclass(frozen=True)
class ReadConfig:
    """Settings that select the language, the predicates, the sheet and the columns to read."""

    language: str | None = None
    """A language tag such as `de`, for files in several languages. None prefers English."""
    include_predicates: tuple[str, ...] = ()
    """Keep only the triples with one of these predicates. Empty keeps all."""
    exclude_predicates: tuple[str, ...] = ()
    """Drop the triples with one of these predicates."""
    sheet: str | None = None
    """The sheet to read from a workbook. None reads its only visible table."""
    id_column: str | None = None
    """The column of a table that identifies a graph, or `-` for none. None infers it."""
    name_column: str | None = None
    """The column of a wide table that names each row's entity. None infers it."""
    text_column: str | None = None
    """The column of a table that has the references, or `-` for none. None infers it."""
    training_columns: tuple[str, ...] = ()
    """The columns of the training table, which keep their roles in other tables. Set by g2t."""


DEFAULT_READ_CONFIG = ReadConfig()
