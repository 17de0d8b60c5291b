"""`g2t export`: writes a trained model to a self-contained directory."""

from pathlib import Path

import click

from g2t_core.errors import UserError
from g2t_platform.cli.options import add_plugins_option, add_sweep_option


@click.command(name="export")
@click.argument("run")
@click.argument("output_directory", metavar="DIR", type=click.Path(path_type=Path))
@add_sweep_option
@click.option(
    "--register",
    "registered_name",
    metavar="NAME",
    help="Also add the model to the MLflow model registry as NAME, and print the serve command.",
)
@add_plugins_option
def export_model(
    run: str, output_directory: Path, sweep: str | None, registered_name: str | None
) -> None:
    """Write a trained model to a self-contained directory.

    DIR receives every file that the model needs to run offline. RUN is a row of a sweep's results
    table, a sweep name, a trial name or an MLflow run id. If it matches several trials, the one
    with the best dev score that still has its weights is exported.

    \b
    g2t export train my_model        # the latest g2t train
    g2t export dgp my_model          # the best trial of the latest dgp sweep
    g2t export saca_dgp my_model     # the best seed of that row
    """
    from g2t_platform.reports.table import get_metric_heading
    from g2t_platform.results.weights import is_model_complete
    from g2t_platform.selection.runs import select_best_trial
    from g2t_platform.storage import open_storage

    storage = open_storage()
    trial = select_best_trial(storage, run, sweep)
    if not is_model_complete(storage, trial.model_prefix):
        raise UserError(
            f"the weights of {trial.name} were deleted from {storage.get_uri(trial.model_prefix)}; "
            "export another run, or train it again with a new label="
        )
    # These imports are slow, so an unknown RUN is reported before them.
    from g2t_platform.exporting import registry
    from g2t_platform.trials.output import copy_model, prepare_output, write_output
    from g2t_platform.utils.temp_directories import create_temp_directory

    model_directory = output_directory.expanduser().resolve()
    prepare_output(model_directory, trial.backbone)
    write_output(storage, trial, model_directory, include_backbone=True)
    score = trial.selection
    score_note = f" (dev {get_metric_heading(score.metric)} {score.value:.2f})" if score else ""
    click.echo(f"Model of {trial.name}{score_note}: {output_directory}")
    if registered_name is not None:
        with create_temp_directory() as temp_directory:
            copy_model(model_directory, temp_directory / "model")
            uri = registry.register_model(temp_directory / "model", trial, registered_name)
        click.echo(f"Registered as {uri}. To serve it:\n{registry.format_serve_command(uri)}")
