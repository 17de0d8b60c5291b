"""Tests each system's BLEU against the baseline's, corrected for multiple comparisons."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from g2t_core.metrics.significance import (
    ALPHA,
    Comparison,
    apply_holm_correction,
    build_bleu_statistics,
    run_paired_bootstrap,
)
from g2t_platform.reports.example_results import ExampleResults
from g2t_platform.reports.experiments import Experiment, RowResult
from g2t_platform.reports.table import Cells, Number, Table

SIGNIFICANCE_MARK = "†"


@dataclass(frozen=True)
class Gain:
    """The BLEU difference between a system and the baseline, and its significance."""

    comparison: Comparison
    corrected_p: float
    """The p-value after Holm's correction."""
    is_single_seed: bool
    """Whether both systems have one seed, so that the variance of training is unknown."""

    @property
    def verdict(self) -> str:
        """The conclusion, as the gains table prints it."""
        if self.corrected_p >= ALPHA:
            return "no clear difference"
        direction = "better" if self.comparison.difference > 0 else "worse"
        return f"{direction}, for this one seed" if self.is_single_seed else direction


def find_gains(experiment_results: Sequence[ExampleResults]) -> dict[RowResult, Gain]:
    """Compare each row with its experiment's baseline, with one correction over all of them."""
    tests = [test for results in experiment_results for test in _compare_with_baseline(results)]
    corrected_p_values = apply_holm_correction([comparison.p for _, comparison, _ in tests])
    return {
        row_result: Gain(comparison, corrected_p, is_single_seed)
        for (row_result, comparison, is_single_seed), corrected_p in zip(
            tests, corrected_p_values, strict=True
        )
    }


def get_significance_marks(gains: dict[RowResult, Gain]) -> dict[RowResult, str]:
    """Return `SIGNIFICANCE_MARK` for each row whose verdict is "better", and "" for the others."""
    return {
        row_result: SIGNIFICANCE_MARK if gain.verdict == "better" else ""
        for row_result, gain in gains.items()
    }


def build_gains_table(experiment: Experiment, gains: dict[RowResult, Gain]) -> Table | None:
    """Return the table of the `gains` that belong to `experiment`, or None if there are none."""
    entries = [entry for entry in experiment.finished_rows if entry in gains]
    if not entries:
        return None
    cell_groups = [
        [_build_label_cells(entry), _build_gain_cells(gains[entry])] for entry in entries
    ]
    baseline = experiment.finished_rows[0]
    if baseline.origin:  # Every difference depends on it, so its mark needs a row.
        cell_groups.insert(0, [_build_label_cells(baseline), {"verdict": "baseline"}])
    seed_note = (
        "widened by the spread over seeds. The t-test is Welch's, over the seeds' scores alone"
        if experiment.has_several_seeds
        else "and exclude the variance of training, which one seed cannot estimate"
    )
    notes = [
        f"The 95% interval and p come from a paired bootstrap over examples, {seed_note}.",
        f"The verdict follows Holm's correction over the report's {len(gains)} comparison(s), "
        f"at significance level {ALPHA}.",
    ]
    title = f"BLEU against {baseline.name}"
    return Table.from_cell_groups("gains", title, cell_groups, notes, experiment.get_context())


def _compare_with_baseline(results: ExampleResults) -> Iterator[tuple[RowResult, Comparison, bool]]:
    """Yield each row after the baseline, its bootstrap result, and whether both have one seed."""
    baseline, *other_rows = results.experiment.finished_rows
    baseline_statistics = build_bleu_statistics(results.counts[baseline], results.protocol)
    for row_result in other_rows:
        statistics = build_bleu_statistics(results.counts[row_result], results.protocol)
        is_single_seed = len(row_result.results) == len(baseline.results) == 1
        yield row_result, run_paired_bootstrap(statistics, baseline_statistics), is_single_seed


def _build_label_cells(row_result: RowResult) -> Cells:
    """Return the name and the origin of one row of the gains table."""
    return {"system": row_result.name, **row_result.origin.build_cells()}


def _build_gain_cells(gain: Gain) -> Cells:
    """Return the verdict and the numbers of one row of the gains table."""
    comparison = gain.comparison
    cells: Cells = {
        "verdict": gain.verdict,
        "difference": Number(comparison.difference, "+.2f"),
        "95% from": Number(comparison.interval[0], "+.2f"),
        "95% to": Number(comparison.interval[1], "+.2f"),
        "p": Number(comparison.p, ".2g"),
        "corrected p": Number(gain.corrected_p, ".2g"),
    }
    if comparison.t_test_p is not None:
        cells["t-test p"] = Number(comparison.t_test_p, ".2g")
    return cells
