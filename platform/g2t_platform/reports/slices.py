"""BLEU by graph property (SACA paper, Tables 5 and 6), and by overlap with the training split."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from g2t_platform.reports.comparison_rows import MeasuredRow
from g2t_platform.reports.example_results import ExampleResults
from g2t_platform.reports.published import BIN_COLUMNS
from g2t_platform.reports.published_comparison import (
    build_plain_rows,
    interleave_rows,
    list_caveats,
    list_comparable_tables,
    list_dataset_tables,
)
from g2t_platform.reports.table import Cells, Number, Table

_PROPERTY_SUBJECTS = {"size": "size", "diameter": "diameter", "reentrancies": "re-entrancies"}
_OVERLAP_SUBJECTS = {"unseen_graph": "graph", "unseen_relation": "relations"}
_TRAIT_DEFINITIONS = {
    "size": "Size is the number of triples; in AMR, of nodes in the Levi graph.",
    "diameter": "The diameter is the longest of the shortest paths, ignoring direction.",
    "reentrancies": "A re-entrancy is a node with more than one parent.",
    "unseen_graph": "A graph is seen when the training split has one with the same facts.",
    "unseen_relation": "A graph's relations are seen when each occurs in the training split.",
}


@dataclass
class Slicing:
    """A partition of the scored items into at most three bins, by one trait of their graphs."""

    trait: str
    """A key of `EvaluationSplit.traits`."""
    subject: str
    """The display name of the trait."""
    bins: dict[str, np.ndarray]
    """A boolean mask over the items for each bin label. A bin may be empty."""

    @property
    def non_empty_bins(self) -> dict[str, np.ndarray]:
        """The bins that are not empty."""
        return {label: mask for label, mask in self.bins.items() if mask.any()}

    @property
    def columns(self) -> dict[str, str]:
        """The column of each bin label: the name that a published table gives to its index."""
        return dict(zip(self.bins, BIN_COLUMNS, strict=False))


def build_slicings(example_results: ExampleResults) -> Iterator[Slicing]:
    """Yield a slicing for each trait, with the paper's bins on its datasets and else tertiles."""
    published_edges = {
        table.kind: table.bin_edges for table in list_dataset_tables(example_results)
    }
    for trait, subject in _PROPERTY_SUBJECTS.items():
        split_values = example_results.evaluation_split.traits[trait]
        edges = published_edges.get(trait) or compute_tertile_edges(split_values)
        bin_indices = np.searchsorted(edges, example_results.get_trait(trait))
        labels = _format_bin_labels(edges, min(split_values))
        bins = {label: bin_indices == index for index, label in enumerate(labels)}
        yield Slicing(trait, subject, bins)
    for trait, subject in _OVERLAP_SUBJECTS.items():
        unseen = example_results.get_trait(trait) == 1
        yield Slicing(trait, subject, {"seen": ~unseen, "unseen": unseen})


def compute_tertile_edges(values: list[int]) -> list[int]:
    """Return the highest value of each tertile except the last. Ties give fewer bins.

    >>> compute_tertile_edges([1, 2, 3, 4, 5, 6]), compute_tertile_edges([0, 0, 0, 0, 1])
    ([2, 4], [0])
    >>> compute_tertile_edges([1, 2, 2, 2]), compute_tertile_edges([7, 7])
    ([1], [])
    """
    below_maximum = sorted(set(values))[:-1]
    if not below_maximum:
        return []
    quantiles = np.quantile(values, [1 / 3, 2 / 3], method="inverted_cdf")
    return sorted({min(int(quantile), below_maximum[-1]) for quantile in quantiles})


def measure_bins(example_results: ExampleResults, slicing: Slicing) -> list[MeasuredRow]:
    """Return, for each finished row of the experiment, its BLEU in each non-empty bin."""
    masks = {slicing.columns[label]: mask for label, mask in slicing.non_empty_bins.items()}
    return [
        MeasuredRow.from_row_result(
            row_result,
            {
                column: example_results.compute_bleu(row_result, mask)
                for column, mask in masks.items()
            },
        )
        for row_result in example_results.experiment.finished_rows
    ]


def build_slice_table(example_results: ExampleResults, slicing: Slicing) -> Table:
    """Return the size and BLEU of each bin, with the published values if they are comparable."""
    experiment = example_results.experiment
    notes = [_TRAIT_DEFINITIONS[slicing.trait]]
    unit = "graphs"
    if len(example_results.items) != experiment.first_trial.graphs[example_results.split]:
        unit = "items"
        notes.append(f"Protocol {example_results.protocol} merges equal graphs into one item.")

    # Each heading includes the subject, because a spreadsheet would parse "1-3" as a date.
    headings = {column: f"{slicing.subject} {label}" for label, column in slicing.columns.items()}
    measured_rows = measure_bins(example_results, slicing)
    cell_groups = build_plain_rows(measured_rows, headings)
    for table in list_comparable_tables(example_results, slicing.trait):
        cell_groups = interleave_rows(measured_rows, table, headings)
        published_sizes = ", ".join(f"{size:,}" for size in table.bin_sizes)
        notes.append(
            f"The paper's bins hold {published_sizes} graphs. If the counts here differ, the "
            "paper computes the property differently."
        )
        notes += list_caveats(experiment, table)
    bin_sizes: Cells = {
        headings[slicing.columns[label]]: Number(int(mask.sum()))
        for label, mask in slicing.non_empty_bins.items()
    }
    cell_groups.insert(0, [{"system": f"({unit})"}, bin_sizes])

    title = f"BLEU by {slicing.subject}"
    if slicing.trait in _OVERLAP_SUBJECTS:
        title += " seen in training"
    return Table.from_cell_groups(
        f"by_{slicing.trait}", title, cell_groups, notes, experiment.get_context()
    )


def _format_bin_labels(edges: list[int], minimum: int) -> list[str]:
    """Return the value range of each bin, where `minimum` is the lowest value in the data.

    >>> _format_bin_labels([1, 4], 1), _format_bin_labels([], 7)
    (['1', '2–4', '>4'], ['7'])
    """
    if not edges:
        return [str(minimum)]
    starts = [min(minimum, edges[0]), *(edge + 1 for edge in edges[:-1])]
    closed_ranges = [
        str(start) if start == end else f"{start}–{end}"
        for start, end in zip(starts, edges, strict=True)
    ]
    return [*closed_ranges, f">{edges[-1]}"]
