"""`g2t sweep`: runs a sweep's trials on Ray and prints its results."""

from typing import TYPE_CHECKING

import click

from g2t_core.errors import UserError
from g2t_platform.cli.signals import handle_interrupt

if TYPE_CHECKING:
    from g2t_platform.storage import Storage
    from g2t_platform.sweeps.plan import Plan
    from g2t_platform.sweeps.spec import SweepSpec


@click.command(name="sweep")
@click.argument("source", metavar="dgp|fusion|SPEC.yaml")
@click.argument("settings", nargs=-1, metavar="[KEY=VALUE]...")
@click.option(
    "--dry-run",
    is_flag=True,
    help="List the trials and their status without downloading or training anything.",
)
def launch_sweep(source: str, settings: tuple[str, ...], dry_run: bool) -> None:
    """Train and compare systems over several seeds on Ray.

    The first argument is a built-in sweep (dgp or fusion) or a YAML sweep spec. Each KEY=VALUE
    overrides a configuration key. Finished trials are skipped, and interrupted trials are resumed.

    \b
    g2t sweep dgp data=webnlg_v2 train.max_steps=240
    g2t sweep fusion system=finetune,bdcc seeds=[1,2]
    """
    from g2t_platform.storage import open_storage
    from g2t_platform.sweeps.plan import make_plan
    from g2t_platform.sweeps.public_data import suggest_public_data
    from g2t_platform.sweeps.spec import load_spec

    storage = open_storage()
    spec = load_spec(source, settings)
    with suggest_public_data(["sweep", source], settings, spec.options.profile):
        if dry_run:
            _print_dry_run(spec, storage)
            return
        plan = make_plan(spec, storage)
    execute_plan(plan, storage)


def execute_plan(plan: "Plan", storage: "Storage") -> None:
    """Print `plan`, run it and print its tables. Raise `UserError` if a trial failed."""
    from g2t_platform.sweeps.plan_summary import format_plan
    from g2t_platform.sweeps.runner import run_sweep

    click.echo("\n".join(format_plan(plan.sweep, plan.spec, plan.work)), err=True)
    with handle_interrupt():
        summary = run_sweep(plan, storage)
    click.echo(err=True)
    click.echo(summary)
    if failed_trials := plan.sweep.list_trials_with_status("failed"):
        raise UserError(
            f"{len(failed_trials)} trial(s) failed; rerun the command to retry only those trials"
        )


def _print_dry_run(spec: "SweepSpec", storage: "Storage") -> None:
    """Print the plan of `spec`, the downloads that it requires and the status of each trial."""
    from g2t_platform.datasets.loading import check_licensed_data
    from g2t_platform.sweeps.dry_run import build_placeholder_sweep, list_required_downloads
    from g2t_platform.sweeps.plan import make_plan
    from g2t_platform.sweeps.plan_summary import format_downloads, format_plan, format_trial_list

    configs = spec.list_configs()
    # A placeholder sweep loads no data, so it would not detect that licensed data is missing.
    for data in dict.fromkeys(config.data for config in configs):
        check_licensed_data(data)
    downloads = list_required_downloads(configs)
    if not downloads:
        print_plan(make_plan(spec, storage))
        return
    sweep = build_placeholder_sweep(spec)
    click.echo("\n".join(format_plan(sweep, spec)))
    click.echo(format_downloads(downloads))
    click.echo("\n" + "\n".join(format_trial_list(sweep, {}, "unknown")))


def print_plan(plan: "Plan") -> None:
    """Print the summary of `plan` and the status of each trial."""
    from g2t_platform.sweeps.plan_summary import format_plan, format_trial_list

    click.echo("\n".join(format_plan(plan.sweep, plan.spec, plan.work)))
    click.echo("\n" + "\n".join(format_trial_list(plan.sweep, plan.work)))
