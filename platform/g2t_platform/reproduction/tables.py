"""Builds each published table with rows for the measured values and for the differences."""

from collections.abc import Iterator, Mapping

from g2t_platform.reports.comparison_rows import (
    LATENCY_COLUMN,
    MeasuredRow,
    build_label_cells,
    build_value_cells,
    get_column_headings,
)
from g2t_platform.reports.example_results import ExampleResults
from g2t_platform.reports.experiments import group_experiments
from g2t_platform.reports.origin import ORIGIN_COLUMN
from g2t_platform.reports.published import PublishedRow, PublishedTable
from g2t_platform.reports.score_tables import list_sweep_problems
from g2t_platform.reports.table import Cells, Number, Table
from g2t_platform.reproduction.measurements import Measurements, measure_corpus, measure_systems
from g2t_platform.reproduction.preflight import PreflightResult
from g2t_platform.reproduction.table_groups import get_short_name
from g2t_platform.results.bleu_cache import MissingArtifactError
from g2t_platform.results.seed_scores import SeedScores
from g2t_platform.storage import Storage

_LABEL_COLUMNS = ("row", "source", "data", "backbone", "seeds", ORIGIN_COLUMN)
_SUBJECTS = {"scores": "scores", "cost": "parameters and speed", "statistics": "statistics"}


def build_reproduction_tables(storage: Storage, preflight: PreflightResult) -> Iterator[Table]:
    """Yield each published table of a table group, with whatever has been measured for it."""
    example_results, missing_notes = _load_example_results(storage, preflight)
    for table in preflight.table_group.tables:
        if table.kind == "statistics" and preflight.corpus:
            measurements = measure_corpus(storage, table, preflight.corpus)
        elif table.kind != "statistics" and example_results:
            measurements = measure_systems(table, preflight.table_group, example_results)
        else:
            measurements = Measurements(missing_notes)
        yield _build_table(table, measurements)


def _load_example_results(
    storage: Storage, preflight: PreflightResult
) -> tuple[ExampleResults | None, list[str]]:
    """Return the results of the group's sweep, or None with notes that explain their absence."""
    if not preflight.plan:
        return None, [f"Not run: {reason}" for reason in preflight.missing_requirements]
    (experiment,) = group_experiments(preflight.plan.sweep)
    if not experiment.split:
        return None, ["No trial has scores.", *list_sweep_problems(experiment.sweep)]
    try:
        return ExampleResults.load(storage, experiment, experiment.split), []
    except MissingArtifactError as error:
        return None, [f"Measured values are omitted: {error}."]


def _build_table(table: PublishedTable, measurements: Measurements) -> Table:
    """Return `table` with the measured and difference rows inserted."""
    headings = get_column_headings(table.columns)
    rows = list(_build_rows(table, measurements, headings))
    label_columns = [column for column in _LABEL_COLUMNS if any(row.get(column) for row in rows)]
    return Table(
        f"{get_short_name(table)}_{table.data}_{table.kind}",
        _format_title(table, measurements),
        rows,
        [*label_columns, *headings.values()],
        [*measurements.notes, *_list_published_bins_notes(table), *table.notes],
    )


def _build_rows(
    table: PublishedTable, measurements: Measurements, headings: Mapping[str, str]
) -> Iterator[Cells]:
    """Yield each published row, followed by its measured rows and their differences."""

    def build_row(row: MeasuredRow | PublishedRow, source: str, data: str) -> Cells:
        labels = build_label_cells(row, source, label_heading="row")
        return labels | {"data": data} | build_value_cells(row, headings)

    measured_source = "ours" if measurements.is_comparable else "ours, not comparable"
    for published in table.rows:
        yield build_row(published, "cited" if published.is_cited else "published", table.data)
        for measured in measurements.rows:
            if _find_matching_row(table, measured) is not published:
                continue
            yield build_row(measured, measured_source, measurements.data)
            if measurements.is_comparable and measured.backbone == published.backbone:
                yield build_row(_compute_differences(measured, published), "difference", "")


def _find_matching_row(table: PublishedTable, measured: MeasuredRow) -> PublishedRow | None:
    """Return the row for the same system, preferring the same backbone and then an uncited row."""
    return min(
        table.list_system_rows(measured.system),
        key=lambda row: (row.backbone != measured.backbone, row.is_cited),
        default=None,
    )


def _compute_differences(measured: MeasuredRow, published: PublishedRow) -> MeasuredRow:
    """Return an unlabelled row of the measured values minus the published ones.

    Latency is excluded, because it depends on the machine as much as on the model.
    """
    differences = {}
    for column, published_value in published.values.items():
        cell = measured.values.get(column)
        if column != LATENCY_COLUMN and isinstance(cell, SeedScores | Number):
            value = cell.mean if isinstance(cell, SeedScores) else cell.value
            style = "+,.0f" if isinstance(value, int) else "+z,.2f"
            differences[column] = Number(value - published_value.mean, style)
    return MeasuredRow("", differences, origin=measured.origin)


def _format_title(table: PublishedTable, measurements: Measurements) -> str:
    """Return the source, subject and data of `table`, and its status unless it is comparable."""
    subject = _SUBJECTS.get(table.kind, f"BLEU by {table.kind}")
    title = f"{table.source}: {subject}, {table.data}"
    if table.kind != "statistics":
        title += f" {table.split}"
    if measurements.is_comparable:
        return title
    return f"{title} (not comparable)" if measurements.rows else f"{title} (not run)"


def _list_published_bins_notes(table: PublishedTable) -> list[str]:
    """Return a note with the range and size of each bin, or no note if `table` has no bins."""
    if not table.bin_edges:
        return []
    labels = [*(f"up to {edge}" for edge in table.bin_edges), "above"]
    bins = (
        f"{label} ({size:,} graphs)" for label, size in zip(labels, table.bin_sizes, strict=True)
    )
    return [f"The paper's bins: {', '.join(bins)}."]
