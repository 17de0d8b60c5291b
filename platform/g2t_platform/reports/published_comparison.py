"""Decides when published values are comparable, and adds them to the tables of a sweep's report.

Values are comparable if they were measured on the same graphs under the same protocol.
"""

from collections.abc import Iterator, Mapping, Sequence

from g2t_core.serialization import flatten_dict
from g2t_platform.reports.comparison_rows import (
    MeasuredRow,
    build_label_cells,
    build_value_cells,
    get_column_headings,
)
from g2t_platform.reports.example_results import ExampleResults
from g2t_platform.reports.experiments import Experiment
from g2t_platform.reports.published import PublishedRow, PublishedTable, load_published_tables
from g2t_platform.reports.table import Cells, Table, deduplicate
from g2t_platform.results.evaluation_split import EvaluationSplit

MEASURED_SOURCE = "this sweep"
"""The `source` cell of a measured row."""


def get_dataset_mismatch(
    evaluation_split: EvaluationSplit | None, table: PublishedTable
) -> str | None:
    """Return why `evaluation_split` is not from the dataset of `table`, or None if it is."""
    if evaluation_split and evaluation_split.dataset == table.data:
        return None
    return f"they are for the published splits of {table.data}, and other data was used"


def get_incomparability_reason(
    example_results: ExampleResults, table: PublishedTable
) -> str | None:
    """Return why the values of `table` are not comparable with the measured ones, or None."""
    if mismatch := get_dataset_mismatch(example_results.evaluation_split, table):
        return mismatch
    trial = example_results.experiment.first_trial
    # A dataset without a fingerprint is identified by its size, which another test set may share.
    if flatten_dict(trial.config).get("eval.data") not in (
        None,
        table.data,
        trial.config.get("data"),
    ):
        return "they are for the published test split, and eval.data replaced it"
    if table.split not in trial.graphs:
        return f"they are for {table.split}, which was not scored"
    if example_results.experiment.is_sample(table.split):
        return "they are for the full split, and eval.limit scored a sample of it"
    if example_results.protocol != table.protocol:
        return f"they are under protocol {table.protocol}, not {example_results.protocol}"
    return None


def list_dataset_tables(example_results: ExampleResults) -> list[PublishedTable]:
    """Return the published tables for the dataset of `example_results`, comparable or not."""
    return [
        table
        for table in load_published_tables()
        if not get_dataset_mismatch(example_results.evaluation_split, table)
    ]


def list_comparable_tables(example_results: ExampleResults, kind: str) -> list[PublishedTable]:
    """Return the published tables of `kind` that are comparable with `example_results`."""
    return [
        table
        for table in load_published_tables()
        if table.kind == kind and not get_incomparability_reason(example_results, table)
    ]


def list_exclusion_notes(example_results: ExampleResults) -> list[str]:
    """Return notes that explain why published tables for this dataset are omitted."""
    return deduplicate(
        f"Published values are omitted: {reason}."
        for table in list_dataset_tables(example_results)
        if (reason := get_incomparability_reason(example_results, table))
    )


def build_comparison_tables(example_results: ExampleResults) -> Iterator[Table]:
    """Yield a table of measured and published scores for each comparable published table."""
    for table in list_comparable_tables(example_results, "scores"):
        yield _build_score_comparison(example_results.experiment, table)


def build_plain_rows(
    measured_rows: Sequence[MeasuredRow], headings: Mapping[str, str]
) -> list[list[Cells]]:
    """Return the label and value cells of each row, for a table without published rows."""
    return [
        [{"system": row.label, **row.origin.build_cells()}, build_value_cells(row, headings)]
        for row in measured_rows
    ]


def interleave_rows(
    measured_rows: Sequence[MeasuredRow], table: PublishedTable, headings: Mapping[str, str]
) -> list[list[Cells]]:
    """Return each measured row followed by the rows of `table` for its system, then the others.

    Each result is a pair of label cells and value cells, as `Table.from_cell_groups` takes them.
    `headings` maps the columns to show to their headings.
    """
    rows: list[MeasuredRow | PublishedRow] = []
    for measured in measured_rows:
        rows.append(measured)
        rows += [row for row in table.list_system_rows(measured.system) if row not in rows]
    rows += [row for row in table.rows if row not in rows]

    cell_groups = []
    for row in rows:
        labels = build_label_cells(row, _format_source(row, table))
        if table.kind != "scores":
            del labels["seeds"]  # The papers state the seed count for scores only.
        cell_groups.append([labels, build_value_cells(row, headings)])
    return cell_groups


def list_caveats(experiment: Experiment, table: PublishedTable) -> list[str]:
    """Return the notes for a report table that includes the rows of `table`."""
    notes = [
        f'Only the rows from "{MEASURED_SOURCE}" were measured here; the others are as printed in '
        f"the {table.source}. The paper does not name its scoring script, and {table.protocol} is "
        "the protocol of the work that it compares itself with.",
        *table.notes,
    ]
    if experiment.sweep.record.profile != "paper":
        notes.append("This sweep did not start from the papers' settings, which are profile=paper.")
    return notes


def _build_score_comparison(experiment: Experiment, table: PublishedTable) -> Table:
    """Return the measured and published scores for the metrics that both have."""
    measured_rows = [
        MeasuredRow.from_row_result(row_result, row_result.get_scores(table.split))
        for row_result in experiment.finished_rows
    ]
    headings = get_column_headings(
        column for column in table.columns if any(column in row.values for row in measured_rows)
    )
    return Table.from_cell_groups(
        f"published_{table.paper}_{table.number}",
        f"{table.split.title()} scores beside the {table.source}",
        interleave_rows(measured_rows, table, headings),
        list_caveats(experiment, table),
        experiment.get_context(table.split),
    )


def _format_source(row: MeasuredRow | PublishedRow, table: PublishedTable) -> str:
    """Return the `source` cell of `row`."""
    if isinstance(row, MeasuredRow):
        return MEASURED_SOURCE
    return f"cited in the {table.source}" if row.is_cited else table.source
