"""Measures a reproduction's rows for a published table, and checks that they are comparable."""

from dataclasses import dataclass, field, replace

from g2t_core.data.corpus import Corpus
from g2t_core.data.stats import compute_corpus_statistics
from g2t_platform.reports.comparison_rows import MeasuredRow, measure_cost
from g2t_platform.reports.example_results import ExampleResults
from g2t_platform.reports.published import PublishedTable
from g2t_platform.reports.published_comparison import (
    get_dataset_mismatch,
    get_incomparability_reason,
)
from g2t_platform.reports.score_tables import list_sweep_problems
from g2t_platform.reports.slices import Slicing, build_slicings, measure_bins
from g2t_platform.reports.table import Cells, Number
from g2t_platform.reproduction.table_groups import TableGroup
from g2t_platform.results.evaluation_split import load_evaluation_split
from g2t_platform.storage import Storage

_STATISTICS_NOTE = (
    "The measured statistics cover all splits: train, dev and test count texts, triples is the "
    "mean per graph, and length is the mean number of space-separated words per text. The paper "
    "does not say how it counts."
)


@dataclass
class Measurements:
    """The measured rows for one published table. Without rows, `notes` give the reason."""

    notes: list[str]
    rows: list[MeasuredRow] = field(default_factory=list)
    data: str = ""
    """The name of the data that the rows were measured on."""
    is_comparable: bool = False


def measure_systems(
    table: PublishedTable, group: TableGroup, example_results: ExampleResults
) -> Measurements:
    """Return the values of each finished system for the columns of `table`."""
    experiment = example_results.experiment
    record = experiment.sweep.record
    # User data may have no test split.
    split = table.split if table.split in experiment.first_trial.graphs else example_results.split
    context = experiment.get_context(split)
    context_text = ", ".join(f"{key} {value}" for key, value in context.items())
    notes = [
        f"Measured with {context_text}; mean±sample sd over seeds. "
        f"Full report: g2t report {record.name}"
    ]

    reasons = []
    if reason := get_incomparability_reason(example_results, table):
        reasons.append(reason)
    if record.profile != "paper":
        reasons.append(f"they are for profile paper, not {record.profile}")
    if reasons:
        notes.append(_format_incomparability_note("; ".join(reasons)))
    if group.trial_overrides:
        overrides = " ".join(f"{key}={value}" for key, value in group.trial_overrides.items())
        notes.append(f"The trials were run with {overrides}.")

    if table.bin_edges:
        slicing = next(each for each in build_slicings(example_results) if each.trait == table.kind)
        rows = measure_bins(example_results, slicing)
        notes.append(_format_bins_note(slicing))
    else:
        rows = [
            MeasuredRow.from_row_result(
                result, {**measure_cost(result), **result.get_scores(split)}
            )
            for result in experiment.finished_rows
        ]
    notes += list_sweep_problems(experiment.sweep)
    # The backbone has its own column, so the system's name is the whole label.
    rows = [replace(row, label=str(row.system)) for row in rows]
    return Measurements(notes, rows, context["data"], is_comparable=not reasons)


def measure_corpus(storage: Storage, table: PublishedTable, corpus: Corpus) -> Measurements:
    """Return the statistics of `corpus` for the columns of a `statistics` table."""
    evaluation_split = load_evaluation_split(storage, corpus.fingerprint, table.split)
    mismatch = get_dataset_mismatch(evaluation_split, table)
    notes = [_format_incomparability_note(mismatch)] if mismatch else []
    row = MeasuredRow(corpus.name, _compute_statistics(corpus))
    return Measurements([*notes, _STATISTICS_NOTE], [row], corpus.name, is_comparable=not mismatch)


def _compute_statistics(corpus: Corpus) -> Cells:
    """Return the text count of each split, and the graph and text statistics over all splits."""
    all_examples = [example for examples in corpus.splits.values() for example in examples]
    statistics = compute_corpus_statistics(Corpus(corpus.name, {"test": all_examples}))["test"]
    values: Cells = {
        "entities": Number(statistics["entities"] or 0),
        "relations": Number(statistics["relations"] or 0),
        "triples": Number(statistics["mean_triples"] or 0, ".2f"),
        "length": Number(statistics["mean_words"] or 0, ".2f"),
    }
    for split, examples in corpus.splits.items():
        values[split] = Number(sum(len(example.texts) for example in examples))
    return values


def _format_incomparability_note(reason: str) -> str:
    """Return the note that explains why a table has no difference rows."""
    return f"No difference is given, because the published values are not comparable: {reason}."


def _format_bins_note(slicing: Slicing) -> str:
    """Return the range and size of each bin: the paper's bins on its dataset, else tertiles."""
    bins = (f"{label} ({mask.sum():,} graphs)" for label, mask in slicing.bins.items())
    return f"Measured bins of {slicing.subject}: {', '.join(bins)}."
