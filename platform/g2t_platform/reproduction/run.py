"""Runs a reproduction, stores its report, and lists the failures that set its exit status."""

import re
from dataclasses import dataclass, replace

from g2t_core.training.stage_inputs import hash_training_code
from g2t_platform.reports.csv_format import render_csv
from g2t_platform.reports.display_names import build_path_names
from g2t_platform.reports.latex import render_latex_document
from g2t_platform.reports.markdown import render_markdown
from g2t_platform.reports.origin import find_origin
from g2t_platform.reports.report import build_report
from g2t_platform.reports.table import Cells, Table
from g2t_platform.reproduction import regression
from g2t_platform.reproduction.preflight import PreflightResult
from g2t_platform.reproduction.preview import QUICK_PROFILE_NOTE
from g2t_platform.reproduction.tables import build_reproduction_tables
from g2t_platform.results.evaluation_split import store_evaluation_splits
from g2t_platform.results.naming import compute_digest
from g2t_platform.storage import Storage
from g2t_platform.sweeps.runner import run_sweeps

_SOURCE_LEGEND = (
    'Only rows with source "ours" were measured here. A "published" row is as the paper prints '
    'it, a "cited" row is one that the paper copies from other work, and a "difference" row is '
    "the measured row minus the paper's row above it."
)


@dataclass
class ReproductionOutcome:
    """The result of a reproduction, for the command line."""

    text: str
    """The report as Markdown, followed by its location."""
    failures: list[str]
    """One message for each reason to exit with a non-zero status."""


def run_reproduction(storage: Storage, preflights: list[PreflightResult]) -> ReproductionOutcome:
    """Run the planned sweeps as one pool of trials, then write the report."""
    register_reproduction(storage, preflights)
    run_sweeps([preflight.plan for preflight in preflights if preflight.plan], storage)
    return write_reproduction_report(storage, preflights)


def register_reproduction(storage: Storage, preflights: list[PreflightResult]) -> None:
    """Store the evaluation splits, and add each planned sweep to the history."""
    corpora = [preflight.corpus for preflight in preflights if preflight.corpus]
    store_evaluation_splits(storage, corpora)
    for preflight in preflights:
        if preflight.plan:
            regression.register_run(storage, preflight.table_group, preflight.plan.sweep)


def write_reproduction_report(
    storage: Storage, preflights: list[PreflightResult]
) -> ReproductionOutcome:
    """Build the tables from the stored results, and store them as Markdown, LaTeX and CSV."""
    changes: list[regression.ScoreChange] = []
    tables: list[Table] = []
    for preflight in preflights:
        group = preflight.table_group
        if preflight.plan:
            changes += regression.list_score_changes(storage, group, preflight.plan.sweep)
        if group.tables:
            tables += build_reproduction_tables(storage, preflight)
        else:
            tables += _build_cpu_profile_tables(storage, preflight)
    regressions = regression.find_regressions(changes)
    if changes:
        tables.append(regression.build_changes_table(changes, regressions))
    tables.append(_build_overview_table(preflights, {change.group_name for change in changes}))
    path_names = build_path_names(
        preflight.plan.sweep for preflight in preflights if preflight.plan
    )
    for table in tables:
        table.path_names = path_names

    prefix = f"reproductions/{_compute_reproduction_name(preflights)}"
    markdown = render_markdown(tables)
    files = {"report.md": markdown + "\n", "report.tex": render_latex_document(tables)}
    files |= {f"{table.name}.csv": render_csv(table) for table in tables}
    for file_name, content in files.items():
        storage.write(f"{prefix}/{file_name}", content.encode())

    report_uri = storage.get_uri(f"{prefix}/report.md")
    failures = _list_failures(storage, preflights, len(regressions))
    return ReproductionOutcome(f"{markdown}\n\nReport: {report_uri}", failures)


