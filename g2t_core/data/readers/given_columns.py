"""Finds the columns that `read.id_column`, `read.name_column` and `read.text_column` name."""

from typing import Literal

from g2t_core.data.readers.config import NO_COLUMN, ReadConfig
from g2t_core.data.readers.grid import Header
from g2t_core.data.readers.predicates import normalize_predicate_name
from g2t_core.errors import UserError

Role = Literal["id", "name", "text"]
ROLES: tuple[Role, ...] = ("id", "name", "text")


def get_given_name(config: ReadConfig, role: Role) -> str | None:
    """Return the column name that `config` has for `role`."""
    return {"id": config.id_column, "name": config.name_column, "text": config.text_column}[role]


def describe_option(role: Role) -> str:
    """Return the option and the key that select the column of `role`."""
    return f"--{role}-column or read.{role}_column"


def find_given_columns(header: Header, config: ReadConfig, role: Role) -> list[int] | None:
    """Return the indexes of the columns that `config` names for `role`, or None to infer them.

    Only the text may have several columns, which differ in a final number. A column of the
    training table may be absent, because new rows have no texts.

    Raises:
        UserError: `header` lacks the column, or has it twice.
    """
    name = get_given_name(config, role)
    if not name:
        return None
    if name == NO_COLUMN and role != "name":
        return []
    key = normalize_predicate_name(name)
    keys = [normalize_predicate_name(column) for column in header.names]
    if key not in keys:
        if name in config.training_columns:
            return None
        raise UserError(
            f"{describe_option(role)} is {name!r}, but the columns are "
            f"{', '.join(map(repr, filter(None, header.names)))}"
        )
    if role == "text":
        stems = [column_key.rstrip("0123456789") for column_key in keys]
        return [index for index, stem in enumerate(stems) if stem == key or keys[index] == key]
    if keys.count(key) > 1:
        raise UserError(f"two columns are named {name!r}; rename one")
    return [keys.index(key)]
