"""docs/reference.md matches the commands and the config dataclasses."""

import re

from docs.generate_reference import REFERENCE_PATH, render_reference
from g2t_core.training.trial_config import TrialConfig
from g2t_platform.config.keys import Schema
from g2t_platform.sweeps.options import SweepOptions, TrainOptions

SCHEMA = Schema(TrialConfig, TrainOptions, SweepOptions)


def read_key_rows():
    """Return the name, default and description of each key in the reference."""
    row_pattern = r"^\| `([\w.]+)` \| `(.*?)` \| (.*) \|$"
    return re.findall(row_pattern, REFERENCE_PATH.read_text("utf-8"), re.MULTILINE)


def test_reference_is_current_regardless_of_default_profile(monkeypatch):
    monkeypatch.setenv("G2T_PROFILE", "paper")
    assert REFERENCE_PATH.read_text("utf-8") == render_reference(), (
        "run `python -m docs.generate_reference`"
    )


def test_reference_lists_every_key_once():
    assert sorted(name for name, _, _ in read_key_rows()) == sorted(SCHEMA.keys)


def test_listed_defaults_build_the_default_config():
    defaults = {name: default.strip('"') for name, default, _ in read_key_rows()}
    settings = SCHEMA.parse_settings(defaults)
    assert SCHEMA.build_config(TrialConfig, settings) == TrialConfig()
    assert SCHEMA.build_config(SweepOptions, settings) == SweepOptions()


def test_every_key_has_a_field_docstring():
    assert [name for name, _, description in read_key_rows() if not description] == []
