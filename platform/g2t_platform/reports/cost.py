"""The table of each system's parameters, training time and latency (SACA paper, Table 4)."""

from g2t_platform.reports.comparison_rows import (
    LATENCY_COLUMN,
    MeasuredRow,
    get_column_headings,
    measure_cost,
)
from g2t_platform.reports.example_results import ExampleResults
from g2t_platform.reports.experiments import Experiment, RowResult
from g2t_platform.reports.published_comparison import (
    build_plain_rows,
    interleave_rows,
    list_caveats,
    list_comparable_tables,
)
from g2t_platform.reports.table import Table
from g2t_platform.results.seed_scores import SeedScores

_HEADINGS = {
    **get_column_headings(["added_millions", "trainable_millions", "total_millions"]),
    "training_minutes": "training (min)",
    **get_column_headings([LATENCY_COLUMN]),
    "token_milliseconds": "per token (ms)",
    "device": "device",
}


def build_cost_table(experiment: Experiment, example_results: ExampleResults | None) -> Table:
    """Return the cost of each finished row, with the published values if they are comparable."""
    measured_rows = [_measure_row(row_result) for row_result in experiment.finished_rows]
    cell_groups = build_plain_rows(measured_rows, _HEADINGS)
    notes = ["Parameters are in millions; added ones are those outside the backbone."]
    if latency := experiment.first_trial.result.latency:
        notes.append(
            f"Latency is the mean over {latency.graphs} dev graph(s), decoded one at a time. It "
            "grows with the length of the text; the time per token is normalised by that length."
        )
    notes.append("Times are wall-clock, and longer where trials shared a machine.")
    if example_results:
        for table in list_comparable_tables(example_results, "cost"):
            cell_groups = interleave_rows(measured_rows, table, _HEADINGS)
            notes += list_caveats(experiment, table)
    context = {
        key: value for key, value in experiment.get_context().items() if key in ("profile", "data")
    }
    return Table.from_cell_groups("cost", "Parameters and speed", cell_groups, notes, context)


def _measure_row(row_result: RowResult) -> MeasuredRow:
    """Return the values of `row_result` for the columns in `_HEADINGS`, unless it is imported."""
    if row_result.origin.is_imported:
        return MeasuredRow.from_row_result(row_result, {})
    results = [trial.result for trial in row_result.results]
    devices = {trial.provenance.hardware.device for trial in row_result.results}
    values = measure_cost(row_result)
    values["training_minutes"] = SeedScores([result.seconds / 60 for result in results])
    if latencies := [result.latency for result in results if result.latency]:
        values["token_milliseconds"] = SeedScores(
            [1000 * latency.seconds / latency.tokens for latency in latencies]
        )
    values["device"] = ", ".join(sorted(devices))
    return MeasuredRow.from_row_result(row_result, values)
