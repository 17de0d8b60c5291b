"""Builds the MLflow run of one trial from its result, or from its progress so far."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache, partial

from g2t_core.serialization import flatten_dict
from g2t_platform.results.evaluation_split import list_stored_splits
from g2t_platform.results.naming import compute_digest
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.storage import Storage
from g2t_platform.tracking.curves import Curves, format_metric_name
from g2t_platform.tracking.durations import Interval, find_trial_interval
from g2t_platform.tracking.expected_run import MAX_TAG_LENGTH, TRIAL_KEY_PREFIX, ExpectedRun
from g2t_platform.tracking.monitor import TrialProgress
from g2t_platform.tracking.predictions import PredictionTable

_RUN_STATUS_BY_TRIAL_STATUS = {
    "finished": "FINISHED",
    "stopped": "KILLED",
    "failed": "FAILED",
    "pending": "KILLED",
}


class SeedRunBuilder:
    """Builds the runs of one sweep's trials, without their names, parents and params."""

    def __init__(self, sweep: Sweep, storage: Storage, progress: Mapping[str, TrialProgress]):
        self._sweep = sweep
        self._storage = storage
        self._progress = progress
        self._list_stored_splits = cache(partial(list_stored_splits, storage))

    def build_run(self, name: str, splits: Sequence[str]) -> ExpectedRun | None:
        """Return the run of the trial `name` with the scores of `splits`, if it has started."""
        record = self._sweep.record
        status = self._sweep.get_status(name)
        if status == "pending" and name not in self._progress:
            return None
        run = ExpectedRun(
            key=TRIAL_KEY_PREFIX + name,
            parent=None,
            name=name,
            status=_RUN_STATUS_BY_TRIAL_STATUS[status],
            started=record.started,
            tags={"g2t.level": "seed", "g2t.trial": name, "g2t.profile": record.profile},
        )
        if name in self._progress and self._progress[name].is_running:
            run.status = "RUNNING"
        run.tags["g2t.problem"] = self._describe_problem(name, run.status)[:MAX_TAG_LENGTH]
        if modules := record.other_code.get(name):
            run.tags["g2t.other_code"] = ", ".join(modules)[:MAX_TAG_LENGTH]
        for start, end in self.list_intervals([name]):
            run.started, run.duration_seconds = start, end - start
            run.tags["g2t.started"] = datetime.fromtimestamp(start, UTC).isoformat(" ", "seconds")
        if trial := self._sweep.results.get(name):
            if record.command != "import":
                self._add_training_result(run, trial)
            self._add_scores(run, trial, [split for split in splits if split in trial.scores])
        else:
            run.curves = self._build_unfinished_curves(name)
        return run

    def list_intervals(self, names: Sequence[str]) -> list[Interval]:
        """Return when each of the trials `names` ran, for those where that is known."""
        intervals = []
        for name in names:
            if trial := self._sweep.results.get(name):
                intervals.append(find_trial_interval(self._storage, trial))
            elif name in self._progress and (status := self._progress[name].status):
                # A resumed model has trained for longer than its latest attempt.
                training_seconds = status.curves[-1].get("seconds", 0) if status.curves else 0
                start = min(status.started, status.updated - training_seconds)
                intervals.append((start, status.updated))
        return intervals

    def _describe_problem(self, name: str, run_status: str) -> str:
        """Return why the trial `name` has no result, or an empty string if it has one or runs."""
        if run_status == "FAILED":
            return self._sweep.record.failed[name]
        if run_status == "KILLED":
            return (
                "Stopped by the search." if name in self._sweep.record.stopped else "Interrupted."
            )
        return ""

    def _build_unfinished_curves(self, name: str) -> Curves | None:
        """Return the curves of a trial without a result, from its model, status or stop."""
        if model := self._sweep.models.get(name):
            return Curves(model.directory, model.result.curves)
        status = self._progress[name].status if name in self._progress else None
        points = list(status.curves) if status else []
        if "step" in (stop := self._sweep.record.stopped.get(name, {})):
            points.append(stop)
        version = compute_digest([status and status.started, len(points), points[-2:]])
        return Curves(version, points, is_complete=False) if points else None

    def _add_training_result(self, run: ExpectedRun, trial: TrialRecord) -> None:
        """Add the curves, training statistics and model location of `trial` to `run`."""
        result = trial.result
        run.curves = Curves(trial.attempt, result.curves)
        run.tags["g2t.model"] = self._storage.get_uri(trial.model_prefix)
        run.metrics += _flatten_metrics(
            best_step=result.best_step,
            steps=result.steps,
            parameters=asdict(result.parameters),
            seconds=result.seconds,
            truncated=result.truncated,
            truncated_outputs=result.truncated_outputs,
        )

    def _add_scores(self, run: ExpectedRun, trial: TrialRecord, splits: Sequence[str]) -> None:
        """Add the provenance of `trial`, and its scores and predictions for `splits`, to `run`."""
        result = trial.result
        run.metrics += _flatten_metrics(
            empty_outputs=result.empty_outputs, graphs_in_train=result.graphs_in_train
        )
        run.tags |= flatten_dict({"g2t": asdict(trial.provenance)})
        for split in splits:
            run.metrics += _flatten_metrics(**{split: trial.scores[split]})
            run.tags[f"g2t.signature.{split}"] = result.signatures[split]
            run.files[f"predictions/{split}.txt"] = trial.get_predictions_key(split)
            has_examples = split in self._list_stored_splits(trial.provenance.data.fingerprint)
            run.tables[f"{split}_predictions.json"] = PredictionTable(trial, split, has_examples)


def _flatten_metrics(**values: object) -> list[tuple[str, float, int]]:
    """Return (name, value, 0) for each number in the nested dictionaries `values`."""
    return [
        (format_metric_name(key), value, 0)
        for key, value in flatten_dict(values).items()
        if value is not None
    ]
