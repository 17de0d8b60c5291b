"""Imports plugins from a copy of their source, in the driver and on workers alike.

The code that runs is therefore the code that was hashed, even if its file changes meanwhile.
"""

import importlib
import importlib.util
import sys
import traceback
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from g2t_core.errors import UserError
from g2t_core.plugins.registry import REGISTRATIONS, SOURCES, Registration, remove_registration
from g2t_core.plugins.sources import ModuleSource, select_import_closure


@dataclass(frozen=True)
class PluginBundle:
    """Plugins with their source. Unpickling a bundle loads it, so a worker needs no files."""

    modules: tuple[str, ...] = ()
    """The plugins, in the order in which they are imported."""
    sources: dict[str, ModuleSource] = field(default_factory=dict, repr=False, hash=False)
    """Those modules and their local imports, by name."""

    @classmethod
    def from_registrations(cls, registrations: Collection[Registration]) -> "PluginBundle":
        """Return the plugins that made `registrations`, in the order in which they did."""
        entries = (entry for entry in REGISTRATIONS.values() if entry in registrations)
        modules = tuple(dict.fromkeys(entry.module for entry in entries))
        return cls(modules, select_import_closure(modules, SOURCES))

    def load(self) -> None:
        """Import the plugins that are not loaded yet, replacing other versions of their modules.

        Raises:
            UserError: A plugin raised an exception. Nothing that it registered is kept.
        """
        _unload_modules(
            name for name, source in self.sources.items() if SOURCES.get(name, source) != source
        )
        new_modules = self.sources.keys() - SOURCES.keys()
        SOURCES.update(self.sources)
        if self.modules and _FINDER not in sys.meta_path:
            sys.meta_path.insert(0, _FINDER)
        registered_modules = {entry.module for entry in REGISTRATIONS.values()}
        for module in self.modules:
            try:
                if module not in registered_modules:
                    importlib.import_module(module)
            except (Exception, SystemExit) as error:
                message = f"the plugin {module} failed to load: {describe_plugin_error(error)}"
                _unload_modules({module, *new_modules})
                raise UserError(message) from error

    def write_files(self, directory: Path) -> None:
        """Write the modules to `directory`, from which `load_plugins` can import `modules`."""
        for name, source in self.sources.items():
            stem = directory.joinpath(*name.split("."))
            path = stem / "__init__.py" if source.is_package else stem.with_name(f"{stem.name}.py")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(source.code)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Load the plugins. A failure is left to the next `load`, as Ray would obscure it here."""
        vars(self).update(state)
        with suppress(UserError):
            self.load()


def unload_plugins() -> None:
    """Remove every plugin's modules, systems and metrics from this process."""
    _unload_modules({*SOURCES, *(entry.module for entry in REGISTRATIONS.values())})


def describe_plugin_error(error: BaseException) -> str:
    """Return `error` on one line, after the last line of a plugin that was running."""
    paths = {source.path for source in SOURCES.values()}
    frames = traceback.extract_tb(error.__traceback__)
    locations = [
        f"{frame.filename}:{frame.lineno}: " for frame in frames if frame.filename in paths
    ]
    cause = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
    return "".join(locations[-1:]) + " ".join(cause.split())


def _unload_modules(modules: Iterable[str]) -> None:
    """Forget `modules`, the local modules that import them, and all that these registered."""
    stale_modules = set(modules)
    stale_modules |= {
        name for name in SOURCES if stale_modules & select_import_closure([name], SOURCES).keys()
    }
    for registration in list(REGISTRATIONS.values()):
        if registration.module in stale_modules:
            remove_registration(registration)
    for name in stale_modules & SOURCES.keys():
        del SOURCES[name]
        sys.modules.pop(name, None)
        # `from package import module` would otherwise find the old module.
        parent, _, attribute = name.rpartition(".")
        getattr(sys.modules.get(parent), "__dict__", {}).pop(attribute, None)


class _SourceCopyLoader(SourceLoader):
    """Runs a `ModuleSource`. It neither reads nor writes bytecode files."""

    def __init__(self, source: ModuleSource) -> None:
        self._source = source

    def get_filename(self, fullname: str) -> str:
        return self._source.path

    def get_data(self, path: str) -> bytes:
        return self._source.code if path == self._source.path else Path(path).read_bytes()

    def is_package(self, fullname: str) -> bool:
        return self._source.is_package


class _SourceCopyFinder(MetaPathFinder):
    """Lets `import` find the modules in `SOURCES`."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        source = SOURCES.get(fullname)
        if source is None:
            return None
        return importlib.util.spec_from_loader(fullname, _SourceCopyLoader(source))


_FINDER = _SourceCopyFinder()
