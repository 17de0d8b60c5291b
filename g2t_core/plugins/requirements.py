"""Names the plugins that a saved model needs, and compares them with the loaded ones.

A model's files never cause an import.
"""

import logging
from collections.abc import Iterable
from pathlib import Path

from g2t_core.errors import UserError
from g2t_core.plugins.registry import REGISTRATIONS, Registration

Requirement = dict[str, str]
"""The `system` that a plugin registers, the plugin's `module`, and the digest of its `code`."""

log = logging.getLogger(__name__)


def describe_requirements(registrations: Iterable[Registration]) -> list[Requirement]:
    """Return the entries of `g2t.json` for the systems `registrations`."""
    return [
        {"system": entry.name, "module": entry.module, "code": entry.compute_code_digest()}
        for entry in registrations
    ]


def check_requirements(directory: Path, requirements: Iterable[Requirement]) -> None:
    """Raise `UserError` unless each system that the model in `directory` needs is registered."""
    missing = [entry for entry in requirements if ("system", entry["system"]) not in REGISTRATIONS]
    if missing:
        modules = list(dict.fromkeys(entry["module"] for entry in missing))
        files = [f"{module.replace('.', '/')}.py" for module in modules]
        raise UserError(
            f"{directory} needs the plugin {', '.join(map(repr, modules))}, which registers the "
            f"system {missing[0]['system']!r}\nIf you trust that code, give its path: "
            f"--plugins {','.join(files)}, or g2t_core.load(..., plugins={files})"
        )


def warn_about_changed_code(requirements: Iterable[Requirement]) -> None:
    """Log a warning for each loaded plugin whose code differs from that in `requirements`."""
    for entry in requirements:
        registration = REGISTRATIONS["system", entry["system"]]
        if registration.compute_code_digest() != entry.get("code"):
            message = "the plugin %s differs from the code that trained this model of %s"
            log.warning(message, registration.module, registration.name)
