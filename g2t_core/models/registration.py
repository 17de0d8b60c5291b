"""Adds a plugin's system, and the parts that it brings, to the tables of `systems`."""

from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from typing import Any

from g2t_core.errors import UserError, look_up_name, make_unknown_name_error, validate_setting
from g2t_core.models.config import ModelConfig
from g2t_core.models.part import EncoderPart
from g2t_core.models.saca import Saca
from g2t_core.models.systems import ENCODERS, HEADS, SYSTEMS, System, get_declared_keys
from g2t_core.plugins.registry import add_registration
from g2t_core.plugins.settings import accepts_settings, validate_settings_class


def register_system(
    name: str, encoder: Any, head: Any, markers: bool, settings_class: type | None
) -> None:
    """Implement `g2t_core.register_system`. A new part gets the name of its system."""
    _validate_part("encoder", encoder, ENCODERS, EncoderPart)
    _validate_part("head", head, HEADS, Saca)
    validate_setting(isinstance(markers, bool), "markers", markers, "True or False")
    new_parts: list[tuple[dict[str, Any], Any]] = [
        (table, part)
        for table, part in ((ENCODERS, encoder), (HEADS, head))
        if not isinstance(part, str)
    ]
    reserved_names = []
    if settings_class is not None:
        validate_settings_class(settings_class)
        if not any(accepts_settings(part) for _, part in new_parts):
            raise UserError(
                f"the system {name!r} has settings, so the constructor of its encoder or head "
                "needs a parameter called settings"
            )
        reserved_names = [field.name for field in fields(ModelConfig)]
    encoder_name, head_name = (part if isinstance(part, str) else name for part in (encoder, head))
    entries = [(SYSTEMS, System(encoder_name, head_name, markers)), *new_parts]
    add_registration("system", name, settings_class, entries, reserved_names)


def _validate_part(role: str, part: Any, table: Mapping[str, Any], base_class: type) -> None:
    """Raise `UserError` unless `part` is a name in `table` or builds a `base_class`."""
    if isinstance(part, str):
        look_up_name(role, part, table)
        return
    part_class = part.func if isinstance(part, partial) else part
    is_subclass = isinstance(part_class, type) and issubclass(part_class, base_class)
    requirement = f"a subclass of {base_class.__name__}, or the name of a registered {role}"
    validate_setting(is_subclass, role, part, requirement)
    # With a misspelt key, different values of the intended key would share one trial.
    keys = get_declared_keys(part, default=())
    validate_setting(not isinstance(keys, str), "setting_keys", keys, "a tuple of keys")
    known_keys = [*(f"model.{field.name}" for field in fields(ModelConfig)), "dgp.lambda"]
    for key in keys:
        if key not in known_keys:
            raise make_unknown_name_error("key in setting_keys", key, known_keys)
