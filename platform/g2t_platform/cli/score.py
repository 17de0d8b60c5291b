"""`g2t score`: scores a prediction file against a dataset's references."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from g2t_core.errors import UserError
from g2t_core.graph import Graph
from g2t_platform.cli.options import add_plugins_option, add_read_options, parse_metric_names

if TYPE_CHECKING:
    from g2t_core.metrics import MetricsConfig

_NEURAL_METRIC_BY_OPTION = {
    "bertscore_model": "bertscore",
    "bertscore_layer": "bertscore",
    "bertscore_leading_space": "bertscore",
    "amr_parser": "m",
    "amr_parses": "m",
    "entailment_model": "faithfulness",
}
"""Each option enables its metric. These metrics do not run by default."""


@click.command(name="score")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--data", required=True, metavar="NAME|PATH", help="Dataset with the graphs and references."
)
@click.option(
    "--split",
    metavar="SPLIT",
    help="Split to score: train, dev or test. Default: test, or every graph if --data is a file.",
)
@click.option(
    "--protocol",
    metavar="NAME",
    help="Scoring protocol: sacrebleu, coco, pathquestions, webnlg2017 or untokenized. "
    "Default: the dataset's protocol.",
)
@click.option(
    "--metrics",
    metavar="A,B",
    help="Metrics to compute, from bleu, chrf++, meteor, rouge_l, parent, bertscore, distinct, "
    "m, faithfulness and omission_rate, and those of --plugins. Default: all that apply to the "
    "data, are installed and need no neural model.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, keyed by metric.")
@click.option(
    "--parent-lambda", type=float, help="Weight of the graph in PARENT's recall, from 0 to 1."
)
@click.option("--bertscore-model", metavar="MODEL", help="Compute BERTScore with this model.")
@click.option("--bertscore-layer", type=int, help="Compute BERTScore from this model layer.")
@click.option(
    "--bertscore-leading-space",
    type=bool,
    help="Compute BERTScore with (true) or without (false) a space before the first word. "
    "false matches the bert-score package under transformers 5.",
)
@click.option(
    "--amr-parser",
    metavar="MODEL",
    help="Compute the M score, using this model to parse FILE into AMR.",
)
@click.option(
    "--amr-parses",
    metavar="PARSES",
    help="Compute the M score from this PENMAN file, which has one parse per line of FILE.",
)
@click.option("--entailment-model", metavar="MODEL", help="Compute faithfulness with this model.")
@add_plugins_option
@add_read_options
def score_predictions(
    file: Path,
    data: str,
    split: str | None,
    metrics: str | None,
    as_json: bool,
    read_settings: dict[str, Any],
    **metric_options: Any,
) -> None:
    """Score a prediction file against a dataset's references.

    FILE has one line of text for each graph of the split, in the same order.
    """
    from g2t_core.data.readers.config import ReadConfig
    from g2t_core.metrics import scoring
    from g2t_platform.selection.system_outputs import read_output_files

    outputs = read_output_files([file], data, split, ReadConfig(**read_settings))
    graphs = [example.graph for example in outputs.examples]
    config = build_metrics_config(metrics, metric_options, graphs)
    scores = scoring.score(outputs.runs[0], outputs.examples, config, outputs.protocol)
    overlap = outputs.format_overlap()
    if as_json:
        click.echo(json.dumps(scores.values | {"signature": scores.signature}))
        if overlap:
            click.echo(overlap, err=True)
        return
    for name, value in scores.values.items():
        click.echo(f"{name:<13} {value:6.2f}")
    if overlap:
        click.echo(f"{'overlap':<14}{overlap}")
    click.echo(f"{'signature':<14}{scores.signature}")


def build_metrics_config(
    metrics: str | None, metric_options: dict[str, Any], graphs: Sequence[Graph]
) -> "MetricsConfig":
    """Return the config that `--metrics` and the other metric options give for `graphs`."""
    from g2t_core.metrics import MetricsConfig, scoring

    settings = {key: value for key, value in metric_options.items() if value is not None}
    requested_metrics = parse_metric_names(metrics)
    requested_metrics += [name for key, name in _NEURAL_METRIC_BY_OPTION.items() if key in settings]
    config = MetricsConfig(names=requested_metrics, **settings)
    for name in requested_metrics:
        if skip_reason := scoring.METRICS[name].get_skip_reason(graphs):
            raise UserError(skip_reason)
    if not metrics:
        config = replace(config, names=requested_metrics + _select_default_metrics(config, graphs))
    return config


def _select_default_metrics(config: "MetricsConfig", graphs: Sequence[Graph]) -> list[str]:
    """Return the metrics to add to `config.names`, and print why each other one is skipped."""
    from g2t_core.metrics import METRICS

    names = []
    for name, metric in METRICS.items():
        if name in config.names:
            continue
        skip_reason = metric.get_skip_reason(graphs)
        if not skip_reason and metric.runs_model:
            skip_reason = f"it runs a neural model; enable it with --metrics {name}"
        if not skip_reason:
            try:
                metric.check(config)
            except UserError as error:
                skip_reason = str(error)
        if skip_reason:
            click.echo(f"skipped {name}: {skip_reason}", err=True)
        else:
            names.append(name)
    return names
