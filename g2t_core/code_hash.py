"""Hashes modules by their syntax trees, so that comments, docstrings and layout do not count."""

import ast
import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

_PACKAGE_PARENT = Path(__file__).parents[1]


def hash_import_closure(
    roots: Iterable[str], is_skipped: Callable[[str], bool] = lambda module: False
) -> dict[str, str]:
    """Return the hash of each module in `roots` and of each that they import, by module name.

    Imports of other libraries are not followed, nor are those for which `is_skipped` is true.
    """
    hashes: dict[str, str] = {}
    pending = list(roots)
    while pending:
        module = pending.pop()
        if module not in hashes:
            hashes[module], imported_modules = _analyze_module(module)
            pending += [name for name in imported_modules if not is_skipped(name)]
    return dict(sorted(hashes.items()))


def hash_syntax_tree(tree: ast.AST) -> str:
    """Return 16 hexadecimal digits that depend on the statements of `tree` alone.

    >>> first, second = ast.parse("x = (1)  # One."), ast.parse("'''Doc.'''\\nx = 1")
    >>> hash_syntax_tree(first) == hash_syntax_tree(second) != hash_syntax_tree(ast.parse("x = 2"))
    True
    """
    return hashlib.sha256(_serialize_node(tree).encode()).hexdigest()[:16]


def list_core_imports(tree: ast.AST) -> list[str]:
    """Return the modules of `g2t_core` that `tree` imports."""
    return list(filter(_find_core_source, _iter_imports(tree)))


@cache
def _analyze_module(module: str) -> tuple[str, list[str]]:
    """Return the hash of `module`, and the modules of `g2t_core` that it imports."""
    path = _find_core_source(module) or Path(sys.modules[module].__file__ or "")
    tree = ast.parse(path.read_bytes())
    return hash_syntax_tree(tree), list_core_imports(tree)


def _iter_imports(tree: ast.AST) -> Iterator[str]:
    """Yield the name of each module that `tree` imports, at any depth."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if _find_core_source(submodule) else node.module


def _find_core_source(module: str) -> Path | None:
    """Return the file of `module`, or None if it is not a module of `g2t_core`."""
    parts = module.split(".")
    # A class, such as `Graph`, would match its module's file on a case-insensitive file system.
    if parts[0] != "g2t_core" or not module.islower():
        return None
    stem = _PACKAGE_PARENT.joinpath(*parts)
    return next(filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py")), None)


def _serialize_node(node: object) -> str:
    """Return `node` as text, without docstrings.

    Unlike `ast.dump`, it omits empty fields, which new Python versions add.
    """
    if isinstance(node, list):
        items = (_serialize_node(item) for item in node if not _has_no_effect(item))
        return ",".join(items)
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = (
        (name, _serialize_node(value)) for name, value in ast.iter_fields(node) if value is not None
    )
    return f"{type(node).__name__}({' '.join(f'{name}=[{text}]' for name, text in fields if text)})"


def _has_no_effect(node: object) -> bool:
    """Return whether `node` is `pass`, or a statement that is only a constant, like a docstring."""
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_constant or isinstance(node, ast.Pass)
