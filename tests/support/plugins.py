"""Fixtures for tests that write and load plugins."""

import shutil
from pathlib import Path
from textwrap import dedent

import pytest

from g2t_core.plugins.bundle import unload_plugins

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def plugin_directory(tmp_path, monkeypatch):
    """A working directory with a copy of `examples/`. Plugins are unloaded after the test."""
    directory = Path(shutil.copytree(EXAMPLES_DIRECTORY, tmp_path / "work"))
    monkeypatch.chdir(directory)
    yield directory
    unload_plugins()


def write_module(name, code):
    """Write `code` to the file `name` after an import of g2t_core, and return `name`."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(f"import g2t_core\n{dedent(code)}\n")
    return name


def replace_in_file(name, old, new):
    """Replace `old`, which must occur in the file `name`, by `new`."""
    code = Path(name).read_text()
    assert old in code
    Path(name).write_text(code.replace(old, new))
