"""`g2t train`: runs a single trial."""

import click

from g2t_platform.cli.signals import handle_interrupt


@click.command(name="train")
@click.argument("settings", nargs=-1, metavar="[KEY=VALUE]...")
def train_model(settings: tuple[str, ...]) -> None:
    """Train and evaluate one model in this process.

    Each KEY=VALUE overrides a configuration key. A finished trial is not trained again, and an
    interrupted trial is resumed.

    \b
    g2t train system=saca_dgp data=webnlg_v2 train.max_steps=240
    g2t train data=my_data/ output=my_model
    """
    from g2t_platform.config.profiles import get_default_profile
    from g2t_platform.reports.markdown import render_markdown
    from g2t_platform.reports.score_tables import build_score_tables
    from g2t_platform.storage import open_storage
    from g2t_platform.sweeps.plan_summary import format_plan
    from g2t_platform.sweeps.public_data import suggest_public_data
    from g2t_platform.sweeps.single_trial import plan_single_trial, run_single_trial
    from g2t_platform.trials.output import write_output

    storage = open_storage()
    with suggest_public_data(["train"], settings, get_default_profile()):
        plan, output_directory = plan_single_trial(settings, storage)
    click.echo("\n".join(format_plan(plan.sweep, plan.spec, plan.work)), err=True)
    with handle_interrupt():
        trial = run_single_trial(plan, storage)
    click.echo(render_markdown(build_score_tables(plan.sweep)))
    if output_directory:
        write_output(storage, trial, output_directory)
    model_location = output_directory or storage.get_uri(trial.model_prefix)
    click.echo(f"\nModel of {trial.name}: {model_location}")
