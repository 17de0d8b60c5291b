"""`g2t evaluate`: decodes and scores stored models again."""

import click

from g2t_platform.cli.options import add_sweep_option
from g2t_platform.cli.sweep import execute_plan, print_plan


@click.command(name="evaluate")
@click.argument("run")
@click.argument("settings", nargs=-1, metavar="[KEY=VALUE]...")
@add_sweep_option
@click.option("--dry-run", is_flag=True, help="List the trials and what each of them needs.")
def evaluate_models(run: str, settings: tuple[str, ...], sweep: str | None, dry_run: bool) -> None:
    """Decode and score stored models again, without training.

    RUN is a sweep name, a row of a sweep's results table, a trial name or an MLflow run id. All of
    its seeds are evaluated. KEY is a decode.*, eval.*, metrics.* or resources.* key, and every
    other key keeps its stored value. The results form a sweep named evaluate.

    \b
    g2t evaluate dgp metrics.names=bleu,meteor
    g2t evaluate saca_dgp decode.beams=1,5
    g2t evaluate dgp eval.data=my_test.jsonl eval.limit=null
    """
    from g2t_platform.selection.runs import select_rows
    from g2t_platform.storage import open_storage

    storage = open_storage()
    selections = select_rows(storage, run, sweep)
    # This import is slow, so an unknown RUN is reported before it.
    from g2t_platform.evaluation.plan import make_evaluation_plan

    plan = make_evaluation_plan(storage, run, selections, settings)
    if dry_run:
        print_plan(plan)
    else:
        execute_plan(plan, storage)