def _list_failures(
    storage: Storage, preflights: list[PreflightResult], regression_count: int
) -> list[str]:
    """Return messages for regressions, failed trials and table groups that should have run.

    A missing dataset is a failure only if no group has data, or if an earlier run had it.
    """
    failures = []
    if regression_count:
        failures.append(f"{regression_count} score(s) dropped since the previous run")
    sweeps = [preflight.plan.sweep for preflight in preflights if preflight.plan]
    failed_trials = {name for sweep in sweeps for name in sweep.list_trials_with_status("failed")}
    if failed_trials:
        failures.append(
            f"{len(failed_trials)} trial(s) failed; the same command retries only those"
        )
    has_any_corpus = any(preflight.corpus for preflight in preflights)
    for preflight in preflights:
        if not preflight.missing_requirements:
            continue
        group = preflight.table_group
        if not preflight.is_dataset_missing or not has_any_corpus:
            failures.append(f"{group.title} could not run")
        elif regression.has_previous_run(storage, group):
            failures.append(f"{group.title} ran before, but its dataset is now missing")
    return failures


def _build_cpu_profile_tables(storage: Storage, preflight: PreflightResult) -> list[Table]:
    """Return the main tables of the sweep's own report, prefixed with the group's name."""
    if not preflight.plan:
        return []
    tables: list[Table | None] = []
    for section in build_report(storage, preflight.plan.sweep).sections:
        unseen = [table for slicing, table in section.slices if slicing.trait == "unseen_graph"]
        tables += [*section.main_tables, section.gains, *unseen, section.cost]
    group_name = preflight.table_group.name
    return [
        replace(table, name=f"{group_name}_{table.name}", title=f"{group_name}: {table.title}")
        for table in tables
        if table
    ]


def _build_overview_table(preflights: list[PreflightResult], compared_groups: set[str]) -> Table:
    """Return the status of each group. `compared_groups` names those that had a previous run."""
    first_group = preflights[0].table_group
    profile = first_group.spec.options.profile
    notes = [QUICK_PROFILE_NOTE] if profile == "quick" else []
    notes += [
        f"{preflight.table_group.title} was not run: {reason}"
        for preflight in preflights
        for reason in preflight.missing_requirements
    ]
    if first_group.tables:
        notes.append(_SOURCE_LEGEND)
    cell_groups = [[_build_overview_cells(preflight, compared_groups)] for preflight in preflights]
    title = f"Reproduction {_compute_reproduction_name(preflights)}, profile {profile}"
    return Table.from_cell_groups("overview", title, cell_groups, notes, {})


def _build_overview_cells(preflight: PreflightResult, compared_groups: set[str]) -> Cells:
    """Return the cells of one group's row in the overview table."""
    group = preflight.table_group
    if not preflight.plan:
        state = "not run" if preflight.missing_requirements else "done"
        return {"tables": group.title, "state": state}
    sweep = preflight.plan.sweep
    finished_count = len(sweep.list_trials_with_status("finished"))
    return {
        "tables": group.title,
        "state": f"{finished_count} of {len(sweep.list_required_trials())} trials",
        "previous run": "compared" if group.name in compared_groups else "none",
        "sweep": sweep.record.name,
        **find_origin(sweep, sweep.list_trials_with_status("finished")).build_cells(),
    }


def _compute_reproduction_name(preflights: list[PreflightResult]) -> str:
    """Return the report's directory name: the label or profile, and a digest of the request.

    A retry has the same name, even if more datasets have become available since the first try.
    """
    groups = [preflight.table_group for preflight in preflights]
    options = groups[0].spec.options
    digest = compute_digest(
        [
            [(group.title, group.trial_overrides, group.spec.grids) for group in groups],
            options.label,
            options.profile,
            options.seeds,
            options.search,
            [hash_training_code(config) for group in groups for config in group.configs],
        ]
    )
    slug = re.sub(r"[^A-Za-z0-9-]+", "_", options.label or options.profile)[:60]
    return f"{slug}-{digest}"
