import subprocess
import sys

import click

from g2t_platform.cli import g2t as root_command

HELP_SCRIPT = """
import sys
from g2t_platform.cli import main
try:
    main(["--help"])
finally:
    assert not {"torch", "numpy", "ray", "mlflow", "boto3", "tabulate"} & sys.modules.keys()
"""


def iter_commands(command):
    yield command
    for subcommand in getattr(command, "commands", {}).values():
        yield from iter_commands(subcommand)


def test_help_imports_no_slow_dependency():
    process = subprocess.run([sys.executable, "-c", HELP_SCRIPT], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr


def test_every_command_and_option_has_help_text():
    for command in iter_commands(root_command):
        assert command.help, command.name
        for parameter in command.params:
            if isinstance(parameter, click.Option):
                assert parameter.help, (command.name, parameter.name)
