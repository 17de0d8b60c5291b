"""`g2t compare`: tests whether two systems' scores differ significantly."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from g2t_core.errors import UserError
from g2t_platform.cli.options import add_source_options, parse_metric_names
from g2t_platform.cli.tables import format_p_value, format_table

if TYPE_CHECKING:
    from g2t_core.metrics.significance import Comparison


@click.command(name="compare")
@click.argument("name_a", metavar="A")
@click.argument("name_b", metavar="B")
@add_source_options
@click.option(
    "--protocol",
    metavar="NAME",
    help="Scoring protocol, as for g2t score. Default: the protocol of the runs or the dataset.",
)
@click.option(
    "--metrics",
    metavar="A,B",
    help="Metrics to compare, from bleu, chrf++, rouge_l and parent. Default: all that apply.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, keyed by metric.")
def compare_systems(
    name_a: str,
    name_b: str,
    protocol: str | None,
    metrics: str | None,
    as_json: bool,
    **source_options: Any,
) -> None:
    """Test whether two systems' scores differ significantly.

    Prints the difference A minus B for each metric, with its 95% confidence interval and p-value.

    A and B name rows of a sweep's results table. With --data, they are prediction files with one
    line per graph; separate the files of several seeds with commas.

    \b
    g2t compare saca_dgp sa_rgcn
    g2t compare saca_dgp,dgp.lambda=0.01 saca_dgp,dgp.lambda=0.001 --sweep dgp
    g2t compare new.txt baseline.txt --data webnlg_2017 --split test
    """
    from g2t_core.errors import look_up_name
    from g2t_core.metrics import METRICS
    from g2t_core.metrics.significance import (
        COMPARABLE_METRICS,
        compute_item_statistics,
        run_paired_bootstrap,
    )
    from g2t_platform.selection.system_outputs import load_system_outputs

    requested_metrics = parse_metric_names(metrics)
    for metric in requested_metrics:
        look_up_name("metric to compare", metric, dict.fromkeys(COMPARABLE_METRICS))
    system_a, system_b = load_system_outputs([name_a, name_b], **source_options)
    if not protocol and system_a.protocol != system_b.protocol:
        raise UserError(
            f"A was scored with protocol {system_a.protocol} and B with {system_b.protocol}; "
            "pass --protocol"
        )
    protocol = protocol or system_a.protocol
    examples = system_a.examples
    graphs = [example.graph for example in examples]
    comparisons = {}
    for metric in requested_metrics or COMPARABLE_METRICS:
        if skip_reason := METRICS[metric].get_skip_reason(graphs):
            if requested_metrics:
                raise UserError(skip_reason)
            continue
        statistics_a, statistics_b = (
            compute_item_statistics(metric, system.runs, examples, protocol, system_a.config)
            for system in (system_a, system_b)
        )
        comparisons[metric] = run_paired_bootstrap(statistics_a, statistics_b)

    click.echo(f"A: {system_a.name} ({system_a.origin})", err=as_json)
    click.echo(f"B: {system_b.name} ({system_b.origin})", err=as_json)
    click.echo(f"Protocol: {protocol}", err=as_json)
    if overlap := system_a.format_overlap():
        click.echo(f"Overlap: {overlap}", err=as_json)
    if as_json:
        click.echo(json.dumps({metric: asdict(result) for metric, result in comparisons.items()}))
        return
    click.echo(f"\n{_format_comparisons(comparisons)}\n\n{_format_conclusion(comparisons)}")
    if len(system_a.runs) == len(system_b.runs) == 1:
        click.echo("Each system has one run, so the result may differ with another seed.")


def _format_comparisons(comparisons: dict[str, "Comparison"]) -> str:
    """Return a table with one row per metric, and a t-test column if there are several seeds."""
    rows = [["", "A", "B", "A - B", "95% interval", "p", "t-test p"]]
    for metric, result in comparisons.items():
        rows.append(
            [
                metric,
                f"{result.a:.2f}",
                f"{result.b:.2f}",
                f"{result.difference:+.2f}",
                "[{:+.2f}, {:+.2f}]".format(*result.interval),
                format_p_value(result.p),
                format_p_value(result.t_test_p),
            ]
        )
    has_t_test = any(result.t_test_p is not None for result in comparisons.values())
    return format_table(rows if has_t_test else [row[:-1] for row in rows])


def _format_conclusion(comparisons: dict[str, "Comparison"]) -> str:
    """Return a sentence that states whether the first metric differs significantly.

    The other metrics are ignored, because testing several raises the false positive rate.
    """
    from g2t_core.metrics.significance import ALPHA

    metric, result = next(iter(comparisons.items()))
    if result.p >= ALPHA:
        return f"The difference in {metric} is not significant (p >= {ALPHA})."
    return f"{'A' if result.difference > 0 else 'B'} is better in {metric} (p < {ALPHA})."
