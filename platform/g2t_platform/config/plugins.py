"""Loads the plugins of the key `plugins`, which must precede the parsing of all other keys."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from g2t_core.errors import validate_setting
from g2t_core.plugins.loading import load_plugins
from g2t_core.plugins.registry import Registration
from g2t_platform.config.keys import parse_list


def load_named_plugins(
    settings: Mapping[str, Any], base_directory: Path = Path()
) -> list[Registration]:
    """Load the plugins that the unparsed `settings` name, and return what they have registered.

    Args:
        base_directory: Searched for a relative path before the current directory.
    """
    value = settings.get("plugins", [])
    names = parse_list(value)
    is_valid = all(isinstance(name, str) for name in names)
    validate_setting(is_valid, "plugins", value, "a list of Python files or modules")
    return load_plugins(names, base_directory)
