"""`g2t cluster`: starts, inspects and stops a Ray head on this machine."""

import sys
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from g2t_platform.cluster.head import HeadRecord


@click.group(name="cluster")
def manage_cluster() -> None:
    """Manage a local Ray head that accepts `ray job submit`."""


@manage_cluster.command(name="up")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8265,
    show_default=True,
    help="Port of the Ray dashboard. If it is 0 or in use, a free port is chosen.",
)
def start_cluster(port: int) -> None:
    """Start the Ray head.

    Jobs run in the current directory, with the environment variables of the current shell.
    """
    from g2t_platform.cluster import shared_head

    if shared_head.get_head().get_running_record():
        click.echo("Already up; the head keeps its original directory and environment.", err=True)
    _print_head_details(shared_head.start_head(port))


@manage_cluster.command(name="status")
def show_status() -> None:
    """Show whether the Ray head is running.

    The exit status is 1 if it is not running.
    """
    from g2t_platform.cluster import shared_head

    record = shared_head.get_head().get_running_record()
    if not record:
        click.echo("Ray is down.")
        sys.exit(1)
    _print_head_details(record)


@manage_cluster.command(name="down")
def stop_cluster() -> None:
    """Stop the Ray head and its jobs.

    Other Ray clusters on this machine are not affected.
    """
    from g2t_platform.cluster import shared_head

    click.echo("Ray is down." if shared_head.stop_head() else "Ray was not running.")


def _print_head_details(record: "HeadRecord") -> None:
    """Print the dashboard URL and the paths of a running head."""
    from g2t_platform.cluster import shared_head

    click.echo(
        "Ray is up.\n"
        f"  dashboard    {record.dashboard}\n"
        f"  token        {record.token_path}\n"
        f"  jobs run in  {record.directory}\n"
        f"  logs         {shared_head.get_head().directory / 'session_latest' / 'logs'}"
    )
    if not shared_head.is_default_head(record):
        click.echo(
            "`ray job submit` may select another Ray cluster on this machine; "
            f"pass --address {record.dashboard}",
            err=True,
        )
