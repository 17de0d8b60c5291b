"""Locates the directory that holds g2t's local state."""

import os
from pathlib import Path


def get_home_directory() -> Path:
    """Return `G2T_HOME` as an absolute path, because trials change the working directory."""
    return Path(os.environ.get("G2T_HOME") or "~/.g2t").expanduser().resolve()
