"""Writes docs/reference.md from the Click commands and the config dataclasses.

Run `python -m docs.generate_reference` in the repository root.
"""

import ast
import inspect
import json
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, get_type_hints
from unittest.mock import patch

import click

from g2t_core.training.trial_config import TrialConfig
from g2t_platform.cli import g2t
from g2t_platform.config.keys import ConfigKey, Schema
from g2t_platform.sweeps.options import CommonOptions, SweepOptions, TrainOptions

REFERENCE_PATH = Path(__file__).with_name("reference.md")

HEADER = """\
# Reference

This page lists every command, option and configuration key. It is generated from the code by
`python -m docs.generate_reference`, so do not edit it."""

TRIAL_KEYS_INTRODUCTION = """\
`g2t train`, `g2t sweep` and `g2t reproduce` take these keys as `KEY=VALUE`. The defaults below are
those in the code, and the active [profile](configuration.md#profiles) overrides some of them.
Where a description says None, write `null` on the command line."""

SWEEP_KEYS_INTRODUCTION = """\
`g2t sweep` and `g2t reproduce` also take these keys. `g2t reproduce` adds
[`tables`](reproduction.md#selecting-tables)."""


def render_reference() -> str:
    """Return the whole page as Markdown."""
    trial_keys = list(Schema(TrialConfig, CommonOptions).keys.values())
    blocks = [HEADER, "## Commands"]
    for context in iter_command_contexts(click.Context(g2t, info_name="g2t")):
        blocks += render_command(context)
    blocks += ["## Trial keys", TRIAL_KEYS_INTRODUCTION]
    for section, keys in groupby(sorted(trial_keys, key=get_section_name), get_section_name):
        blocks += [f"### `{section}.*`" if section else "### General", render_keys(list(keys))]
    blocks += ["## Keys of `g2t train`", render_keys(list_additional_keys(TrainOptions))]
    blocks += ["## Sweep keys", SWEEP_KEYS_INTRODUCTION]
    blocks.append(render_keys(list_additional_keys(SweepOptions)))
    return "\n\n".join(blocks) + "\n"


def iter_command_contexts(context: click.Context) -> Iterator[click.Context]:
    """Yield `context`, then a context for each of its subcommands, recursively."""
    yield context
    if isinstance(context.command, click.Group):
        for name, command in sorted(context.command.commands.items()):
            yield from iter_command_contexts(click.Context(command, context, info_name=name))


def render_command(context: click.Context) -> list[str]:
    """Return the Markdown blocks of one command: heading, usage, help text and options."""
    command = context.command
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    blocks = [f"### `{context.command_path}`", f"Usage: `{usage}`"]
    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        # Click does not rewrap a paragraph that starts with a backspace character.
        is_preformatted = paragraph.startswith("\b\n")
        blocks.append(f"```text\n{paragraph[2:]}\n```" if is_preformatted else paragraph)
    options = [parameter for parameter in command.params if isinstance(parameter, click.Option)]
    help_records = [option.get_help_record(context) for option in options]
    rows = [(f"`{record[0]}`", record[1]) for record in help_records if record]
    if rows:
        blocks.append(render_table(("Option", "Description"), rows))
    return blocks


def list_additional_keys(options_class: type) -> list[ConfigKey]:
    """Return the keys that a subclass of `CommonOptions` adds to those that all commands share."""
    shared_keys = Schema(CommonOptions).keys
    return [key for key in Schema(options_class).keys.values() if key.name not in shared_keys]


def get_section_name(key: ConfigKey) -> str:
    """Return the part of the key's name before its last dot, which may be empty."""
    return key.name.rpartition(".")[0]


def render_keys(keys: Sequence[ConfigKey]) -> str:
    """Return a table of keys with their defaults and descriptions."""
    rows = [(f"`{key.name}`", f"`{format_default(key)}`", get_description(key)) for key in keys]
    return render_table(("Key", "Default", "Description"), rows)


def format_default(key: ConfigKey) -> str:
    """Return the key's default as it is written on the command line."""
    with patch.dict(os.environ, G2T_PROFILE=""):  # The page must not depend on the caller's shell.
        default: Any = reduce(getattr, key.field_path, key.config_class())
    if isinstance(default, list | tuple):
        return f"[{','.join(map(str, default))}]"
    return default if default and isinstance(default, str) else json.dumps(default)


def get_description(key: ConfigKey) -> str:
    """Return the docstring of the key's dataclass field, or an empty string if it has none."""
    section_class = key.config_class
    for field_name in key.field_path[:-1]:
        section_class = get_type_hints(section_class)[field_name]
    for base_class in section_class.__mro__[:-1]:
        if docstring := read_field_docstrings(base_class).get(key.field_path[-1]):
            return docstring
    return ""


@cache
def read_field_docstrings(config_class: type) -> dict[str, str]:
    """Return the string literal that follows each field in the class's source, by field name."""
    (definition,) = ast.parse(inspect.getsource(config_class)).body
    assert isinstance(definition, ast.ClassDef)
    docstrings = {}
    for statements in pairwise(definition.body):
        match statements:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(docstring))):
                docstrings[name] = docstring
    return docstrings


def render_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a Markdown table without padding, so that a changed cell changes only its own line."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(escape_cell, cells))} |" for cells in lines)


def escape_cell(text: str) -> str:
    """Return `text` on one line, with Markdown's column separator escaped."""
    return re.sub(r"\s+", " ", text).strip().replace("|", r"\|")


if __name__ == "__main__":
    REFERENCE_PATH.write_text(render_reference(), encoding="utf-8")
