"""Makes the paths in settings absolute, because Ray changes a trial's working directory."""

import os
from pathlib import Path
from typing import Any

from g2t_core.data.catalogue import DATASETS

# The value of each of these keys is a path, or else the name of a dataset or a hub model.
_PATH_KEYS = {
    "backbone",
    "data",
    "eval.data",
    "metrics.amr_parser",
    "metrics.amr_parses",
    "metrics.bertscore_model",
    "metrics.entailment_model",
}


def resolve_setting_path(key: str, value: Any, base_directory: Path = Path()) -> Any:
    """Return `value` as an absolute path if it names an existing path, and otherwise unchanged.

    Args:
        key: The dotted key of `value`. Only the values of keys that accept a path are resolved.
        base_directory: Searched for a relative path before the current directory.
    """
    if key not in _PATH_KEYS or not value or not isinstance(value, str):
        return value
    if key in ("data", "eval.data") and value in DATASETS:
        return value
    for directory in (base_directory, Path()):
        # `os.path` accepts any string; pathlib raises on a long name or an unknown `~user`.
        path = directory / os.path.expanduser(value)  # noqa: PTH111
        if os.path.exists(path):  # noqa: PTH110
            # A symlink to a file keeps its name, because the suffix determines the format.
            return str(path.resolve() if path.is_dir() else path.parent.resolve() / path.name)
    return value
