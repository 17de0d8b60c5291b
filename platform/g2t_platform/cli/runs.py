"""`g2t runs`: lists, shows, deletes and imports stored runs."""

import json
import sys
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from g2t_core.errors import UserError
from g2t_platform.cli.options import add_plugins_option, add_read_options, add_sweep_option
from g2t_platform.cli.score import build_metrics_config, score_predictions
from g2t_platform.cli.tables import format_table

if TYPE_CHECKING:
    from g2t_platform.runs.deletion_plan import DeletionPlan
    from g2t_platform.runs.summaries import DevScore, SweepSummary, TrialSummary

_METRIC_OPTIONS = [
    option
    for option in score_predictions.params
    if str(option.name).startswith(
        ("protocol", "metrics", "parent_", "bertscore_", "amr_parser", "entailment_")
    )
]
"""The options of `g2t score` that apply to any number of files."""

add_json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


@click.group(name="runs")
def manage_runs() -> None:
    """List, inspect, delete and import stored runs."""


@manage_runs.command(name="list")
@add_json_option
def list_runs(as_json: bool) -> None:
    """List the stored sweeps with their state, dev score and disk use."""
    from g2t_platform.runs.inventory import Inventory
    from g2t_platform.runs.summaries import summarize_sweep
    from g2t_platform.storage import open_storage

    inventory = Inventory(open_storage())
    sweeps = [summarize_sweep(inventory, sweep) for sweep in inventory.sweeps.values()]
    unlisted_trials = inventory.list_unlisted_trials()
    total_bytes = inventory.count_all_bytes()
    if as_json:
        content = {"sweeps": list(map(asdict, sweeps)), "trials_without_sweep": unlisted_trials}
        click.echo(json.dumps(content | {"bytes": total_bytes}))
        return
    if sweeps:
        header = ["run", "started", "state", "trials", "best dev", "size"]
        click.echo(format_table([header, *map(_format_sweep_cells, sweeps)], "left") + "\n")
    if unlisted_trials:
        click.echo(f"In no sweep: {', '.join(unlisted_trials)}")
    click.echo(f"{len(sweeps)} run(s), {_format_size(total_bytes)} in {inventory.storage.root}")


@manage_runs.command(name="show")
@click.argument("run")
@add_sweep_option
@add_json_option
def show_run(run: str, sweep: str | None, as_json: bool) -> None:
    """Show the state, step, dev score and disk use of each trial of a run.

    RUN is a sweep name, a spec name, a row of a sweep's results table, a trial name or an MLflow
    run id.

    \b
    g2t runs show dgp
    g2t runs show saca_dgp,dgp.lambda=0.001 --json
    """
    from g2t_platform.runs.inventory import Inventory
    from g2t_platform.runs.summaries import summarize_trials
    from g2t_platform.selection.runs import select_trial_set
    from g2t_platform.storage import open_storage

    storage = open_storage()
    trial_set = select_trial_set(storage, run, sweep)
    inventory = Inventory(storage)
    trials = summarize_trials(inventory, trial_set)
    total_bytes = inventory.count_bytes(inventory.list_directories(trial_set.names))
    if as_json:
        content = {"sweep": trial_set.sweep, "trials": list(map(asdict, trials))}
        click.echo(json.dumps(content | {"bytes": total_bytes}))
        return
    header = ["trial", "settings", "state", "step", "dev", "size"]
    click.echo(format_table([header, *map(_format_trial_cells, trials)], "left") + "\n")
    for trial in trials:
        if trial.error:
            click.echo(f"Failed: {trial.name}: {trial.error}")
    if len(trials) == 1 and trials[0].weights:
        click.echo(f"Weights: {trials[0].weights}")
    owner = trial_set.sweep or "no sweep"
    click.echo(f"{len(trials)} trial(s) of {owner}, {_format_size(total_bytes)}")


@manage_runs.command(name="delete")
@click.argument("run")
@add_sweep_option
@click.option(
    "--rejected-weights",
    is_flag=True,
    help="Delete only the weights and checkpoints of the candidates that were not chosen.",
)
@click.option("--dry-run", is_flag=True, help="Print what would be deleted, and delete nothing.")
@click.option("--yes", "is_confirmed", is_flag=True, help="Do not ask for confirmation.")
def delete_run(
    run: str, sweep: str | None, rejected_weights: bool, dry_run: bool, is_confirmed: bool
) -> None:
    """Delete a run, apart from the trials and models that another sweep uses.

    RUN is named as for g2t runs show. Stored reports that showed it are rebuilt or deleted.

    \b
    g2t runs delete dgp --rejected-weights
    g2t runs delete dgp-3f2a9c01b7d4 --yes
    """
    from g2t_platform.runs.deletion import execute_deletion
    from g2t_platform.runs.deletion_plan import plan_deletion, plan_weights_deletion
    from g2t_platform.runs.inventory import Inventory
    from g2t_platform.selection.runs import select_trial_set
    from g2t_platform.storage import open_storage

    storage = open_storage()
    trial_set = select_trial_set(storage, run, sweep)
    make_plan = plan_weights_deletion if rejected_weights else plan_deletion
    plan = make_plan(Inventory(storage), trial_set)
    click.echo(_format_plan(plan))
    if dry_run or plan.is_empty:
        return
    if not is_confirmed:
        if not sys.stdin.isatty():
            raise UserError("nothing was deleted; without a terminal, pass --yes to confirm")
        click.confirm("Delete?", abort=True, err=True)
        # Another command may have started while the prompt was open.
        trial_set = select_trial_set(storage, run, sweep)
        if make_plan(Inventory(storage), trial_set) != plan:
            raise UserError("storage has changed, so nothing was deleted; run the command again")
    execute_deletion(storage, plan)
    click.echo(f"Freed {_format_size(plan.freed_bytes)}.")


