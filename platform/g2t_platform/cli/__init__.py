"""The `g2t` command line.

Each command imports its dependencies when it runs, so that `--help` does not load torch.
"""

import sys
from collections.abc import Sequence

import click

from g2t_core.errors import UserError
from g2t_platform.cli.check import check_texts
from g2t_platform.cli.cluster import manage_cluster
from g2t_platform.cli.compare import compare_systems
from g2t_platform.cli.data import manage_data
from g2t_platform.cli.evaluate import evaluate_models
from g2t_platform.cli.export import export_model
from g2t_platform.cli.generate import generate_texts
from g2t_platform.cli.log_output import configure_warnings
from g2t_platform.cli.plugins import manage_plugins
from g2t_platform.cli.ratings import manage_ratings
from g2t_platform.cli.report import rebuild_report
from g2t_platform.cli.reproduce import reproduce_tables
from g2t_platform.cli.runs import manage_runs
from g2t_platform.cli.score import score_predictions
from g2t_platform.cli.serve import serve_model
from g2t_platform.cli.sweep import launch_sweep
from g2t_platform.cli.train import train_model
from g2t_platform.cli.ui import serve_ui
from g2t_platform.utils.gc_tuning import raise_gc_threshold


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="g2t")
def g2t() -> None:
    """Train, evaluate and run graph-to-text generation models."""


g2t.add_command(manage_cluster)
g2t.add_command(score_predictions)
g2t.add_command(check_texts)
g2t.add_command(manage_data)
g2t.add_command(manage_plugins)
g2t.add_command(generate_texts)
g2t.add_command(train_model)
g2t.add_command(launch_sweep)
g2t.add_command(evaluate_models)
g2t.add_command(manage_runs)
g2t.add_command(reproduce_tables)
g2t.add_command(rebuild_report)
g2t.add_command(compare_systems)
g2t.add_command(manage_ratings)
g2t.add_command(export_model)
g2t.add_command(serve_model)
g2t.add_command(serve_ui)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the `g2t` command and exit. A `UserError` is printed without a traceback."""
    raise_gc_threshold()
    configure_warnings()
    try:
        g2t(arguments, prog_name="g2t")
    except UserError as error:
        sys.exit(f"error: {error}")
