"""Every `g2t` command in a code block of the docs is valid. No command is run."""

import re
import shlex

import click
import pytest

from g2t_core.errors import UserError
from g2t_core.plugins.bundle import unload_plugins
from g2t_core.training.trial_config import TrialConfig
from g2t_platform.cli import g2t
from g2t_platform.config.keys import Schema, parse_arguments
from g2t_platform.config.plugins import load_named_plugins
from g2t_platform.reproduction.table_groups import parse_table_groups
from g2t_platform.sweeps.options import TrainOptions
from g2t_platform.sweeps.spec import load_spec
from tests.docs.markdown_pages import PAGES, ROOT, format_page_id, read_code_blocks


def list_example_commands(page):
    """Return the page's `g2t` commands, without a description that follows after two spaces."""
    code = "".join(read_code_blocks(page, ("sh", "text", ""))).replace("\\\n", " ")
    return [re.split(r" {2,}", line)[0] for line in code.splitlines() if line.startswith("g2t ")]


def validate_command(command_line):
    """Parse the options with Click and the KEY=VALUE settings with the config schema."""
    arguments = shlex.split(command_line, comments=True)[1:]
    command = g2t
    context = click.Context(g2t)
    while isinstance(command, click.Group):
        name, command, arguments = command.resolve_command(context, arguments)
    parameters = command.make_context(name, arguments, context).params
    if name == "train":
        load_named_plugins(parse_arguments(parameters["settings"]))
        schema = Schema(TrialConfig, TrainOptions)
        settings = schema.parse_settings(parse_arguments(parameters["settings"]))
        schema.build_config(TrialConfig, settings)
        schema.build_config(TrainOptions, settings)
    elif name == "sweep":
        load_spec(parameters["source"], parameters["settings"]).list_configs()
    elif name == "reproduce":
        settings = parameters["settings"]
        # Parsing every table takes seconds, so the default is one. A later `tables=` overrides it.
        table = "webnlg_long" if "profile=cpu" in settings else "saca7"
        parse_table_groups([f"tables={table}", *settings])


@pytest.fixture(autouse=True)
def example_files(tmp_path, monkeypatch):
    """Provide the spec that the docs tell the reader to create, and the example plugins."""
    (spec,) = read_code_blocks(ROOT / "docs/sweeps.md", ("yaml",))
    (tmp_path / "my_spec.yaml").write_text(spec, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    yield
    unload_plugins()


@pytest.mark.parametrize(
    "command_line",
    [
        pytest.param(command_line, id=f"{format_page_id(page)}: {command_line}")
        for page in PAGES
        for command_line in list_example_commands(page)
    ],
)
def test_example_command_is_valid(command_line):
    validate_command(command_line)


@pytest.mark.parametrize(
    "command_line",
    [
        "g2t data display facts.csv",
        "g2t generate my_model new.csv --verify",
        "g2t train train.steps=3",
        "g2t train system=absent",
        "g2t sweep dgp train.lr=fast",
        "g2t reproduce tables=saca99",
    ],
)
def test_invalid_command_is_rejected(command_line):
    with pytest.raises((click.UsageError, UserError)):
        validate_command(command_line)
