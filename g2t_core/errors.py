"""`UserError`, and the functions that raise it for unknown names and invalid settings."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import TypeVar

T = TypeVar("T")


class UserError(Exception):
    """An error that the user can fix.

    It is printed without a traceback, as one or two lines that name the file, line or key.
    """


def make_unknown_name_error(kind: str, name: str, valid: Iterable[str]) -> UserError:
    """Return the error for a `name` that is not in `valid`, suggesting the closest match.

    >>> make_unknown_name_error("system", "sacca", ["saca", "adapt"])
    UserError("unknown system 'sacca'; did you mean 'saca'?")
    """
    names = list(valid)
    nearest = get_close_matches(name.lower(), names, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
    return UserError(f"unknown {kind} {name!r}; {hint}")


def look_up_name(kind: str, name: str, table: Mapping[str, T]) -> T:
    """Return `table[name]`, or raise a `UserError` that reports an unknown `kind` of name."""
    if name not in table:
        raise make_unknown_name_error(kind, name, table)
    return table[name]


def validate_setting(is_valid: bool, key: str, value: object, requirement: str) -> None:
    """Raise `UserError` unless `is_valid`. `requirement` completes "`key` must be ..."."""
    if not is_valid:
        raise UserError(f"{key} must be {requirement}, not {value!r}")
