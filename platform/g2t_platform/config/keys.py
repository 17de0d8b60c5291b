"""Parses dotted config keys and validates their values against dataclass fields with OmegaConf."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, is_dataclass, replace
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from g2t_core.errors import UserError, make_unknown_name_error
from g2t_core.plugins.registry import REGISTRATIONS
from g2t_core.serialization import PLUGIN_SETTINGS_FIELD

T = TypeVar("T")
Settings = dict[str, Any]
"""Values by dotted key, such as `{"train.lr": 0.001}`."""

_TYPE_DESCRIPTIONS = {int: "an integer", float: "a number", bool: "true or false", str: "a string"}
_NULL_LITERALS = ("null", "none", "~", "")


@dataclass(frozen=True)
class ConfigKey:
    """A dotted key and the dataclass field that it sets."""

    name: str
    config_class: type
    """The top-level dataclass that contains the field."""
    field_path: tuple[str, ...]
    """The attribute names that lead from `config_class` to the field."""
    type_hint: Any

    @property
    def is_list(self) -> bool:
        """Whether the field holds a list or a tuple, optional or not."""
        type_hints = (self.type_hint, *get_args(self.type_hint))
        return any(get_origin(type_hint) in (list, tuple) for type_hint in type_hints)

    def parse_value(self, value: Any) -> Any:
        """Convert `value`, a string or a list of strings, to this key's type.

        Raises:
            UserError: If `value` is not valid for the type.
        """
        if type(None) in get_args(self.type_hint) and str(value).lower() in _NULL_LITERALS:
            return None
        items = parse_list(value)
        try:
            node = _merge_with_defaults(self.config_class, {self: items if self.is_list else value})
            parsed: Any = OmegaConf.to_container(node, resolve=True)
        except OmegaConfBaseException:
            raise self._make_type_error(value) from None
        for field_name in self.field_path:
            parsed = parsed[field_name]
        # OmegaConf treats "???" as "keep the default", and accepts NaN and nested lists.
        if (
            "???" in items
            or any(isinstance(item, list | dict) for item in items)
            or (isinstance(parsed, float) and not math.isfinite(parsed))
        ):
            raise self._make_type_error(value)
        return list(parsed) if self.is_list else parsed

    def _make_type_error(self, value: Any) -> UserError:
        """Return an error that names the key, its expected type and the invalid `value`."""
        types = [hint for hint in get_args(self.type_hint) if hint not in (type(None), ...)]
        expected = " or ".join(
            _TYPE_DESCRIPTIONS.get(hint, repr(hint)) for hint in types or [self.type_hint]
        )
        if self.is_list:
            expected = f"a list, each item {expected}"
        return UserError(f"{self.name} must be {expected}, not {value!r}")


@dataclass(frozen=True)
class _PluginKey(ConfigKey):
    """A key that a plugin declares. Its value is parsed against the plugin's dataclass."""

    declaration: ConfigKey

    def parse_value(self, value: Any) -> Any:
        return replace(self.declaration, name=self.name).parse_value(value)


class Schema:
    """The config keys of one or more dataclasses. A key omits its field's trailing underscore.

    >>> @dataclass
    ... class Options:
    ...     lambda_: float = 0.0
    >>> schema = Schema(Options)
    >>> schema.build_config(Options, schema.parse_settings({"lambda": "1e-3"}))
    Options(lambda_=0.001)
    """

    def __init__(self, *config_classes: type) -> None:
        keys = [key for cls in config_classes for key in _iter_keys(cls, cls, ())]
        self._plugin_sections = [key for key in keys if key.field_path[-1] == PLUGIN_SETTINGS_FIELD]
        self._own_keys = {key.name: key for key in keys if key not in self._plugin_sections}

    @property
    def keys(self) -> dict[str, ConfigKey]:
        """The keys by name, including those of the plugins that are loaded now."""
        plugin_keys = (
            key for section in self._plugin_sections for key in _iter_plugin_keys(section)
        )
        return self._own_keys | {key.name: key for key in plugin_keys}

    def get_key(self, name: str) -> ConfigKey:
        """Return the key called `name`, or raise a `UserError` that suggests similar keys."""
        if key := self._own_keys.get(name) or self.keys.get(name):
            return key
        # `name` may be a key without its section, or a section without a key.
        related = [
            other
            for other in self.keys
            if other.startswith(f"{name}.") or other.endswith(f".{name}")
        ]
        if related:
            raise UserError(f"unknown key {name!r}; did you mean {' or '.join(related)}?")
        raise make_unknown_name_error("key", name, self.keys)

    def parse_settings(self, settings: Settings) -> Settings:
        """Return `settings` with each value converted to its key's type.

        Raises:
            UserError: If a key is unknown or a value has the wrong type.
        """
        return {name: self.get_key(name).parse_value(value) for name, value in settings.items()}

    def build_config(self, config_class: type[T], settings: Settings) -> T:
        """Return a `config_class` with `settings` applied. Other classes' keys are ignored."""
        overrides = {
            key: value
            for name, value in settings.items()
            if (key := self.get_key(name)).config_class is config_class
        }
        return cast(T, OmegaConf.to_object(_merge_with_defaults(config_class, overrides)))


