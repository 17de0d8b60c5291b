"""Builds a sweep's main table: the scores of each row's chosen candidate."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace

from g2t_platform.reports.experiments import (
    Experiment,
    RowResult,
    format_setting_value,
    get_backbone_name,
    get_row_settings,
    group_experiments,
)
from g2t_platform.reports.search_table import build_search_table, build_value_cells
from g2t_platform.reports.table import (
    Cells,
    Table,
    deduplicate,
    format_count,
    get_dev_heading,
    get_metric_heading,
)
from g2t_platform.reports.trial_notes import list_trial_notes
from g2t_platform.results.seed_scores import SeedScores
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import POST_TRAINING_PREFIXES, SweepRecord


def build_score_tables(sweep: Sweep) -> list[Table]:
    """Build the search and results tables of every experiment, without significance marks.

    Only the trial records are read, so this is fast enough to call while a sweep runs.
    """
    tables = []
    for experiment in group_experiments(sweep):
        tables += [build_search_table(experiment), build_results_table(experiment, {})]
    return [table for table in tables if table]


def build_results_table(experiment: Experiment, marks: Mapping[RowResult, str]) -> Table:
    """Build the table of each row's scores. `marks` are appended to the reported split's BLEU."""
    grouped_rows = [
        _build_result_cells(experiment, entry, marks.get(entry, ""))
        for entry in experiment.row_results
    ]
    title = experiment.format_title("Test scores" if experiment.split == "test" else "Results")
    table = Table.from_cell_groups("results", title, grouped_rows, [], experiment.get_context())
    dev_metrics = [
        metric
        for metric in _list_dev_metrics(experiment)
        if get_dev_heading(metric) in table.columns
    ]
    table.notes = deduplicate(_list_result_notes(experiment, table, dev_metrics))
    table.headings = {
        heading: f"test {heading}" for heading in map(get_metric_heading, ["bleu", *dev_metrics])
    }
    table.score_columns = table.numeric_columns
    table.minimized_columns = {
        get_heading(metric)
        for metric in experiment.minimized_scores
        for get_heading in (get_metric_heading, get_dev_heading)
    }
    table.sweep_name = experiment.sweep.record.name
    return table


def list_sweep_problems(sweep: Sweep) -> Iterator[str]:
    """Yield a note for each failed trial, and one with the number of unfinished trials."""
    for name in sweep.list_trials_with_status("failed"):
        yield f"Failed: {name}: {sweep.record.failed[name]}"
    unfinished_trials = set(sweep.list_trials_with_status("pending"))
    # A candidate that lost needs only its search score, which its model has.
    for row in sweep.record.rows:
        if best_candidate := sweep.get_best_candidate(row):
            unfinished_trials -= set(sweep.list_row_search_trials(row)) - set(best_candidate.trials)
    if unfinished_count := len(unfinished_trials) + sweep.count_deferred_trials():
        yield f"Not finished: {unfinished_count} trial(s)."


def _build_result_cells(experiment: Experiment, entry: RowResult, mark: str) -> list[Cells]:
    """Return the cell groups of `entry` in the results table."""
    scores_by_split = {split: entry.get_scores(split) for split in ("dev", "test")}
    for split, scores in scores_by_split.items():
        # Under the protocol `sacrebleu`, the two columns would be equal.
        if scores.get("sacrebleu") == scores.get("bleu"):
            scores.pop("sacrebleu", None)
        if split == experiment.split and "bleu" in scores:
            scores["bleu"] = replace(scores["bleu"], mark=mark)
    dev_scores, test_scores = scores_by_split.values()
    dev_metrics = _list_dev_metrics(experiment) if test_scores else dev_scores
    sweep = experiment.sweep
    candidate = entry.best_candidate
    seed_count = len(candidate.trials if candidate else sweep.record.seeds)
    return [
        {key: format_setting_value(value) for key, value in get_row_settings(entry.row).items()},
        build_value_cells(sweep, candidate.values if candidate and entry.row.is_searched else {}),
        {**entry.origin.build_cells()},
        {"seeds": format_count(len(entry.results), seed_count)},
        {
            get_dev_heading(metric): score
            for metric, score in dev_scores.items()
            if metric in dev_metrics
        },
        {get_metric_heading(metric): score for metric, score in test_scores.items()},
    ]


def _list_dev_metrics(experiment: Experiment) -> list[str]:
    """Return the metrics whose dev scores appear beside test scores: BLEU and `select.metric`."""
    selections = (entry.results[0].selection for entry in experiment.finished_rows)
    return deduplicate(["bleu", *(selection.metric for selection in selections if selection)])


def _list_result_notes(
    experiment: Experiment, table: Table, dev_metrics: list[str]
) -> Iterator[str]:
    """Yield the notes under the results `table`, which has dev columns for `dev_metrics`."""
    record = experiment.sweep.record
    trials = [trial for entry in experiment.finished_rows for trial in entry.results]
    if experiment.trained_rows or not trials:
        seed_list = ", ".join(map(str, record.seeds))
        is_one_seed = len(record.seeds) == 1
        yield f"Seed {seed_list}." if is_one_seed else f"Mean±sample sd over seeds {seed_list}."
    if any(entry.origin.is_imported and entry.results[1:] for entry in experiment.finished_rows):
        yield "An imported row has the mean±sample sd over its files, which count as its seeds."
    for cell in (cell for row in table.rows for cell in row.values()):
        if isinstance(cell, SeedScores) and cell.mark:
            baseline = experiment.finished_rows[0].name
            yield f"{cell.mark} Better than {baseline}, after correction for multiple comparisons."
    if record.command == "evaluate":
        yield _describe_evaluation(record)
    if backbones := deduplicate(filter(None, map(get_backbone_name, trials))):
        yield f"Backbone: {', '.join(backbones)}."
    if trials and not experiment.split:
        yield "Not evaluated."
    if experiment.split == "test" and dev_metrics:
        if experiment.is_sample("dev"):
            subject = "Dev BLEU is" if dev_metrics == ["bleu"] else "Dev scores are"
            yield f"{subject} on {experiment.format_scored_graphs('dev')}."
        if overlap := experiment.format_overlap("dev"):
            yield f"Dev graphs also in train: {overlap}."
    yield from list_trial_notes(experiment.finished_rows)
    for trial in trials:
        if signatures := list(trial.result.signatures.values()):
            yield f"Signature: {signatures[-1]}"
    yield from list_sweep_problems(experiment.sweep)


def _describe_evaluation(record: SweepRecord) -> str:
    """Return the note of a `g2t evaluate` sweep, with the overrides that affect its scores.

    An override that is the same in every row has no column.
    """
    overrides = [
        argument for argument in record.arguments[2:] if argument.startswith(POST_TRAINING_PREFIXES)
    ]
    suffix = f" with {shlex.join(overrides)}" if overrides else ""
    return f"Stored models were evaluated again{suffix}."
