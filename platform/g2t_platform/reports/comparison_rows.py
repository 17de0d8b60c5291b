"""Measured rows in the form of published rows, and the table cells of both kinds.

A sweep's report and a reproduction order these rows differently, and share everything here.
"""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field

from g2t_platform.reports.experiments import RowResult, get_backbone_name
from g2t_platform.reports.origin import Origin
from g2t_platform.reports.published import PublishedRow
from g2t_platform.reports.table import Cell, Cells, Number, get_metric_heading
from g2t_platform.results.seed_scores import SeedScores

LATENCY_COLUMN = "latency_seconds"
_COST_HEADINGS = {
    "added_millions": "added (M)",
    "trainable_millions": "trained (M)",
    "total_millions": "total (M)",
    LATENCY_COLUMN: "latency (s)",
}


@dataclass(frozen=True)
class MeasuredRow:
    """The values measured for one system or dataset. The fields match `PublishedRow`."""

    label: str
    values: Mapping[str, Cell]
    """Keyed by column, with the column names of `published.yaml`."""
    system: str | None = None
    backbone: str | None = None
    seed_count: int | None = None
    origin: Origin = field(default_factory=Origin)

    @staticmethod
    def from_row_result(row_result: RowResult, values: Mapping[str, Cell]) -> "MeasuredRow":
        """Return a row of `values` that is labelled as the finished `row_result`."""
        trial = row_result.results[0]
        return MeasuredRow(
            row_result.name,
            values,
            trial.system,
            get_backbone_name(trial),
            len(row_result.results),
            row_result.origin,
        )


def measure_cost(row_result: RowResult) -> Cells:
    """Return the parameter counts in millions and, if it was timed, the latency of each seed."""
    results = [trial.result for trial in row_result.results]
    values: Cells = {
        f"{kind}_millions": Number(count / 1e6, ",.2f")
        for kind, count in asdict(results[0].parameters).items()
    }
    if seconds := [result.latency.seconds for result in results if result.latency]:
        values[LATENCY_COLUMN] = SeedScores(seconds)
    return values


def get_column_headings(columns: Iterable[str]) -> dict[str, str]:
    """Return the display heading of each column.

    >>> get_column_headings(["bleu", "total_millions"])
    {'bleu': 'BLEU', 'total_millions': 'total (M)'}
    """
    return {column: _COST_HEADINGS.get(column) or get_metric_heading(column) for column in columns}


def build_label_cells(
    row: MeasuredRow | PublishedRow, source: str, label_heading: str = "system"
) -> Cells:
    """Return the label, source, backbone, seed count and origin of `row`, empty where unknown."""
    return {
        label_heading: row.label,
        "source": source,
        "backbone": row.backbone or "",
        "seeds": str(row.seed_count or ""),
        **(row.origin.build_cells() if isinstance(row, MeasuredRow) else {}),
    }


def build_value_cells(row: MeasuredRow | PublishedRow, headings: Mapping[str, str]) -> Cells:
    """Return the values that `row` has for the columns in `headings`, keyed by heading."""
    return {
        heading: row.values[column] for column, heading in headings.items() if column in row.values
    }
