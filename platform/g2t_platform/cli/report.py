"""`g2t report`: rebuilds the report of a stored sweep."""

from pathlib import Path

import click


@click.command(name="report")
@click.argument("sweep_name", metavar="[SWEEP]", required=False)
@click.option(
    "--output",
    "output_directory",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also copy the report to a subdirectory of DIR that is named after the sweep.",
)
def rebuild_report(sweep_name: str | None, output_directory: Path | None) -> None:
    """Rebuild a sweep's report from storage and update MLflow.

    Prints the main tables. The report is an HTML page, and every table is also written as
    Markdown, CSV and LaTeX.

    SWEEP is a full sweep name such as dgp-3f2a9c01b7d4, a spec name such as dgp for the latest
    sweep of that spec, or `train` for the latest g2t train. Default: the latest sweep.
    """
    from g2t_platform.reports.files import copy_report, write_report
    from g2t_platform.results.sweep import Sweep
    from g2t_platform.results.sweep_record import find_sweep
    from g2t_platform.storage import open_storage
    from g2t_platform.tracking.tracker import track_sweeps

    storage = open_storage()
    sweep = Sweep.load(storage, find_sweep(storage, sweep_name))
    with track_sweeps(storage, sweep):
        click.echo(write_report(storage, sweep))
    if output_directory:
        click.echo(f"Copied to {copy_report(storage, sweep, output_directory)}")
