"""Converts dataclasses to and from their JSON form, in which `lambda_` is spelled `lambda`."""

from collections.abc import Mapping
from dataclasses import asdict, fields, is_dataclass
from typing import Any, TypeVar, get_origin, get_type_hints

from g2t_core.errors import UserError, look_up_name

T = TypeVar("T")

PLUGIN_SETTINGS_FIELD = "plugin_settings"
"""A dictionary field whose entries are serialised as subsections of its dataclass."""


def check_format_version(location: object, version: int, supported_version: int) -> None:
    """Raise `UserError` if the file at `location` was written in a newer format."""
    if version > supported_version:
        raise UserError(
            f"{location} has format version {version}, but this g2t supports up to "
            f"{supported_version}; upgrade g2t"
        )


def flatten_dict(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return the leaves of `nested` under dotted keys. Raise `UserError` if a key occurs twice.

    >>> flatten_dict({"train": {"lr": 1}, "eval.limit": 2})
    {'train.lr': 1, 'eval.limit': 2}
    """
    leaves: dict[str, Any] = {}
    for name, value in nested.items():
        key = prefix + name
        inner = flatten_dict(value, f"{key}.") if isinstance(value, Mapping) else {key: value}
        if repeated_keys := inner.keys() & leaves.keys():
            raise UserError(f"{min(repeated_keys)} is set twice")
        leaves |= inner
    return leaves


def unflatten_dict(leaves: Mapping[str, Any]) -> dict[str, Any]:
    """Return the nested dictionaries that `flatten_dict` turns into `leaves`.

    >>> unflatten_dict({"train.lr": 1, "seed": 2})
    {'train': {'lr': 1}, 'seed': 2}
    """
    nested: dict[str, Any] = {}
    for key, value in leaves.items():
        *section_names, name = key.split(".")
        section = nested
        for section_name in section_names:
            section = section.setdefault(section_name, {})
        section[name] = value
    return nested


def to_dict(instance: Any) -> dict[str, Any]:
    """Return a dataclass as nested dictionaries, without the trailing underscores of keys."""
    return asdict(instance, dict_factory=_build_section)


def _build_section(items: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return the JSON form of one dataclass from its (field name, value) `items`."""
    section = {key.rstrip("_"): value for key, value in items}
    subsections = section.pop(PLUGIN_SETTINGS_FIELD, {})
    return section | subsections


def from_dict(cls: type[T], values: Mapping[str, Any], section: str = "") -> T:
    """Build the dataclass `cls` from the output of `to_dict`.

    Absent keys take their defaults, so that older records stay readable. An unknown key raises a
    `UserError`, in which `section` is the prefix of the key.
    """
    assert is_dataclass(cls)
    field_types = get_type_hints(cls)
    field_names = {section + field.name.rstrip("_"): field.name for field in fields(cls)}
    has_subsections = field_names.pop(section + PLUGIN_SETTINGS_FIELD, None) is not None
    arguments: dict[str, Any] = {}
    for key, value in values.items():
        if has_subsections and isinstance(value, Mapping) and section + key not in field_names:
            arguments.setdefault(PLUGIN_SETTINGS_FIELD, {})[key] = value
            continue
        name = look_up_name("key", section + key, field_names)
        if is_dataclass(field_types[name]):
            arguments[name] = from_dict(field_types[name], value, f"{section}{key}.")
        else:
            arguments[name] = tuple(value) if get_origin(field_types[name]) is tuple else value
    return cls(**arguments)
