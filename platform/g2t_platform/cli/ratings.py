"""`g2t ratings`: exports and imports the sheets of a human evaluation."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from g2t_core.errors import UserError
from g2t_platform.cli.options import add_source_options
from g2t_platform.cli.tables import format_p_value, format_table

if TYPE_CHECKING:
    from g2t_platform.ratings.results import RatingResult


@click.group(name="ratings")
def manage_ratings() -> None:
    """Run a human evaluation of generated texts.

    Raters score each text for fluency, grammar and authenticity.
    """


@manage_ratings.command(name="export")
@click.argument("systems", nargs=-1, required=True)
@click.option(
    "--output",
    "output_directory",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="New or empty directory for the sheets, the instructions and the answer key.",
)
@click.option(
    "--graphs",
    "graph_count",
    default=50,
    show_default=True,
    type=click.IntRange(min=1),
    help="Number of graphs to sample.",
)
@click.option(
    "--raters",
    "rater_count",
    default=3,
    show_default=True,
    type=click.IntRange(1, 1000),
    help="Number of raters.",
)
@click.option("--seed", default=0, show_default=True, help="Random seed for sampling the graphs.")
@add_source_options
def export_sheets(
    systems: tuple[str, ...],
    output_directory: Path,
    graph_count: int,
    rater_count: int,
    seed: int,
    **source_options: Any,
) -> None:
    """Write a blind, shuffled CSV sheet for each rater.

    SYSTEMS are stored runs or prediction files, named as for g2t compare.
    """
    from g2t_platform.ratings.answer_key import KEY_FILE, SHEETS_DIRECTORY
    from g2t_platform.ratings.sheet_writer import write_sheets
    from g2t_platform.selection.system_outputs import load_system_outputs

    outputs = load_system_outputs(systems, **source_options)
    key = write_sheets(outputs, output_directory, graph_count, rater_count, seed)
    for name, origin in key.systems.items():
        click.echo(f"{name} ({origin})")
    click.echo(
        f"{len(key.entries):,} texts to rate. Send each rater instructions.txt and one file from "
        f"{output_directory / SHEETS_DIRECTORY}; do not send {KEY_FILE}.\n"
        "Replace the blank sheets with the completed ones, then run: "
        f"g2t ratings import {output_directory}"
    )


@manage_ratings.command(name="import")
@click.argument("study_directory", metavar="DIR", type=click.Path(path_type=Path))
@click.argument("sheet_paths", metavar="[SHEETS]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, keyed by criterion.")
def import_sheets(study_directory: Path, sheet_paths: tuple[Path, ...], as_json: bool) -> None:
    """Print the mean ratings and the inter-rater agreement.

    DIR is the directory that g2t ratings export wrote. SHEETS are the completed CSV or xlsx files,
    or directories that contain them. Default: the files in DIR/sheets.
    """
    from g2t_platform.ratings.answer_key import CRITERIA, SHEETS_DIRECTORY, AnswerKey
    from g2t_platform.ratings.copies import merge_copies
    from g2t_platform.ratings.results import compute_rating_result
    from g2t_platform.ratings.sheet_reader import list_sheet_files, read_sheet

    key = AnswerKey.from_directory(study_directory)
    sheets_directory = study_directory / SHEETS_DIRECTORY
    files = list_sheet_files(sheet_paths or [sheets_directory])
    sheets = [read_sheet(file, key) for file in files]
    raters = merge_copies(sheets, key)
    if not raters:
        raise UserError(f"no ratings in {', '.join(map(str, files)) or sheets_directory}")
    cell_count = len(key.entries) * len(CRITERIA)
    for sheet in sheets:
        click.echo(f"{sheet.path}: {len(sheet.ratings)} of {cell_count} ratings", err=True)
    click.echo(f"{len(raters)} rater(s)", err=True)
    results = {criterion: compute_rating_result(key, raters, criterion) for criterion in CRITERIA}
    if as_json:
        click.echo(json.dumps({criterion: asdict(result) for criterion, result in results.items()}))
    else:
        click.echo(_format_results(list(key.systems), results))


def _format_results(systems: list[str], results_by_criterion: dict[str, "RatingResult"]) -> str:
    """Return a table of the means, p-values and agreement, with one column per criterion."""
    results = results_by_criterion.values()
    rows = [["", *map(str.title, results_by_criterion)]]
    for system in systems:
        rows.append([system, *(f"{result.means[system]:.2f}" for result in results)])
    for system in systems[1:]:
        p_values = [format_p_value(result.p[system]) for result in results]
        rows.append([f"p, {systems[0]} against {system}", *p_values])
    alphas = ["-" if result.alpha is None else f"{result.alpha:.2f}" for result in results]
    rows.append(["agreement (Krippendorff's alpha)", *alphas])
    rows.append(["graphs", *(str(result.graphs) for result in results)])
    return format_table(rows)
