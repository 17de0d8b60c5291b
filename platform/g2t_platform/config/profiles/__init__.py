"""Profiles: named sets of default settings, each in one YAML file.

A file is a list of rules, applied in order. A rule applies its `set` if it has no `when`, or if any
condition in `when` matches. A condition matches if each of its keys has one of the listed values.
`none` matches a key that is not yet set, and `user_data` is true if `data` is a path.
"""

import os
from functools import cache
from pathlib import Path

from g2t_core.errors import look_up_name
from g2t_core.serialization import flatten_dict
from g2t_core.training.trial_config import TrialConfig
from g2t_platform.config.files import read_yaml
from g2t_platform.config.keys import Schema, Settings, parse_list
from g2t_platform.datasets.loading import is_named_dataset

PROFILES = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}
TRIAL_SCHEMA = Schema(TrialConfig)


def get_default_profile() -> str:
    """Return the profile that `G2T_PROFILE` names, or `quick`."""
    return os.environ.get("G2T_PROFILE") or "quick"


def build_trial_config(profile: str, overrides: Settings, **context: str) -> TrialConfig:
    """Return a trial's config: the defaults, then the rules of `profile`, then `overrides`.

    Args:
        overrides: The parsed settings from the spec and the command line.
        context: Further values that conditions can test: `command`, `spec` and `search`.

    Raises:
        UserError: If `profile` is unknown or a setting is invalid.
    """
    profile_settings: Settings = {}
    is_user_data = not is_named_dataset(overrides.get("data", TrialConfig.data))
    defaults = {"system": TrialConfig.system, "user_data": is_user_data}
    for conditions, rule_settings in _load_rules(profile):
        variables = defaults | profile_settings | overrides | context
        if any(_is_match(condition, variables) for condition in conditions):
            profile_settings |= rule_settings
    if "train.epochs" in overrides:
        # `train.max_steps` takes precedence, so a profile's value would override the user's epochs.
        profile_settings.pop("train.max_steps", None)
    return TRIAL_SCHEMA.build_config(TrialConfig, profile_settings | overrides)


@cache
def _load_rules(profile: str) -> list[tuple[list[Settings], Settings]]:
    """Return the conditions and the parsed settings of each rule of `profile`."""
    rules = read_yaml(look_up_name("profile", profile, PROFILES))
    return [
        (rule.get("when", [{}]), TRIAL_SCHEMA.parse_settings(flatten_dict(rule["set"])))
        for rule in rules
    ]


def _is_match(condition: Settings, variables: Settings) -> bool:
    """Return whether each key of `condition` has one of its listed values in `variables`."""
    return all(
        str(variables.get(key)).lower() in parse_list(values) for key, values in condition.items()
    )
