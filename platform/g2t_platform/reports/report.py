"""Assembles the tables of a sweep's report from storage, without the dataset or the models."""

from dataclasses import dataclass, field

from g2t_platform.reports.cost import build_cost_table
from g2t_platform.reports.display_names import build_path_names
from g2t_platform.reports.example_results import ExampleResults
from g2t_platform.reports.experiments import Experiment, RowResult, group_experiments
from g2t_platform.reports.provenance import build_provenance_table, build_trials_table
from g2t_platform.reports.published_comparison import build_comparison_tables, list_exclusion_notes
from g2t_platform.reports.score_tables import build_results_table
from g2t_platform.reports.search_table import build_search_table
from g2t_platform.reports.significance import (
    Gain,
    build_gains_table,
    find_gains,
    get_significance_marks,
)
from g2t_platform.reports.slices import Slicing, build_slice_table, build_slicings
from g2t_platform.reports.table import Table
from g2t_platform.results.bleu_cache import MissingArtifactError
from g2t_platform.results.sweep import Sweep
from g2t_platform.storage import Storage


@dataclass
class ReportSection:
    """The tables of one experiment. A table that does not apply is None."""

    experiment: Experiment
    example_results: ExampleResults | None
    results: Table
    search: Table | None
    gains: Table | None
    cost: Table | None
    published: list[Table] = field(default_factory=list)
    slices: list[tuple[Slicing, Table]] = field(default_factory=list)

    @property
    def main_tables(self) -> list[Table]:
        """The main tables, which are printed in the terminal."""
        return [table for table in (self.search, self.results, *self.published) if table]

    @property
    def tables(self) -> list[Table]:
        """All of the section's tables, with the main ones first."""
        other_tables = (self.gains, *(table for _, table in self.slices), self.cost)
        return [*self.main_tables, *filter(None, other_tables)]


@dataclass
class Report:
    """A section for each of a sweep's experiments, and the tables about the whole sweep."""

    sweep: Sweep
    sections: list[ReportSection]
    provenance: Table
    trials: Table

    @property
    def main_tables(self) -> list[Table]:
        """The main tables of every section, which are printed in the terminal."""
        return [table for section in self.sections for table in section.main_tables]

    @property
    def tables(self) -> list[Table]:
        """Every table that has a row."""
        section_tables = [table for section in self.sections for table in section.tables]
        return [table for table in (*section_tables, self.provenance, self.trials) if table.rows]


def build_report(storage: Storage, sweep: Sweep) -> Report:
    """Build the report of `sweep`. With several sections, table names end in `_1`, `_2`, etc."""
    section_inputs = [
        (experiment, *_load_example_results(storage, experiment))
        for experiment in group_experiments(sweep)
    ]
    gains = find_gains([results for _, results, _ in section_inputs if results])
    sections = [_build_section(*inputs, gains) for inputs in section_inputs]
    if len(sections) > 1:
        for number, section in enumerate(sections, start=1):
            for table in section.tables:
                table.name += f"_{number}"
    report = Report(sweep, sections, build_provenance_table(sweep), build_trials_table(sweep))
    path_names = build_path_names([sweep])
    for table in report.tables:
        table.path_names = path_names
    return report


def _load_example_results(
    storage: Storage, experiment: Experiment
) -> tuple[ExampleResults | None, list[str]]:
    """Return the results by example, if stored, and notes on what the report has to omit."""
    if not experiment.split:
        return None, []
    try:
        example_results = ExampleResults.load(storage, experiment, experiment.split)
    except MissingArtifactError as error:
        return None, [f"No significance tests, slices or examples: {error}."]
    return example_results, list_exclusion_notes(example_results)


def _build_section(
    experiment: Experiment,
    example_results: ExampleResults | None,
    notes: list[str],
    gains: dict[RowResult, Gain],
) -> ReportSection:
    """Build the tables of `experiment`, with `notes` under its results."""
    results = build_results_table(experiment, get_significance_marks(gains))
    results.notes += notes
    section = ReportSection(
        experiment,
        example_results,
        results,
        build_search_table(experiment),
        build_gains_table(experiment, gains),
        build_cost_table(experiment, example_results) if experiment.trained_rows else None,
    )
    if example_results:
        section.published = list(build_comparison_tables(example_results))
        for slicing in build_slicings(example_results):
            table = build_slice_table(example_results, slicing)
            table.score_columns = table.numeric_columns
            section.slices.append((slicing, table))
    return section
