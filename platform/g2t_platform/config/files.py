"""Reads the YAML files of specs and profiles."""

from pathlib import Path
from typing import Any

import yaml

from g2t_core.errors import UserError


class _StringLoader(yaml.BaseLoader):
    """Loads every scalar as a string, and rejects duplicate keys.

    Each config key converts its own value. YAML's implicit types would make `no` false and `007` 7.
    """

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Return the mapping of `node`, or raise an error at its first duplicate key."""
        seen_keys = set()
        for key, _ in node.value:
            if str(key.value) in seen_keys:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
            seen_keys.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    """Return the content of the YAML file `path`, with every scalar as a string.

    Raises:
        UserError: If the file cannot be read, decoded or parsed.
    """
    try:
        return yaml.load(path.read_bytes(), _StringLoader)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{path}{line}: {error.problem}") from error
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid UTF-8 text; save it as UTF-8") from error
