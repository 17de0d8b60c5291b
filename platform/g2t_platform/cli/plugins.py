"""`g2t plugins`: runs the contract tests on a user's systems and metrics."""

import click

from g2t_core.errors import UserError


@click.group(name="plugins")
def manage_plugins() -> None:
    """Check your own systems and metrics."""


@manage_plugins.command(name="check")
@click.argument("plugins")
@click.argument("settings", nargs=-1, metavar="[KEY=VALUE]...")
def check_plugins(plugins: str, settings: tuple[str, ...]) -> None:
    """Run the contract tests on each system and metric that PLUGINS register.

    PLUGINS is a comma-separated list of Python files or modules. Each system trains on five
    examples with a tiny random T5, so nothing is downloaded. Each KEY=VALUE overrides a
    configuration key of that training. The exit status is 1 if a check fails.

    \b
    g2t plugins check my_model.py
    g2t plugins check my_model.py train.max_steps=300
    """
    from g2t_core.testing.contract import iter_check_results
    from g2t_platform.config.keys import parse_arguments
    from g2t_platform.config.plugins import load_named_plugins
    from g2t_platform.config.profiles import TRIAL_SCHEMA
    from g2t_platform.utils.temp_directories import create_temp_directory

    registrations = load_named_plugins({"plugins": plugins})
    if not registrations:
        raise UserError("PLUGINS must name at least one file or module")
    overrides = TRIAL_SCHEMA.parse_settings(parse_arguments(settings))
    failure_count = 0
    with create_temp_directory() as directory:
        for result in iter_check_results(registrations, directory, overrides):
            click.echo(result)
            failure_count += bool(result.failure)
    if failure_count:
        raise UserError(f"{failure_count} check(s) failed")
