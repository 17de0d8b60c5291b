"""Reads the source of a plugin and of the local modules that it imports, without running them."""

import ast
import importlib.util
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from g2t_core.code_hash import hash_syntax_tree, list_core_imports
from g2t_core.errors import UserError

_G2T_PACKAGES = ("g2t_core", "g2t_platform")
_INSTALLATION_DIRECTORIES = ("site-packages", "dist-packages")


@dataclass(frozen=True)
class ModuleSource:
    """The content of one module's file at the time it was read."""

    path: str
    """A file, or the directory of a package that has no `__init__.py`."""
    code: bytes
    is_package: bool
    syntax_hash: str
    local_imports: tuple[str, ...]
    """The local modules that importing it runs, including its parent package."""
    core_imports: tuple[str, ...]


def read_sources(module: str, root: Path) -> dict[str, ModuleSource]:
    """Return the source of `module` and of the modules under `root` that it imports, by name.

    If `root` holds installed libraries, only the modules in the package of `module` are local.

    Raises:
        UserError: A file is unreadable or has a syntax error.
    """
    package = module.partition(".")[0] if root.name in _INSTALLATION_DIRECTORIES else None
    sources: dict[str, ModuleSource] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in sources:
            sources[name] = _read_source(name, root, package)
            pending += sources[name].local_imports
    return sources


def select_import_closure(
    modules: Iterable[str], sources: Mapping[str, ModuleSource]
) -> dict[str, ModuleSource]:
    """Return the entries of `sources` for `modules` and for all that they import."""
    closure: dict[str, ModuleSource] = {}
    pending = list(modules)
    while pending:
        name = pending.pop()
        if name in sources and name not in closure:
            closure[name] = sources[name]
            pending += sources[name].local_imports
    return closure


def find_module_file(module: str, root: Path) -> Path | None:
    """Return the file under `root` that defines `module`, or None if there is none."""
    stem = root.joinpath(*module.split("."))
    for path in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")):
        # An imported class would match its module's file on a case-insensitive file system.
        if path.is_file() and path.name in (sibling.name for sibling in path.parent.iterdir()):
            return path
    return None


def _read_source(module: str, root: Path, package: str | None) -> ModuleSource:
    """Read `module` under `root`. Unless `package` is None, only imports from it are local."""
    path = find_module_file(module, root)
    is_package = path is None or path.name == "__init__.py"
    try:
        code = path.read_bytes() if path else b""
        tree = ast.parse(code, str(path))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except (SyntaxError, ValueError) as error:
        line_number = getattr(error, "lineno", None) or 1
        raise UserError(f"{path}:{line_number}: SyntaxError: {error.args[0]}") from error
    parent = module.rpartition(".")[0]
    local_imports = {
        name
        for name in _iter_imported_names(tree, module if is_package else parent)
        if name.partition(".")[0] not in _G2T_PACKAGES
        and package in (None, name.partition(".")[0])
        and find_module_file(name, root)
    }
    return ModuleSource(
        path=str(path or root.joinpath(*module.split("."))),
        code=code,
        is_package=is_package,
        syntax_hash=hash_syntax_tree(tree),
        local_imports=tuple(sorted(filter(None, {parent, *local_imports}))),
        core_imports=tuple(list_core_imports(tree)),
    )


def _iter_imported_names(tree: ast.AST, package: str) -> Iterator[str]:
    """Yield each absolute name in the imports of `tree` that may be a module, with its parents."""
    for node in ast.walk(tree):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            try:
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            except ImportError:  # Running the module reports it, with the line number.
                continue
            names = [f"{base}.{alias.name}" for alias in node.names]
        for name in names:
            parts = name.split(".")
            yield from (".".join(parts[: index + 1]) for index in range(len(parts)))


def find_library_file(name: str) -> Path | None:
    """Return the file that `import name` uses for a top-level `name`, or None if it finds none."""
    if name in sys.modules:
        origin = getattr(sys.modules[name], "__file__", None)
    else:
        spec = importlib.util.find_spec(name)
        origin = spec.origin if spec and spec.has_location else None
    return Path(origin) if origin else None


def get_import_root(module: str, path: Path) -> Path:
    """Return the directory from which `module`, whose file is `path`, is imported.

    >>> get_import_root("pkg.mod", Path("/src/pkg/mod.py")).as_posix()
    '/src'
    """
    return path.parents[module.count(".") + (path.name == "__init__.py")]
