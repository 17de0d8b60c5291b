"""Hashes this package's source, for a result's provenance and the key of the token cache."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def compute_source_hash() -> str:
    """Return the SHA-256 of the path and text of every Python file in `g2t_core`."""
    root = Path(__file__).parent
    digest = hashlib.sha256()
    for file in sorted(root.rglob("*.py")):
        digest.update(f"{file.relative_to(root).as_posix()}\0{file.read_text('utf-8')}\0".encode())
    return digest.hexdigest()
