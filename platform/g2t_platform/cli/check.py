"""`g2t check`: checks any system's texts against their graphs, without references."""

import json
import sys
from collections.abc import Iterable, Iterator
from itertools import starmap, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from g2t_core.checking import DEFAULT_ENTAILMENT_MODEL
from g2t_core.errors import UserError
from g2t_platform.cli.options import add_read_options

if TYPE_CHECKING:
    from g2t_core.checking.findings import Findings
    from g2t_core.graph import Graph

FLAGGED_EXIT_STATUS = 3
"""1 is the status of an invalid input, and 2 that of an invalid command line."""


@click.command(name="check")
@click.argument("graphs", type=click.Path(path_type=Path))
@click.argument("texts", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each text.")
@click.option(
    "--entailment/--no-entailment",
    default=True,
    help="Also run the entailment model, which finds wrong relations, negations and invented "
    "claims. Without it, the check is fast and downloads nothing. Default: run it.",
)
@click.option(
    "--entailment-model",
    metavar="MODEL",
    default=DEFAULT_ENTAILMENT_MODEL,
    help=f"Hub name or directory of the entailment model. Default: {DEFAULT_ENTAILMENT_MODEL}.",
)
@click.option(
    "--device",
    metavar="DEVICE",
    help="Device to run on, such as cpu or cuda:1. Default: a GPU if one is available.",
)
@click.option(
    "--strict", is_flag=True, help=f"Exit with status {FLAGGED_EXIT_STATUS} if any text is flagged."
)
@add_read_options
def check_texts(
    graphs: Path,
    texts: Path,
    as_json: bool,
    entailment: bool,
    entailment_model: str,
    device: str | None,
    strict: bool,
    read_settings: dict[str, Any],
) -> None:
    """Report what each text omits from its graph, and what it adds.

    TEXTS has one line for each graph in GRAPHS, in the same order. It can also be a JSON Lines,
    CSV or xlsx file with a `text` field.
    """
    from g2t_core.data.readers.config import ReadConfig
    from g2t_platform.selection.text_files import open_text_pairs
    from g2t_platform.utils.progress import ProgressBar

    flagged_count, score_sum = 0, 0.0
    with open_text_pairs(graphs, texts, ReadConfig(**read_settings)) as (text_count, pairs):
        reported_pairs, checked_pairs = tee(pairs)
        items = ((example.graph, text) for example, text in checked_pairs)
        all_findings = _iter_findings(items, entailment_model if entailment else None, device)
        progress = ProgressBar()
        results = zip(reported_pairs, all_findings, strict=True)
        for number, ((example, _), findings) in enumerate(results, start=1):
            flagged_count += not findings.is_clean
            score_sum += findings.score
            _print_findings(number, example.id, findings, as_json)
            if number % 64 == 0:
                progress.update(number / text_count, f"{number:,} of {text_count:,} texts")
        progress.close()
    mean_score = score_sum / text_count
    click.echo(
        f"{flagged_count:,} of {text_count:,} texts flagged; mean score {mean_score:.3f}. "
        "A flagged text may be correct, and an unflagged text may be wrong.",
        err=True,
    )
    if strict and flagged_count:
        sys.exit(FLAGGED_EXIT_STATUS)


def _iter_findings(
    items: Iterable[tuple["Graph", str]], model_name: str | None, device: str | None
) -> Iterator["Findings"]:
    """Return the findings for each graph and its text. Without `model_name`, only rules apply."""
    from g2t_core.checking.entailment import EntailmentChecker
    from g2t_core.checking.rules import check_rules

    if model_name is None:
        return starmap(check_rules, items)
    try:
        return EntailmentChecker(model_name, device).iter_findings(items)
    except UserError as error:
        raise UserError(f"{error}\nTo check by rules alone, add --no-entailment.") from error


def _print_findings(number: int, graph_id: str | None, findings: "Findings", as_json: bool) -> None:
    """Print the record of text `number`, or without `as_json` its problems, if it has any."""
    from tqdm import tqdm

    if as_json:
        tqdm.write(json.dumps({"number": number, "id": graph_id} | findings.to_record()))
    elif not findings.is_clean:
        label = f"text {number}" if graph_id is None else f"text {number} (id {graph_id!r})"
        tqdm.write(f"{label}: {'; '.join(findings.list_problems())}")
