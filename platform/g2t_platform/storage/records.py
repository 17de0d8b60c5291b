"""JSON records in storage, each with the version of its format."""

import json
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, cast

from g2t_core.errors import UserError
from g2t_core.serialization import check_format_version
from g2t_platform.storage.base import Storage

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T")

FORMAT_VERSION = 2
"""Version 2 only adds keys, whose defaults apply to a version 1 record."""


def encode_record(record: dict[str, Any]) -> bytes:
    """Return `record` as JSON, with the current format version."""
    return json.dumps({"format": FORMAT_VERSION, **record}, ensure_ascii=False, indent=1).encode()


def read_record(storage: Storage, key: str, record_type: type[T]) -> T | None:
    """Return the record at `key` as the dataclass `record_type`, or None if there is none.

    Raises:
        UserError: The record is damaged, or has a newer format version.
    """
    content = storage.read(key)
    if content is None:
        return None
    try:
        fields = json.loads(content)
        check_format_version(storage.get_uri(key), fields.pop("format"), FORMAT_VERSION)
        record: T = _build_validator(cast(type, record_type)).validate_python(fields)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{storage.get_uri(key)} is damaged; delete it and run again") from error
    return record


@cache
def _build_validator(record_type: type) -> "TypeAdapter[Any]":
    """Return the pydantic validator that converts JSON fields to `record_type`."""
    from pydantic import TypeAdapter  # Slow to import, and not every command reads a record.

    return TypeAdapter(record_type)
