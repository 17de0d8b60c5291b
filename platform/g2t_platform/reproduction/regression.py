"""Keeps the history of reproductions, and detects scores that dropped since the previous run.

Each run adds one immutable file per sweep to the history, so runs may overlap.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import product
from pathlib import PurePosixPath

from scipy import stats

from g2t_core.metrics.significance import ALPHA, apply_holm_correction, run_t_test
from g2t_platform.reports.experiments import RowResult, group_experiments
from g2t_platform.reports.origin import Origin, merge_origins
from g2t_platform.reports.table import Cells, Number, Table, get_metric_heading
from g2t_platform.reproduction.table_groups import TableGroup
from g2t_platform.results.naming import compute_digest
from g2t_platform.results.seed_scores import SeedScores
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import SweepRecord
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.storage import Storage
from g2t_platform.storage.records import encode_record, read_record

MONITORED_METRICS = ("bleu", "chrf++", "meteor", "rouge_l", "parent", "bertscore_f1", "m")
_MIN_DROP = 0.005
"""A smaller drop rounds to zero in a table."""


@dataclass
class _HistoryEntry:
    """The stored record of one run of a sweep."""

    started: float
    """Seconds since the epoch."""


@dataclass(frozen=True)
class ScoreChange:
    """One system's scores for one metric in the previous run and in the current run."""

    group_name: str
    system: str
    metric: str
    previous: SeedScores
    current: SeedScores
    previous_run: str
    """The label of the previous run or, if it has none, the name of its sweep."""
    origin: Origin = field(default_factory=Origin)
    """The origin of the results of both runs."""

    @property
    def p_value(self) -> float | None:
        """The p-value of the drop given seed variance. None if the previous run has one seed.

        Welch's test alone would miss a collapse, because the variance of the current seeds is
        then large. So a second test uses the previous run's variance only. The result is the
        lower p-value of the two one-sided tests, doubled.
        """
        previous_sd = self.previous.sd
        if previous_sd is None:
            return None
        drop = self.previous.mean - self.current.mean
        if drop < _MIN_DROP:
            return 1.0
        previous_count = len(self.previous.values)
        standard_error = previous_sd * (1 / previous_count + 1 / len(self.current.values)) ** 0.5
        if not standard_error:
            return 0.0
        previous_variance_p = float(2 * stats.t.sf(drop / standard_error, previous_count - 1))
        welch_p = run_t_test(self.previous.values, self.current.values)
        return previous_variance_p if welch_p is None else min(previous_variance_p, welch_p)


def register_run(storage: Storage, group: TableGroup, sweep: Sweep) -> None:
    """Record the start time of `sweep` in the history.

    An existing entry is kept, so a retry is compared with the same previous run.
    """
    key = f"{_get_history_prefix(group)}/{sweep.record.name}.json"
    storage.create(key, encode_record(asdict(_HistoryEntry(sweep.record.started))))


def has_previous_run(storage: Storage, group: TableGroup) -> bool:
    """Return whether the history has a run of `group` with the same profile and overrides."""
    return bool(storage.list_keys(_get_history_prefix(group)))


def list_score_changes(storage: Storage, group: TableGroup, sweep: Sweep) -> Iterator[ScoreChange]:
    """Yield the change of each monitored score of `sweep` since its previous run.

    For each row, that is the latest earlier run that finished all its seeds with other results.
    """
    (experiment,) = group_experiments(sweep)
    split = experiment.split or ""
    unmatched_rows = list(experiment.finished_rows)
    for earlier_sweep in _load_earlier_sweeps(storage, group, sweep):
        for current_row, previous_row in product(
            unmatched_rows, _list_complete_rows(earlier_sweep)
        ):
            if not _is_independent_rerun(current_row, previous_row):
                continue
            unmatched_rows.remove(current_row)
            previous_run = previous_row.results[0].provenance.label or earlier_sweep.record.name
            previous = previous_row.get_scores(split)
            current = current_row.get_scores(split)
            yield from (
                ScoreChange(
                    group.name,
                    current_row.name,
                    metric,
                    previous[metric],
                    current[metric],
                    previous_run,
                    merge_origins([previous_row.origin, current_row.origin]),
                )
                for metric in MONITORED_METRICS
                if metric in previous and metric in current
            )
        if not unmatched_rows:
            return


