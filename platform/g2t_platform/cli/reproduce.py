"""`g2t reproduce`: reruns the papers' experiments and compares with the published values."""

import click

from g2t_core.errors import UserError
from g2t_platform.cli.signals import handle_interrupt


@click.command(name="reproduce")
@click.argument("settings", nargs=-1, metavar="[KEY=VALUE]...")
@click.option(
    "--dry-run",
    is_flag=True,
    help="List the trials, their status and any missing requirements without training.",
)
def reproduce_tables(settings: tuple[str, ...], dry_run: bool) -> None:
    """Reproduce the tables of the SACA and BDCC papers on Ray.

    Each KEY=VALUE overrides a configuration key. A new label retrains every trial, and an existing
    label resumes that run. The exit status is 1 if a score has dropped since the previous run by
    more than the variation between seeds explains.

    \b
    g2t reproduce profile=paper --dry-run
    g2t reproduce profile=paper tables=bdcc3,saca7 label=week-12
    g2t reproduce profile=cpu tables=webnlg
    """
    from g2t_platform.reproduction.preflight import run_preflight_checks
    from g2t_platform.reproduction.preview import format_preview
    from g2t_platform.reproduction.run import run_reproduction
    from g2t_platform.reproduction.table_groups import parse_table_groups
    from g2t_platform.storage import open_storage

    storage = open_storage()
    preflight_results = run_preflight_checks(parse_table_groups(settings), storage, dry_run)
    click.echo("\n".join(format_preview(preflight_results, list_trials=dry_run)), err=not dry_run)
    if dry_run:
        return
    with handle_interrupt():
        outcome = run_reproduction(storage, preflight_results)
    click.echo(err=True)
    click.echo(outcome.text)
    if outcome.failures:
        raise UserError("; ".join(outcome.failures))
