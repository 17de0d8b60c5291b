"""Builds the MLflow runs that a sweep should have: one per sweep, configuration and seed."""

from collections.abc import Iterator, Mapping
from statistics import fmean

from g2t_platform.reports.experiments import format_settings
from g2t_platform.reports.markdown import render_markdown
from g2t_platform.reports.score_tables import build_score_tables
from g2t_platform.results.seed_scores import collect_seed_scores
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import Candidate, SweepRecord, SweepRow
from g2t_platform.storage import Storage
from g2t_platform.tracking.curves import format_metric_name
from g2t_platform.tracking.description import format_description
from g2t_platform.tracking.durations import sum_intervals
from g2t_platform.tracking.expected_run import MAX_TAG_LENGTH, ExpectedRun
from g2t_platform.tracking.monitor import TrialProgress
from g2t_platform.tracking.run_names import CHOSEN_MARK, MAX_RUN_NAME_LENGTH, RunNamer
from g2t_platform.tracking.seed_runs import SeedRunBuilder

_REPORT_SUFFIXES = (".html", ".md", ".csv", ".tex")
_SWEEP_RUN_KEY = "sweep"


def build_runs(
    sweep: Sweep,
    storage: Storage,
    is_running: bool,
    progress: Mapping[str, TrialProgress] | None = None,
) -> Iterator[ExpectedRun]:
    """Yield the expected runs of `sweep`, each parent before its children.

    A sweep from `g2t train` has only its seed's run.

    Args:
        is_running: Whether a driver is running the sweep now.
        progress: The progress of the trials that have started and have no result, by name.
    """
    return _SweepRunBuilder(sweep, storage, is_running, progress or {}).build_runs()


