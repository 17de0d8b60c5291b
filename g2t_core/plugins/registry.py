"""Records what each plugin has registered, and the source code that did so."""

import hashlib
import inspect
import re
import sys
from collections.abc import Iterable, MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from g2t_core.errors import UserError
from g2t_core.plugins.sources import (
    ModuleSource,
    get_import_root,
    read_sources,
    select_import_closure,
)

_NAME_PATTERN = re.compile(r"[a-z][a-z0-9_]{0,39}")
_SECTION_BY_KIND = {"system": "model", "metric": "metrics"}


@dataclass(frozen=True)
class Registration:
    """A system, with the parts that it brings, or a metric."""

    kind: str
    """`system` or `metric`."""
    name: str
    module: str
    """The plugin: the module that registered it while it was being imported."""
    settings_class: type | None
    tables: tuple[MutableMapping[str, Any], ...]
    """The tables, such as `SYSTEMS`, to which it added an entry called `name`."""

    @property
    def section(self) -> str:
        """The config section that holds its settings, as `SECTION.NAME.FIELD`."""
        return _SECTION_BY_KIND[self.kind]

    @property
    def code_key(self) -> str:
        """Stands for `module` in a stage's inputs, so that the file's name does not count."""
        return f"the plugin of {self.kind} {self.name}"

    def hash_modules(self) -> dict[str, str]:
        """Return the hash of the plugin under `code_key`, and those of its local imports."""
        return {
            self.code_key if name == self.module else name: source.syntax_hash
            for name, source in self.get_sources().items()
        }

    def compute_code_digest(self) -> str:
        """Return one hash for the plugin and its local imports."""
        return hashlib.sha256(repr(sorted(self.hash_modules().items())).encode()).hexdigest()[:12]

    def get_sources(self) -> dict[str, ModuleSource]:
        """Return the plugin's source and that of its local imports. Empty without a file."""
        return select_import_closure([self.module], SOURCES)


REGISTRATIONS: dict[tuple[str, str], Registration] = {}
"""By kind and name."""
SOURCES: dict[str, ModuleSource] = {}
"""The source of every loaded plugin and local module, by module name."""


def add_registration(
    kind: str,
    name: str,
    settings_class: type | None,
    entries: Iterable[tuple[MutableMapping[str, Any], Any]],
    reserved_names: Iterable[str] = (),
) -> None:
    """Add each (table, value) of `entries` under `name`, on behalf of the calling plugin.

    Raises:
        UserError: `name` is invalid, or is in one of the tables or in `reserved_names`.
    """
    if not (isinstance(name, str) and _NAME_PATTERN.fullmatch(name)):
        raise UserError(
            f"the name of a {kind} must be up to 40 lower-case letters, digits and underscores, "
            f"beginning with a letter, not {name!r}"
        )
    if existing := REGISTRATIONS.get((kind, name)):
        raise UserError(f"the {kind} {name!r} is already registered by {existing.module}")
    entries = list(entries)
    if name in reserved_names or any(name in table for table, _ in entries):
        raise UserError(f"g2t already uses the name {name!r}; choose another for this {kind}")
    module = _record_calling_module()
    for table, value in entries:
        table[name] = value
    tables = tuple(table for table, _ in entries)
    REGISTRATIONS[kind, name] = Registration(kind, name, module, settings_class, tables)


def remove_registration(registration: Registration) -> None:
    """Remove `registration`, and its entry in each table."""
    del REGISTRATIONS[registration.kind, registration.name]
    for table in registration.tables:
        del table[registration.name]


def find_registrations(kind: str, names: Iterable[str]) -> list[Registration]:
    """Return the registrations of those `names` that are not built in, sorted by name."""
    return [
        REGISTRATIONS[kind, name] for name in sorted(set(names)) if (kind, name) in REGISTRATIONS
    ]


def resolve_code_key(key: str) -> str:
    """Return the module of the loaded plugin whose `code_key` is `key`, or else `key`."""
    return next((entry.module for entry in REGISTRATIONS.values() if entry.code_key == key), key)


def _record_calling_module() -> str:
    """Return the innermost module whose top level is running, and add its source to `SOURCES`.

    The source is missing only if the program imported the plugin without `load_plugins`.
    """
    frame = inspect.currentframe()
    while frame and frame.f_back and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    module = str(frame.f_globals.get("__name__")) if frame else "__main__"
    path = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    if module not in SOURCES and path.suffix == ".py" and path.is_file():
        module = path.stem if module == "__main__" else module
        SOURCES.update(read_sources(module, get_import_root(module, path.absolute())) | SOURCES)
    return module