@manage_runs.command(name="import", params=[*_METRIC_OPTIONS])
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--name", required=True, metavar="NAME", help="Name of the system, and of its row.")
@click.option(
    "--data", required=True, metavar="NAME|PATH", help="Dataset with the graphs and references."
)
@click.option(
    "--split",
    type=click.Choice(["dev", "test"]),
    help="Split that the files are for. Default: test, or every graph if --data is a file.",
)
@click.option(
    "--replace",
    "allow_replace",
    is_flag=True,
    help="Replace other texts that were imported as NAME for the same graphs.",
)
@add_plugins_option
@add_read_options
def import_run(
    files: tuple[Path, ...],
    name: str,
    data: str,
    split: str | None,
    allow_replace: bool,
    metrics: str | None,
    read_settings: dict[str, Any],
    **metric_options: Any,
) -> None:
    """Store another system's outputs as a run.

    Each FILE is one seed, with one line of text for each graph of the split, in the same order.
    g2t compare and g2t ratings accept NAME, and reports on the same graphs show it as a row.

    \b
    g2t runs import outputs.txt --name templates --data webnlg_2017
    g2t runs import seed1.txt seed2.txt --name my_llm --data my_test.jsonl
    """
    from g2t_core.data.readers.config import ReadConfig
    from g2t_platform.results.seed_scores import collect_seed_scores
    from g2t_platform.runs.importing import ImportRequest, import_outputs, validate_import_name
    from g2t_platform.selection.system_outputs import load_reference_corpus, read_prediction_files
    from g2t_platform.storage import open_storage

    storage = open_storage()
    validate_import_name(storage, name)
    corpus = load_reference_corpus(data, split, ReadConfig(**read_settings))
    split_name = split or "test"
    graphs = [example.graph for example in corpus.get_split(split_name)]
    runs = read_prediction_files(files, data, split, len(graphs))
    config = build_metrics_config(metrics, metric_options, graphs)
    request = ImportRequest(name, runs, corpus, split_name, config)
    sweep = import_outputs(storage, request, allow_replace)
    trials = sweep.get_results(sweep.list_required_trials())
    scores = collect_seed_scores(trials, split_name)
    click.echo(format_table([[metric, str(score)] for metric, score in scores.items()]))
    click.echo(
        f"\nImported {len(files)} file(s) for {len(graphs):,} {split_name} graphs as "
        f"{sweep.record.name}.\n`g2t report` adds {name} to the report of a sweep on these graphs."
    )


def _format_sweep_cells(sweep: "SweepSummary") -> list[str]:
    """Return the row of `sweep` in the table of `g2t runs list`."""
    step = _format_step(sweep.step, sweep.total_steps)
    return [
        sweep.name,
        f"{datetime.fromtimestamp(sweep.started):%Y-%m-%d %H:%M}",
        sweep.state if sweep.step is None else f"{sweep.state}, step {step}",
        ", ".join(f"{count} {state}" for state, count in sweep.trial_counts.items()),
        _format_dev_score(sweep.dev),
        _format_size(sweep.bytes),
    ]


def _format_trial_cells(trial: "TrialSummary") -> list[str]:
    """Return the row of `trial` in the table of `g2t runs show`."""
    from g2t_platform.reports.experiments import format_settings

    marks = ["chosen"] * bool(trial.is_chosen) + ["other code"] * bool(trial.other_code)
    return [
        trial.name,
        format_settings(trial.settings) + (f" ({', '.join(marks)})" if marks else ""),
        trial.state,
        _format_step(trial.step, trial.total_steps),
        _format_dev_score(trial.dev),
        _format_size(trial.bytes),
    ]


def _format_plan(plan: "DeletionPlan") -> str:
    """Return what `plan` deletes, frees, keeps and rebuilds."""
    if plan.is_empty:
        return "\n".join(["There is nothing to delete.", *plan.notes])
    lines = [f"Deletes {plan.description}, which frees {_format_size(plan.freed_bytes)}."]
    lines += plan.notes
    lines += [f"Rebuilds the report of {name}." for name in plan.stale_reports]
    return "\n".join(lines)


def _format_step(step: int | None, total_steps: int | None) -> str:
    """Return `step` with `total_steps`, as far as they are known.

    >>> _format_step(1200, 5000), _format_step(8, None), _format_step(None, None)
    ('1,200 of 5,000', '8', '-')
    """
    if step is None:
        return "-"
    return f"{step:,} of {total_steps:,}" if total_steps else f"{step:,}"


def _format_dev_score(score: "DevScore | None") -> str:
    """Return the metric and the value of `score`, or "-" if there is none."""
    from g2t_platform.reports.table import get_metric_heading

    return f"{get_metric_heading(score.metric)} {score.value:.2f}" if score else "-"


def _format_size(byte_count: int) -> str:
    """Return `byte_count` with a decimal unit.

    >>> _format_size(234_000_000), _format_size(1500)
    ('234MB', '1.50kB')
    """
    from tqdm import tqdm

    return str(tqdm.format_sizeof(byte_count, "B")) if byte_count >= 1000 else f"{byte_count}B"