class _SweepRunBuilder:
    """Builds the runs of one snapshot of a sweep."""

    def __init__(
        self,
        sweep: Sweep,
        storage: Storage,
        is_running: bool,
        progress: Mapping[str, TrialProgress],
    ) -> None:
        self._sweep = sweep
        self._record = sweep.record
        self._storage = storage
        self._is_running = is_running
        self._namer = RunNamer(sweep.record)
        self._seed_builder = SeedRunBuilder(sweep, storage, progress)

    def build_runs(self) -> Iterator[ExpectedRun]:
        """Yield all runs, each parent before its children."""
        if self._record.command == "train":
            (row,) = self._record.rows
            yield from self._build_seed_runs(row, row.candidates[0], True, parent_key=None)
            return
        yield self._build_sweep_run()
        first_index = 0
        for row in self._record.rows:
            best_candidate = self._sweep.get_best_candidate(row)
            for index, candidate in enumerate(row.candidates, start=first_index):
                is_chosen = candidate is best_candidate
                run = self._build_configuration_run(row, candidate, is_chosen)
                run.sibling_index = index
                yield run
                yield from self._build_seed_runs(row, candidate, is_chosen, run.key)
            first_index += len(row.candidates) + row.missing_candidate_count

    def _build_sweep_run(self) -> ExpectedRun:
        """Return the top-level run, with the tables and, unless running, the report's files."""
        record = self._record
        tables = build_score_tables(self._sweep)
        trial_names = self._sweep.list_required_trials()
        report_files = {} if self._is_running else _read_report_files(record, self._storage)
        return ExpectedRun(
            key=_SWEEP_RUN_KEY,
            parent=None,
            name=record.name,
            status=self._aggregate_status(trial_names, self._sweep.has_pending_work()),
            started=record.started,
            duration_seconds=sum_intervals(self._seed_builder.list_intervals(trial_names)),
            params={"profile": record.profile, "search": record.search, "seeds": record.seeds},
            tags={
                "g2t.level": "sweep",
                "g2t.command": record.command,
                "g2t.storage": self._storage.root,
                "mlflow.note.content": format_description(tables),
            },
            texts={"report.md": render_markdown(tables)} | report_files,
        )

    def _build_configuration_run(
        self, row: SweepRow, candidate: Candidate, is_chosen: bool
    ) -> ExpectedRun:
        """Return the run of `candidate`, with its search score and its scores over the seeds."""
        trial_names = self._list_trials(candidate, is_chosen)
        name = self._namer.format_name(row, candidate)
        if is_chosen and row.is_searched:
            name = f"{CHOSEN_MARK} {name}"
        tags = {
            "g2t.level": "configuration",
            "g2t.chosen": is_chosen,
            "g2t.name": format_settings(row.get_candidate_settings(candidate))[:MAX_TAG_LENGTH],
        }
        other_code = self._record.other_code
        if modules := {module for trial in trial_names for module in other_code.get(trial, ())}:
            tags["g2t.other_code"] = ", ".join(sorted(modules))[:MAX_TAG_LENGTH]
        return ExpectedRun(
            key=f"configuration/{candidate.trials[0]}",
            parent=_SWEEP_RUN_KEY,
            name=name[:MAX_RUN_NAME_LENGTH],
            status=self._aggregate_status(trial_names),
            started=self._record.started,
            duration_seconds=sum_intervals(self._seed_builder.list_intervals(trial_names)),
            params=candidate.config,
            metrics=[
                *self._list_search_metrics(row, candidate),
                *self._list_summary_metrics(trial_names, _list_reported_splits(is_chosen)),
            ],
            tags=tags,
        )

    def _list_search_metrics(
        self, row: SweepRow, candidate: Candidate
    ) -> list[tuple[str, float, int]]:
        """Return the score that ranks `candidate` in `row`, such as `search_dev_bleu`, if any."""
        scores = self._sweep.list_search_scores(row, candidate) if row.is_searched else []
        if not scores:
            return []
        name = format_metric_name("search", scores[0].curve_name)
        return [(name, fmean(score.value for score in scores), len(scores))]

    def _list_summary_metrics(
        self, trial_names: list[str], splits: list[str]
    ) -> list[tuple[str, float, int]]:
        """Return the seed count, and the mean and standard deviation of each score on `splits`."""
        results = self._sweep.get_results(trial_names)
        # The step is the seed count, so a metric's latest value is the one over the most seeds.
        seed_count = len(results)
        metrics = [("seeds", float(seed_count), seed_count)]
        for split in splits:
            for metric, scores in collect_seed_scores(results, split).items():
                metrics.append((format_metric_name(split, metric, "mean"), scores.mean, seed_count))
                if scores.sd is not None:
                    metrics.append((format_metric_name(split, metric, "sd"), scores.sd, seed_count))
        return metrics

    def _build_seed_runs(
        self, row: SweepRow, candidate: Candidate, is_chosen: bool, parent_key: str | None
    ) -> Iterator[ExpectedRun]:
        """Yield a run for each trial of `candidate` that has started."""
        seeds = self._record.seeds
        for seed, name in zip(seeds, self._list_trials(candidate, is_chosen), strict=False):
            if run := self._seed_builder.build_run(name, _list_reported_splits(is_chosen)):
                settings = self._namer.format_name(row, candidate)
                run_name = f"seed={seed} {settings}" if parent_key else f"{settings} seed={seed}"
                run.name = run_name[:MAX_RUN_NAME_LENGTH]
                run.parent = parent_key
                run.sibling_index = sorted(seeds).index(seed)
                run.params = candidate.config | {"seed": seed}
                yield run

    def _list_trials(self, candidate: Candidate, is_chosen: bool) -> list[str]:
        """Return `Sweep.list_candidate_trials`, without ranking the row's candidates again."""
        return (
            candidate.trials if is_chosen else self._sweep.list_candidate_search_trials(candidate)
        )

    def _aggregate_status(self, trial_names: list[str], has_pending_work: bool = False) -> str:
        """Return the MLflow status of a parent run from the statuses of its trials."""
        statuses = {self._sweep.get_status(name) for name in trial_names}
        if has_pending_work or "pending" in statuses:
            return "RUNNING" if self._is_running else "KILLED"
        if "failed" in statuses:
            return "FAILED"
        return "KILLED" if statuses == {"stopped"} else "FINISHED"


def _read_report_files(record: SweepRecord, storage: Storage) -> dict[str, str]:
    """Return the text of each file of the sweep's stored report, by file name."""
    # Compiling report.tex in its directory leaves other files there, which are skipped.
    return {
        key.rpartition("/")[2]: (storage.read(key) or b"").decode()
        for key in storage.list_keys(record.report_prefix)
        if key.endswith(_REPORT_SUFFIXES)
    }


def _list_reported_splits(is_chosen: bool) -> list[str]:
    """Return the splits whose results are logged: dev, and test only for a chosen candidate."""
    return ["dev", "test"] if is_chosen else ["dev"]
