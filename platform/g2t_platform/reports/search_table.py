"""Builds the table of a search: the dev score that ranked each candidate, and its outcome."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from g2t_core.results import SelectionScore
from g2t_platform.reports.experiments import (
    Experiment,
    RowResult,
    format_graph_count,
    format_setting_value,
    get_row_settings,
)
from g2t_platform.reports.origin import find_origin
from g2t_platform.reports.table import Cells, Number, Table, format_count, get_dev_heading
from g2t_platform.results.seed_scores import SeedScores
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import Candidate

_GATES_NOTE = (
    "Gates are measured over the last logged steps of training. A node is pruned when its gate "
    "is under 1% of its step's largest."
)
_SELECTION_NOTE = (
    "The score is the one that selected each checkpoint, under the select.* settings, so it can "
    "differ from the final dev score."
)


def build_search_table(experiment: Experiment) -> Table | None:
    """Build the table of the dev score that ranked each candidate. None if no row is searched.

    It has no test scores, so that nobody chooses a candidate by them.
    """
    sweep = experiment.sweep
    entries = [entry for entry in experiment.row_results if entry.row.is_searched]
    if not entries:
        return None
    scores = [
        score
        for entry in entries
        for candidate in entry.row.candidates
        for score in sweep.list_search_scores(entry.row, candidate)
    ]
    has_one_context = len({(score.protocol, score.graphs) for score in scores}) <= 1
    grouped_rows = [
        _build_candidate_cells(sweep, entry, index, has_one_context)
        for entry in entries
        for index in _sort_candidate_indices(sweep, entry)
    ]
    table = Table.from_cell_groups(
        "search",
        experiment.format_title("Search on dev"),
        grouped_rows,
        _list_notes(sweep, entries),
        _build_context(experiment, scores[0] if scores and has_one_context else None),
    )
    table.score_columns = {get_dev_heading(score.metric) for score in scores}
    table.minimized_columns = {
        get_dev_heading(score.metric) for score in scores if not score.higher_is_better
    }
    if "pruned (%)" in table.columns:
        table.notes.append(_GATES_NOTE)
    return table


def is_sampled_search(sweep: Sweep) -> bool:
    """Return whether the candidates of `sweep` were sampled from ranges, and not listed."""
    return sweep.record.search == "optuna"


def build_value_cells(sweep: Sweep, values: dict[str, Any]) -> Cells:
    """Return a cell for each searched value. A sampled float is displayed with three digits."""
    return {
        key: Number(value, ".3g")
        if is_sampled_search(sweep) and isinstance(value, float)
        else format_setting_value(value)
        for key, value in values.items()
    }


def _sort_candidate_indices(sweep: Sweep, entry: RowResult) -> list[int]:
    """Return the indices of the candidates of `entry`: best first if sampled, else as listed."""
    candidates = entry.row.candidates

    def compute_sort_key(index: int) -> tuple[int, float]:
        """Return a key that is lower for a better candidate."""
        scores = sweep.list_search_scores(entry.row, candidates[index])
        return -len(scores), -sum(score.sign * score.value for score in scores)

    indices = range(len(candidates))
    return sorted(indices, key=compute_sort_key) if is_sampled_search(sweep) else list(indices)


def _build_candidate_cells(
    sweep: Sweep, entry: RowResult, index: int, has_one_context: bool
) -> list[Cells]:
    """Return the cell groups of the candidate at `index` in `entry`."""
    candidate = entry.row.candidates[index]
    trial_names = sweep.list_candidate_search_trials(candidate)
    scores = sweep.list_search_scores(entry.row, candidate)
    score_cells: Cells = {}
    context_cells: Cells = {}
    if scores:
        first = scores[0]
        score_cells[get_dev_heading(first.metric)] = SeedScores([score.value for score in scores])
        if not has_one_context:
            context_cells = {"protocol": first.protocol, "dev graphs": Number(first.graphs)}
    settings = get_row_settings(entry.row)
    return [
        {key: format_setting_value(value) for key, value in settings.items()},
        {"number": Number(index + 1)} if is_sampled_search(sweep) else {},
        build_value_cells(sweep, candidate.values),
        {**find_origin(sweep, trial_names).build_cells()},
        {"seeds": format_count(len(scores), len(trial_names))},
        score_cells,
        context_cells,
        _build_gate_cells(sweep, trial_names),
        {"outcome": _describe_outcome(sweep, entry, candidate)},
    ]


def _build_gate_cells(sweep: Sweep, trial_names: Sequence[str]) -> Cells:
    """Return the mean gate and pruned percentage at the last logged step, if there are gates."""
    records = filter(
        None, (sweep.results.get(name) or sweep.models.get(name) for name in trial_names)
    )
    last_points = [record.result.curves[-1] for record in records if record.result.curves]
    gate_points = [point for point in last_points if "gate_mean" in point]
    if not gate_points:
        return {}
    return {
        "mean gate": Number(fmean(point["gate_mean"] for point in gate_points), ".2g"),
        "pruned (%)": SeedScores([100 * point["pruned_share"] for point in gate_points]),
    }


def _describe_outcome(sweep: Sweep, entry: RowResult, candidate: Candidate) -> str:
    """Return `chosen`, the step at which halving stopped `candidate`, or its trials' problems."""
    if candidate is entry.best_candidate:
        return "chosen"
    if stop := sweep.record.stopped.get(candidate.trials[0]):
        scores = (
            f", with {get_dev_heading(key.removeprefix('dev_'))} {value:.2f}"
            for key, value in stop.items()
            if key.startswith("dev_")
        )
        return f"stopped at step {stop['step']}{''.join(scores)}"
    statuses = {
        sweep.get_status(name)
        for name in sweep.list_candidate_search_trials(candidate)
        if name in sweep.record.failed or not sweep.get_search_score(entry.row, name)
    }
    return ", ".join(sorted(statuses - {"finished"}))


def _list_notes(sweep: Sweep, entries: Sequence[RowResult]) -> Iterator[str]:
    """Yield the notes on the order of the candidates, and on the source of their scores."""
    if is_sampled_search(sweep):
        count = sum(len(entry.row.candidates) for entry in entries)
        yield f"{count} candidate(s), with each row's best first, numbered in order of proposal."
    for entry in entries:
        selections = []
        for name in sweep.list_row_search_trials(entry.row):
            record = sweep.results.get(name) or sweep.models.get(name)
            if record and record.result.selection:
                selections.append(
                    (record.result.selection, sweep.get_search_score(entry.row, name))
                )
        if any(selection != search_score for selection, search_score in selections):
            yield f"The candidates of {entry.name} are ranked by their final dev scores."
        elif selections:
            yield _SELECTION_NOTE


def _build_context(experiment: Experiment, score: SelectionScore | None) -> dict[str, str]:
    """Return the profile and the data, and the protocol and the graphs of `score` if given."""
    sweep = experiment.sweep
    records = (
        sweep.results.get(name) or sweep.models.get(name)
        for entry in experiment.row_results
        for name in sweep.list_row_search_trials(entry.row)
    )
    context = {"profile": sweep.record.profile}
    if not (record := next(filter(None, records), None)):
        return context
    data = record.provenance.data
    context["data"] = data.name
    if score:
        context["protocol"] = score.protocol
        context["scored on"] = format_graph_count(score.graphs, data.graphs["dev"], "dev")
        # Samples of one size are equal, so the overlap of the final evaluation then applies.
        is_final_sample = (
            experiment.finished_rows and experiment.first_trial.graphs.get("dev") == score.graphs
        )
        if is_final_sample and (overlap := experiment.format_overlap("dev")):
            context["also in train"] = overlap
    return context
