"""The settings that a plugin declares in a dataclass. A config holds them as plain values."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from g2t_core.errors import UserError
from g2t_core.plugins.registry import REGISTRATIONS, Registration, find_registrations
from g2t_core.serialization import from_dict, to_dict

PluginSettings = dict[str, Any]
"""For the name of each system or metric, its values by field name."""

_SCALAR_TYPES = (bool, int, float, str)


def validate_settings_class(settings_class: Any) -> None:
    """Raise `UserError` unless each field of the dataclass has a default and a supported type."""
    if not (isinstance(settings_class, type) and is_dataclass(settings_class)):
        raise UserError(f"settings must be a dataclass, not {settings_class!r}")
    type_hints = get_type_hints(settings_class)
    declared_fields = fields(settings_class)
    for field in declared_fields:
        name = f"{settings_class.__name__}.{field.name}"
        if field.default is MISSING and field.default_factory is MISSING:
            raise UserError(f"the setting {name} needs a default value")
        if not _is_supported_type(type_hints[field.name]):
            raise UserError(
                f"the type of the setting {name} must be bool, int, float or str, a list of one "
                "of these, or one of these | None"
            )
    if not declared_fields:
        raise UserError(f"{settings_class.__name__} has no field with a type annotation")


def accepts_settings(function: Callable[..., Any]) -> bool:
    """Return whether the class or function has a parameter called `settings`."""
    return "settings" in inspect.signature(function).parameters


def build_settings(registration: Registration, values: PluginSettings) -> Any:
    """Return the settings dataclass of `registration`, with its entry of `values` applied.

    Raises:
        UserError: A key is unknown, or the dataclass rejects a value.
    """
    assert registration.settings_class
    prefix = f"{registration.section}.{registration.name}."
    try:
        return from_dict(registration.settings_class, values.get(registration.name, {}), prefix)
    except (ValueError, AssertionError, UserError) as error:
        raise UserError(f"{prefix}*: {str(error) or repr(error)}") from error


def complete_settings(kind: str, names: Iterable[str], values: PluginSettings) -> PluginSettings:
    """Return the validated settings of `names`, with their defaults, and without any others."""
    return {
        registration.name: _convert_numbers(build_settings(registration, values))
        for registration in find_registrations(kind, names)
        if registration.settings_class
    }


def list_setting_keys(registrations: Iterable[Registration]) -> list[str]:
    """Return the dotted key of each setting that `registrations` declare."""
    return [
        f"{entry.section}.{entry.name}.{field.name.rstrip('_')}"
        for entry in registrations
        if entry.settings_class
        for field in fields(entry.settings_class)
    ]


def check_settings_owners(kind: str, values: Mapping[str, Any]) -> None:
    """Raise `UserError` if `values` has an entry that no plugin has declared settings for."""
    for name in values:
        registration = REGISTRATIONS.get((kind, name))
        if not (registration and registration.settings_class):
            raise UserError(f"no loaded plugin declares settings for the {kind} {name!r}")


def _convert_numbers(settings: Any) -> dict[str, Any]:
    """Return `settings` as a dictionary, in which the default `1` of a float equals a given 1.0."""
    values = to_dict(settings)
    for name, type_hint in get_type_hints(type(settings)).items():
        key = name.rstrip("_")
        if float in (type_hint, *get_args(type_hint)) and values.get(key) is not None:
            value = values[key]
            values[key] = list(map(float, value)) if isinstance(value, list) else float(value)
    return values


def _is_supported_type(type_hint: Any) -> bool:
    """Return whether a value of this type can be written on the command line and as JSON.

    >>> [_is_supported_type(hint) for hint in (int | None, list[str], dict[str, int], int | str)]
    [True, True, False, False]
    """
    arguments = [argument for argument in get_args(type_hint) if argument is not NoneType]
    if get_origin(type_hint) in (list, Union, UnionType):
        return len(arguments) == 1 and arguments[0] in _SCALAR_TYPES
    return type_hint in _SCALAR_TYPES