def parse_arguments(arguments: Iterable[str]) -> Settings:
    """Split `KEY=VALUE` arguments into keys and string values.

    >>> parse_arguments(["seed=1", "data=a=b.csv"])
    {'seed': '1', 'data': 'a=b.csv'}

    Raises:
        UserError: If an argument has no key or no `=`.
    """
    settings = {}
    for argument in arguments:
        key, separator, value = argument.partition("=")
        if not (separator and key.strip()):
            raise UserError(f"expected KEY=VALUE, without spaces, not {argument!r}")
        settings[key.strip()] = value
    return settings


def parse_list(value: Any) -> list[Any]:
    """Convert a sequence, a scalar or a comma-separated string to a list.

    >>> parse_list("[a, 'b']"), parse_list("a,b"), parse_list(["a", "b"])
    (['a', 'b'], ['a', 'b'], ['a', 'b'])
    >>> parse_list("a"), parse_list("[]")
    (['a'], [])
    """
    if not isinstance(value, str):
        return list(value) if isinstance(value, list | tuple) else [value]
    # The comma in `amr_bio:train=dev,test=dev` belongs to the value.
    items = re.split(r",(?!\s*\w+=)", value.strip().removeprefix("[").removesuffix("]"))
    return [item.strip().strip("'\"") for item in items if item.strip()]


def _iter_keys(
    config_class: type, section_class: type, section_path: tuple[str, ...]
) -> Iterator[ConfigKey]:
    """Yield a key for each leaf field of `section_class`, which is nested at `section_path`."""
    for field_name, type_hint in get_type_hints(section_class).items():
        field_path = (*section_path, field_name)
        if isinstance(type_hint, type) and is_dataclass(type_hint):
            yield from _iter_keys(config_class, type_hint, field_path)
        else:
            name = ".".join(part.removesuffix("_") for part in field_path)
            yield ConfigKey(name, config_class, field_path, type_hint)


def _iter_plugin_keys(section: ConfigKey) -> Iterator[ConfigKey]:
    """Yield the keys whose values are stored in the `plugin_settings` field `section`."""
    for entry in REGISTRATIONS.values():
        if entry.settings_class and entry.section == section.field_path[0]:
            for key in _iter_keys(entry.settings_class, entry.settings_class, ()):
                name = f"{entry.section}.{entry.name}.{key.name}"
                field_path = (*section.field_path, entry.name, key.name)
                yield _PluginKey(name, section.config_class, field_path, key.type_hint, key)


def _merge_with_defaults(config_class: type, overrides: Mapping[ConfigKey, Any]) -> Any:
    """Return an OmegaConf node with the defaults of `config_class` and `overrides` applied."""
    nested: dict[str, Any] = {}
    for key, value in overrides.items():
        section = nested
        for field_name in key.field_path[:-1]:
            section = section.setdefault(field_name, {})
        section[key.field_path[-1]] = _escape_interpolation(value)
    return OmegaConf.merge(OmegaConf.structured(config_class), nested)


def _escape_interpolation(value: Any) -> Any:
    """Escape `${`, which OmegaConf would replace by another key or an environment variable."""
    if isinstance(value, list):
        return [_escape_interpolation(item) for item in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value
