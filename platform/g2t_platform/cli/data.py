"""`g2t data`: lists, downloads and inspects datasets."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from g2t_platform.cli.options import add_plugins_option, add_read_options
from g2t_platform.cli.tables import format_table


@click.group(name="data")
def manage_data() -> None:
    """List, download and inspect datasets and graph files."""


@manage_data.command(name="list")
def list_datasets() -> None:
    """List the named datasets and their available splits.

    A split is available if it can be loaded without a download.
    """
    from g2t_core.data.catalogue import DATASETS
    from g2t_platform.datasets.loading import list_available_splits

    rows = [["name", "available", "protocol", "description"]]
    for name, dataset in DATASETS.items():
        splits = " ".join(list_available_splits(name)) or "-"
        rows.append([name, splits, dataset.protocol, f"{dataset.description} ({dataset.credit})"])
    click.echo(format_table(rows, alignment="left"))


@manage_data.command(name="fetch")
@click.argument("name")
def fetch_dataset(name: str) -> None:
    """Download and verify the public dataset NAME.

    Prints the directory that contains the dataset. Existing files are not replaced.
    """
    from g2t_platform import datasets

    click.echo(datasets.fetch_dataset(name))


@manage_data.command(name="stats")
@click.argument("name")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, keyed by split.")
@add_read_options
def show_statistics(name: str, as_json: bool, read_settings: dict[str, Any]) -> None:
    """Print statistics for each split of a dataset.

    NAME is a dataset name, a file or a directory. The statistics are counts, graph properties and
    the overlap with the train split. Nothing is downloaded.
    """
    from g2t_core.data.readers.config import ReadConfig
    from g2t_core.data.stats import compute_corpus_statistics
    from g2t_platform.datasets.loading import load_corpus

    corpus = load_corpus(name, download=False, read_config=ReadConfig(**read_settings))
    statistics_by_split = compute_corpus_statistics(corpus)
    if as_json:
        click.echo(json.dumps(statistics_by_split))
        return
    columns = list(statistics_by_split.values())
    rows = [
        [key.replace("_", " "), *(_format_number(column[key]) for column in columns)]
        for key in columns[0]
    ]
    click.echo(format_table([["", *statistics_by_split], *rows]))


@manage_data.command(name="show")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--model",
    metavar="MODEL",
    help="Add the input_ids of each graph, as encoded for this model directory or backbone.",
)
@add_plugins_option
@add_read_options
def show_examples(file: Path, model: str | None, read_settings: dict[str, Any]) -> None:
    """Print the ids, graphs and texts in FILE as JSON Lines.

    The output is itself a valid input file.
    """
    from g2t_core.data.readers import read_examples, to_record
    from g2t_core.data.readers.config import ReadConfig

    codec = None
    if model:
        from g2t_core.models.loading import load_codec

        codec = load_codec(model)
    # Write bytes, because JSON Lines is UTF-8 regardless of the terminal's locale.
    output = sys.stdout.buffer
    for example in read_examples(file, ReadConfig(**read_settings)):
        record = to_record(example)
        if codec:
            record["input_ids"] = list(codec.encode(example.graph).ids)
        output.write(f"{json.dumps(record, ensure_ascii=False)}\n".encode())
    output.flush()


def _format_number(value: float | None) -> str:
    """Return `value` with thousands separators and, for a float, two decimal places."""
    if value is None:
        return "-"
    return f"{value:,}" if isinstance(value, int) else f"{value:,.2f}"