def find_regressions(changes: Sequence[ScoreChange]) -> list[ScoreChange]:
    """Return the `changes` that are significant drops after Holm's correction.

    Without the correction, a few of the many scores would drop by chance in every run.
    """
    tested = [(change, p) for change in changes if (p := change.p_value) is not None]
    corrected_p_values = apply_holm_correction([p for _, p in tested])
    return [change for (change, _), p in zip(tested, corrected_p_values, strict=True) if p < ALPHA]


def build_changes_table(
    changes: Sequence[ScoreChange], regressions: Sequence[ScoreChange]
) -> Table:
    """Return a table of all `regressions`, and of the `changes` in the first monitored metric."""
    metric = min((change.metric for change in changes), key=MONITORED_METRICS.index, default="bleu")
    cell_groups = [
        [_build_change_cells(change, change in regressions)]
        for change in changes
        if change.metric == metric or change in regressions
    ]
    note = (
        f"{len(changes)} score(s) were tested against the variance over seeds, with Holm's "
        f"correction at significance level {ALPHA}. The table shows {get_metric_heading(metric)} "
        "and every score that dropped."
    )
    return Table.from_cell_groups("previous", "Against the previous run", cell_groups, [note], {})


def _build_change_cells(change: ScoreChange, is_regression: bool) -> Cells:
    """Return the cells of one row of the changes table."""
    if is_regression:
        verdict = "DROPPED"
    elif change.p_value is None:
        verdict = "not judged: one seed"
    else:
        verdict = "no clear drop"
    return {
        "tables on": change.group_name,
        "system": change.system,
        "score": get_metric_heading(change.metric),
        "previous": change.previous,
        "now": change.current,
        "change": Number(change.current.mean - change.previous.mean, "+.2f"),
        "verdict": verdict,
        "previous run": change.previous_run,
        **change.origin.build_cells(),
    }


def _get_history_prefix(group: TableGroup) -> str:
    """Return the storage prefix of the runs that have the profile and overrides of `group`.

    Defaults are not part of the prefix, so a regression caused by a changed default is detected.
    """
    digest = compute_digest([group.spec.options.profile, group.trial_overrides])
    return f"reproductions/history/{group.spec.name}-{digest}"


def _load_earlier_sweeps(storage: Storage, group: TableGroup, sweep: Sweep) -> Iterator[Sweep]:
    """Yield the sweeps in the history of `group` that started before `sweep`, latest first."""
    start_times = {
        PurePosixPath(key).stem: entry.started
        for key in storage.list_keys(_get_history_prefix(group))
        if (entry := read_record(storage, key, _HistoryEntry))
    }
    for name in sorted(start_times, key=lambda name: -start_times[name]):
        is_earlier = start_times[name] < start_times[sweep.record.name]
        if is_earlier and (record := SweepRecord.load(storage, name)):
            yield Sweep.load(storage, record)


def _list_complete_rows(sweep: Sweep) -> list[RowResult]:
    """Return the rows of `sweep` that have a result for every seed."""
    return [
        row_result
        for experiment in group_experiments(sweep)
        for row_result in experiment.finished_rows
        if len(row_result.results) == len(sweep.record.seeds)
    ]


def _is_independent_rerun(current: RowResult, previous: RowResult) -> bool:
    """Return whether two rows have the same system and data, and share no result."""
    pairs = product(current.results, previous.results)
    shares_results = any(_is_same_result(*pair) for pair in pairs)
    return _get_row_identity(current) == _get_row_identity(previous) and not shares_results


def _is_same_result(current: TrialRecord, previous: TrialRecord) -> bool:
    """Return whether two trials have the same model, and equal values for their common scores.

    Scoring a model again must not hide a drop, as comparing it with itself would. If its scores
    changed, the comparison detects a regression in decoding or scoring.
    """
    return current.model_name == previous.model_name and all(
        value == previous.scores.get(split, {}).get(metric, value)
        for split, scores in current.scores.items()
        for metric, value in scores.items()
    )


def _get_row_identity(row_result: RowResult) -> tuple[str, ...]:
    """Return the system, backbone name, data fingerprint and protocol of `row_result`."""
    trial = row_result.results[0]
    data = trial.provenance.data
    # Each job has a new working directory, so the full path of a local backbone is not stable.
    return trial.system, PurePosixPath(trial.backbone).name, data.fingerprint, data.protocol
