"""Creates, updates and deletes a sweep's MLflow runs. All writes are idempotent."""

import json
from collections.abc import Callable, Iterable

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag

from g2t_platform.storage import Storage
from g2t_platform.tracking.curves import CURVE_PREFIX, Curves, CurveValues
from g2t_platform.tracking.expected_run import TRIAL_KEY_PREFIX, ExpectedRun
from g2t_platform.tracking.predictions import PredictionTableRenderer
from g2t_platform.utils.temp_directories import create_temp_directory

# The maximum number of metrics that MLflow accepts in one request.
_BATCH_SIZE = 1000


class RunWriter:
    """Writes the runs of one sweep. Construction loads the existing runs and deletes duplicates.

    It keeps track of its own writes, so it can be reused until one of them fails.
    """

    def __init__(
        self, client: MlflowClient, experiment_id: str, sweep_name: str, storage: Storage
    ) -> None:
        self.has_created_run = False
        self._client = client
        self._experiment_id = experiment_id
        self._sweep_name = sweep_name
        self._storage = storage
        self._table_renderer = PredictionTableRenderer(storage)
        self._runs_by_key: dict[str, Run] = {}
        self._curve_values_by_run_id: dict[str, CurveValues] = {}
        # A run is duplicated if two machines created it concurrently, or a request was retried.
        # Every writer keeps the duplicate with the lowest ID.
        for run in sorted(self._fetch_stored_runs(), key=lambda run: run.info.run_id):
            if self._runs_by_key.setdefault(run.data.tags["g2t.key"], run) is not run:
                client.delete_run(run.info.run_id)

    def get_run_keys(self) -> set[str]:
        """Return the keys of the sweep's runs in MLflow."""
        return set(self._runs_by_key)

    def get_unfinished_trials(self) -> set[str]:
        """Return the names of the trials that have a run which is not FINISHED."""
        return {
            key.removeprefix(TRIAL_KEY_PREFIX)
            for key, run in self._runs_by_key.items()
            if key.startswith(TRIAL_KEY_PREFIX) and run.info.status != "FINISHED"
        }

    def write_run(self, run: ExpectedRun, on_progress: Callable[[], None]) -> None:
        """Create or update `run` in MLflow, and call `on_progress` after each batch of metrics."""
        if run.key in self._runs_by_key and self._has_obsolete_metrics(run):
            self.delete_runs([run.key], on_progress)  # MLflow cannot delete a metric.
        stored_run = self._runs_by_key.get(run.key) or self._create_run(run)
        run_id = stored_run.info.run_id
        parent_id = self._runs_by_key[run.parent].info.run_id if run.parent else ""
        digest = run.compute_content_digest() + parent_id
        # MLflow cannot change a start time, so the end time is the one that gives the duration.
        end_time = stored_run.info.start_time + round(run.duration_seconds * 1000)
        has_new_content = stored_run.data.tags.get("g2t.digest") != digest
        has_new_state = (stored_run.info.status, stored_run.info.end_time) != (run.status, end_time)
        new_curves = _get_new_curves(stored_run, run)
        if has_new_content:
            self._write_content(stored_run, run, parent_id)
            on_progress()
        if new_curves:
            self._write_curves(stored_run, new_curves, on_progress)
        if has_new_content:
            self._write_artifacts(run_id, run)
            # The digest follows the content, so that an interrupted write is repeated.
            self._client.set_tag(run_id, "g2t.digest", digest, synchronous=True)
        if has_new_state:
            self._client.set_terminated(run_id, run.status, end_time)
        if has_new_content or new_curves or has_new_state:
            self._runs_by_key[run.key] = self._client.get_run(run_id)

    def delete_runs(self, keys: Iterable[str], on_progress: Callable[[], None]) -> None:
        """Move the runs with `keys` to MLflow's deleted runs. Call `on_progress` after each."""
        for key in keys:
            self._client.delete_run(self._runs_by_key.pop(key).info.run_id)
            on_progress()

    def kill_running_runs(self) -> None:
        """Mark all RUNNING runs as KILLED. This is the only write after an interruption."""
        for stored_run in self._runs_by_key.values():
            info = stored_run.info
            if info.status == "RUNNING":
                self._client.set_terminated(info.run_id, "KILLED", info.end_time or info.start_time)

    def _fetch_stored_runs(self) -> list[Run]:
        """Return the runs that g2t created for the sweep, from all pages of the search."""
        runs_by_id: dict[str, Run] = {}
        page = None
        while page is None or page.token:
            page = self._client.search_runs(
                [self._experiment_id],
                f"tags.`g2t.sweep` = '{self._sweep_name}'",
                page_token=page.token if page else None,
            )
            runs_by_id |= {run.info.run_id: run for run in page if "g2t.key" in run.data.tags}
        return list(runs_by_id.values())

    def _create_run(self, run: ExpectedRun) -> Run:
        """Create an MLflow run with the key and name of `run`, and return it."""
        self.has_created_run = True
        tags = {"g2t.sweep": self._sweep_name, "g2t.key": run.key}
        start_time = int(run.started * 1000)
        if run.parent:
            parent = self._runs_by_key[run.parent].info
            tags["mlflow.parentRunId"] = parent.run_id
            # MLflow lists the latest start time first, so one millisecond each orders the children.
            start_time = parent.start_time - 1 - run.sibling_index
        stored_run = self._client.create_run(self._experiment_id, start_time, tags, run.name)
        self._runs_by_key[run.key] = stored_run
        return stored_run

    def _has_obsolete_metrics(self, run: ExpectedRun) -> bool:
        """Return whether the MLflow run of `run` has metrics that an update would not replace."""
        stored_run = self._runs_by_key[run.key]
        stored_values = stored_run.data.metrics
        values = {name: value for name, value, _ in run.metrics}
        # A candidate that is no longer chosen loses its test results and its additional seeds.
        has_test_scores = any(name.startswith("test_") for name in values)
        if not has_test_scores and _has_test_scores(stored_run):
            return True
        if stored_values.get("seeds", 0) > values.get("seeds", 0):
            return True
        curves = _get_new_curves(stored_run, run)
        if not curves:
            return False
        # A finished run has other curves only if its trial was deleted and has run again.
        if stored_run.info.status == "FINISHED" and "g2t.curves" in stored_run.data.tags:
            return True
        return curves.contradicts(self._get_curve_values(stored_run))

    def _get_curve_values(self, stored_run: Run) -> CurveValues:
        """Return the logged points of the run's curves, which are fetched on first use."""
        run_id = stored_run.info.run_id
        if run_id not in self._curve_values_by_run_id:
            self._curve_values_by_run_id[run_id] = {
                (name, metric.step): metric.value
                for name in stored_run.data.metrics
                if name.startswith(CURVE_PREFIX)
                for metric in self._client.get_metric_history(run_id, name)
            }
        return self._curve_values_by_run_id[run_id]

    def _write_content(self, stored_run: Run, run: ExpectedRun, parent_id: str) -> None:
        """Log the name, params, scalar metrics and tags of `run`."""
        run_id = stored_run.info.run_id
        if stored_run.info.run_name != run.name:
            self._client.update_run(run_id, name=run.name)
        # MLflow params are immutable, but a setting outside the trial name, such as a path, is not.
        new_params = [
            Param(key, str(value))
            for key, value in run.params.items()
            if key not in stored_run.data.params
        ]
        tags = run.tags | ({"mlflow.parentRunId": parent_id} if parent_id else {})
        if run.tables:
            # `mlflow.log_table` sets this tag, but appends to a table that is logged again.
            tables = [{"path": path, "type": "table"} for path in run.tables]
            tags["mlflow.loggedArtifacts"] = json.dumps(tables)
        self._client.log_batch(
            run_id,
            _build_metrics(stored_run, run.metrics),
            new_params,
            [RunTag(key, str(value)) for key, value in tags.items()],
            synchronous=True,
        )

    def _write_curves(
        self, stored_run: Run, curves: Curves, on_progress: Callable[[], None]
    ) -> None:
        """Log the sampled points of `curves` that `stored_run` does not have, in batches."""
        run_id = stored_run.info.run_id
        logged_values = self._get_curve_values(stored_run)
        new_values = {
            (name, step): value
            for name, value, step in curves.sample_metrics()
            if (name, step) not in logged_values
        }
        metrics = _build_metrics(
            stored_run, [(name, value, step) for (name, step), value in new_values.items()]
        )
        for start in range(0, len(metrics), _BATCH_SIZE):
            self._client.log_batch(run_id, metrics[start : start + _BATCH_SIZE], synchronous=True)
            on_progress()
        self._client.set_tag(run_id, "g2t.curves", curves.version, synchronous=True)
        logged_values |= new_values
        if curves.is_complete:
            del self._curve_values_by_run_id[run_id]

    def _write_artifacts(self, run_id: str, run: ExpectedRun) -> None:
        """Upload the texts, tables and files of `run` as artifacts of the MLflow run `run_id`."""
        if not (run.texts or run.tables or run.files):
            return
        render_table = self._table_renderer.render_table
        texts = run.texts | {path: render_table(table) for path, table in run.tables.items()}
        with create_temp_directory() as directory:
            for path, text in texts.items():
                (directory / path).write_text(text, encoding="utf-8")
            for path, key in run.files.items():
                self._storage.download(key, directory / path)
            self._client.log_artifacts(run_id, str(directory))


def _has_test_scores(stored_run: Run) -> bool:
    """Return whether g2t has logged scores on test in `stored_run`."""
    tags = stored_run.data.tags
    return "g2t.signature.test" in tags or (
        tags.get("g2t.chosen") == "True"
        and any(name.startswith("test_") for name in stored_run.data.metrics)
    )


def _get_new_curves(stored_run: Run, run: ExpectedRun) -> Curves | None:
    """Return the curves of `run`, unless `stored_run` already has that version of them."""
    is_new = run.curves and run.curves.version != stored_run.data.tags.get("g2t.curves")
    return run.curves if is_new else None


def _build_metrics(stored_run: Run, values: list[tuple[str, float, int]]) -> list[Metric]:
    """Convert (name, value, step) tuples to metrics of `stored_run`."""
    # MLflow deduplicates a point that is logged again only if its timestamp is the same.
    return [Metric(name, value, stored_run.info.start_time, step) for name, value, step in values]
