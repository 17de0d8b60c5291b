"""Rebuilds a `TrialConfig` from a stored record, which may name systems and metrics of plugins."""

from collections.abc import Mapping
from typing import Any

from g2t_core.errors import UserError
from g2t_core.metrics import METRICS
from g2t_core.models.systems import ENCODERS, HEADS, SYSTEMS
from g2t_core.serialization import flatten_dict
from g2t_core.training.trial_config import TrialConfig
from g2t_platform.config.keys import Settings, parse_list
from g2t_platform.config.profiles import TRIAL_SCHEMA

_TABLE_BY_KEY: dict[str, Mapping[str, Any]] = {
    "system": SYSTEMS,
    "model.encoder": ENCODERS,
    "model.head": HEADS,
    "select.metric": METRICS,
    "metrics.names": METRICS,
}


def restore_trial_config(stored_config: Mapping[str, Any], overrides: Settings) -> TrialConfig:
    """Return the config of a stored trial, with the parsed `overrides` applied.

    Raises:
        UserError: A plugin that the result still uses is not loaded, or a setting is invalid.
    """
    stored = flatten_dict(stored_config)
    for key, table in _TABLE_BY_KEY.items():
        for name in parse_list(stored.get(key) or []) if key not in overrides else ():
            if name not in table:
                raise UserError(
                    f"the stored run has {key}={name}, which is not built in; "
                    f"add plugins=FILE with the plugin that registers {name}"
                )
    # A metric whose plugin is absent, or no longer has a setting, cannot read the stored value.
    known_keys = TRIAL_SCHEMA.keys
    settings = {
        key: value
        for key, value in stored.items()
        if key in known_keys or not key.startswith("metrics.")
    }
    return TRIAL_SCHEMA.build_config(TrialConfig, settings | overrides)
