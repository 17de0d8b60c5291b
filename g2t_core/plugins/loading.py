"""Finds and loads the plugins that a user names."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from g2t_core.errors import UserError
from g2t_core.plugins.bundle import PluginBundle
from g2t_core.plugins.registry import REGISTRATIONS, SOURCES, Registration
from g2t_core.plugins.sources import (
    ModuleSource,
    find_library_file,
    find_module_file,
    get_import_root,
    read_sources,
)

PluginNames = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
"""One or more Python files or module names."""


def load_plugins(plugins: PluginNames, base_directory: Path = Path()) -> list[Registration]:
    """Import `plugins`, and return what they have registered.

    Loading a plugin again has no effect, unless its code has changed.

    Args:
        base_directory: Searched first, before the current directory and Python's import path.

    Raises:
        UserError: A plugin is missing, raises an exception or registers nothing.
    """
    if isinstance(plugins, str | os.PathLike):
        plugins = [os.fspath(plugins)]
    all_sources: dict[str, ModuleSource] = {}
    for name in (os.fspath(plugin) for plugin in plugins):
        module, root = _locate_plugin(name, base_directory)
        sources = read_sources(module, root)
        for source_name, source in sources.items():
            _check_module_name(source_name, source, all_sources)
        all_sources |= sources
        PluginBundle((module,), sources).load()
        if not any(entry.module in sources for entry in REGISTRATIONS.values()):
            raise UserError(
                f"the plugin {name} registers nothing; call g2t_core.register_system or "
                "g2t_core.register_metric at its top level"
            )
    return [entry for entry in REGISTRATIONS.values() if entry.module in all_sources]


def _locate_plugin(name: str, base_directory: Path) -> tuple[str, Path]:
    """Return the module name of the plugin `name`, and the directory that it is imported from."""
    directories = [base_directory.resolve(), Path.cwd()]
    if name.endswith(".py"):
        paths = [directory / os.path.expanduser(name) for directory in directories]  # noqa: PTH111
        path = next(filter(os.path.isfile, paths), None)
        if path is None:
            raise UserError(f"the plugin {paths[0]} does not exist")
        return _derive_module_name(path.resolve())
    if all(part.isidentifier() for part in name.split(".")):
        package = name.partition(".")[0]
        directories += [Path(entry).absolute() for entry in sys.path]
        if package_file := find_library_file(package):  # An editable installation's import hook.
            directories.append(get_import_root(package, package_file))
        for directory in directories:
            if find_module_file(name, directory):
                return name, directory.resolve()
    raise UserError(f"the plugin {name!r} is neither a .py file nor an importable module")


def _derive_module_name(path: Path) -> tuple[str, Path]:
    """Return the module name of the file `path`, within its package if any, and its import root."""
    if "." in path.stem:
        raise UserError(f"Python cannot import {path}; remove the extra dots from its name")
    parts = [] if path.stem == "__init__" else [path.stem]
    root = path.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        parts.insert(0, root.name)
        root = root.parent
    return ".".join(parts) or path.stem, root


def _check_module_name(name: str, source: ModuleSource, others: dict[str, ModuleSource]) -> None:
    """Raise `UserError` if the module `name` would replace a library or one of `others`."""
    conflict: object = None
    if name in others and others[name].path != source.path:
        conflict = others[name].path
    elif name in sys.stdlib_module_names:
        conflict = "the standard library"
    elif "." not in name and name not in SOURCES:
        library_file = find_library_file(name)
        if library_file and library_file.is_file() and library_file.read_bytes() != source.code:
            conflict = library_file
    if conflict:
        raise UserError(f"{source.path} and {conflict} both define the module {name}; rename it")
