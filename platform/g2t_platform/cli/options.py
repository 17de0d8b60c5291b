"""Command-line options that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

add_sweep_option = click.option(
    "--sweep",
    metavar="NAME",
    help="Sweep that contains the runs. Default: the latest sweep that matches.",
)


def add_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options for the `read.*` keys, and pass those given as `read_settings`."""

    @click.option(
        "--language", metavar="TAG", help="Language to read from a multilingual file, such as de."
    )
    @click.option(
        "--include-predicates", metavar="A,B", help="Read only triples with these predicates."
    )
    @click.option("--exclude-predicates", metavar="A,B", help="Skip triples with these predicates.")
    @click.option("--sheet", metavar="NAME", help="Sheet to read from a workbook.")
    @click.option(
        "--id-column", metavar="NAME", help="Column of a table that has the ids, or - for none."
    )
    @click.option(
        "--name-column", metavar="NAME", help="Column of a wide table that names each entity."
    )
    @click.option(
        "--text-column",
        metavar="NAME",
        help="Column of a table that has the references, or - for none.",
    )
    @wraps(command)
    def run_command(**options: Any) -> None:
        read_settings: dict[str, Any] = {}
        for key in ("language", "sheet", "id_column", "name_column", "text_column"):
            if value := options.pop(key):
                read_settings[key] = value
        for key in ("include_predicates", "exclude_predicates"):
            if (names := options.pop(key)) is not None:
                read_settings[key] = tuple(filter(None, map(str.strip, names.split(","))))
        command(read_settings=read_settings, **options)

    return run_command


def add_plugins_option(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--plugins`, and load those plugins before `command` runs."""

    @click.option(
        "--plugins",
        metavar="A,B",
        multiple=True,
        help="Python files or modules that register the systems and metrics to use.",
    )
    @wraps(command)
    def run_command(plugins: tuple[str, ...], **options: Any) -> None:
        if plugins:
            from g2t_platform.config.plugins import load_named_plugins

            load_named_plugins({"plugins": ",".join(plugins)})
        command(**options)

    return run_command


def add_source_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that `load_system_outputs` takes as keyword arguments."""
    add_data_option = click.option(
        "--data",
        metavar="NAME|PATH",
        help="Dataset that the prediction files are for. Omit it to use stored runs.",
    )
    add_split_option = click.option(
        "--split",
        metavar="SPLIT",
        help="Split to use. Default: test, or dev if a run is a search candidate that was not "
        "selected.",
    )
    return add_data_option(add_split_option(add_sweep_option(add_read_options(command))))


def parse_metric_names(metrics: str | None) -> list[str]:
    """Return the lower-case names in the value of `--metrics`.

    >>> parse_metric_names("BLEU, chrf++")
    ['bleu', 'chrf++']
    """
    return (metrics or "").lower().replace(",", " ").split()
