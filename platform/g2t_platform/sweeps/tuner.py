"""Runs trials under Ray Tune, and reports each trial's outcome to the caller."""

import io
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search import Searcher

from g2t_core.errors import UserError
from g2t_platform.cluster.environment import override_environment
from g2t_platform.sweeps.options import HalvingConfig
from g2t_platform.sweeps.trainable import run_tune_trial
from g2t_platform.trials.trial import Trial
from g2t_platform.utils.progress import print_status
from g2t_platform.utils.temp_directories import create_temp_directory
from g2t_platform.workers.client import HEAD_NODE_RESOURCES, PoolClient
from g2t_platform.workers.jobs import TrialOutcome
from g2t_platform.workers.placement import PlacementMonitor

_TUNE_ENVIRONMENT = {
    # Storage holds the results, and the caller handles Ctrl-C.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    # A trial that fails or finishes early has no score for the scheduler.
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
}
MAX_SEARCH_CONCURRENCY = 32
"""Each concurrent candidate of a search has a process on the head node, unless it has a worker."""
_POLL_INTERVAL_SECONDS = 1


class TrialTuner:
    """Runs batches of trials on a worker pool, with one `tune.Tuner` per batch."""

    def __init__(
        self,
        client: PoolClient,
        on_progress: Callable[[dict[str, float], int], None],
        on_trial_end: Callable[[TrialOutcome], None],
    ) -> None:
        """`on_progress` receives the completed fractions, and how many trials lack resources."""
        self.client = client
        self.on_trial_end = on_trial_end
        self._on_progress = on_progress
        self._placement_monitor = PlacementMonitor(client.allocation)

    def run_trials(self, trials: Sequence[Trial], halving: HalvingConfig | None = None) -> None:
        """Run `trials` until each has finished, failed or been stopped by `halving`."""
        groups = self.client.register_trials(trials, len(trials))
        concurrency = self.client.allocation.concurrency
        pairs = [[(job.name, job.model_name) for job in group] for group in groups]
        if halving:
            # The scheduler judges each trial separately, and the pool regroups those that continue.
            concurrency = self.get_search_concurrency(max(map(len, groups)))
            pairs = [[(trial.name, trial.model_name)] for trial in trials]
        self._fit({"group": tune.grid_search(pairs)}, halving, max_concurrent_trials=concurrency)

    def run_searcher(
        self, searcher: Searcher, concurrency: int, halving: HalvingConfig | None
    ) -> None:
        """Run the trials that `searcher` suggests. It must register them with `client`."""
        self._fit(
            {}, halving, search_alg=searcher, num_samples=-1, max_concurrent_trials=concurrency
        )

    def get_search_concurrency(self, group_size: int) -> int:
        """Return how many candidates run at once if each worker can train `group_size` of them."""
        worker_count = self.client.allocation.concurrency
        return max(worker_count, min(worker_count * group_size, MAX_SEARCH_CONCURRENCY))

    def forward_events(self) -> None:
        """Pass the pool's new events to the callbacks."""
        events = self.client.pop_events()
        for message in events.messages:
            print_status(message)
        unplaced_count = self._placement_monitor.poll_waiting_trials(
            time.monotonic(), events.queued_count
        )
        self._on_progress(events.fraction_by_trial, unplaced_count)
        for outcome in events.outcomes:
            self.on_trial_end(outcome)

    def _fit(
        self, param_space: dict[str, Any], halving: HalvingConfig | None, **tune_options: Any
    ) -> None:
        """Run one `Tuner` over `param_space`. `tune_options` are those of `tune.TuneConfig`."""
        logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
        with (
            create_temp_directory() as tune_directory,
            override_environment(_TUNE_ENVIRONMENT),
            # Tune prints a banner even with `verbose=0`.
            redirect_stdout(io.StringIO()),
            _unwrap_user_errors(),
        ):
            trainable = tune.with_parameters(
                run_tune_trial,
                pool=self.client.pool,
                storage_root=self.client.storage.root,
                rungs=halving.rungs if halving else [],
            )
            tune.Tuner(
                tune.with_resources(trainable, HEAD_NODE_RESOURCES),
                param_space=param_space,
                tune_config=tune.TuneConfig(
                    scheduler=_build_scheduler(halving) if halving else None,
                    reuse_actors=True,
                    **tune_options,
                ),
                run_config=tune.RunConfig(
                    storage_path=str(tune_directory), callbacks=[_TuneCallback(self)], verbose=0
                ),
            ).fit()


@contextmanager
def _unwrap_user_errors() -> Iterator[None]:
    """Re-raise a callback's `UserError`, such as full storage, that Tune wrapped in `TuneError`.

    The wrapped error would be shown with a traceback.
    """
    try:
        yield
    except tune.TuneError as error:
        if isinstance(error.__context__, UserError):
            raise error.__context__ from None
        raise


def _build_scheduler(halving: HalvingConfig) -> ASHAScheduler:
    """Return a scheduler that stops the trials with the worst dev scores at each rung."""
    return ASHAScheduler(
        time_attr="rung",
        metric="objective",
        mode="max",
        grace_period=halving.first,
        reduction_factor=halving.factor,
        max_t=halving.rungs[-1] + 1,
    )


class _TuneCallback(tune.Callback):
    """Forwards the events of Tune and of the pool to the callbacks of a `TrialTuner`."""

    def __init__(self, tuner: TrialTuner) -> None:
        self._tuner = tuner
        self._polled_at = 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as an empty callback: Tune saves callbacks for a restore that g2t never uses."""
        return tune.Callback, ()

    def on_step_end(self, iteration: int, trials: list[TuneTrial], **info: Any) -> None:
        """Forward the pool's events, at most once per `_POLL_INTERVAL_SECONDS`."""
        if time.monotonic() - self._polled_at >= _POLL_INTERVAL_SECONDS:
            self._polled_at = time.monotonic()
            self._tuner.forward_events()

    def on_trial_complete(
        self, iteration: int, trials: list[TuneTrial], trial: TuneTrial, **info: Any
    ) -> None:
        """Report the trials that the pool has not: those that halving stopped or did not need."""
        self._tuner.forward_events()
        for name, _ in trial.config["group"]:
            self._tuner.on_trial_end(TrialOutcome(name, stopped_at=trial.last_result.get("stop")))

    def on_trial_error(
        self, iteration: int, trials: list[TuneTrial], trial: TuneTrial, **info: Any
    ) -> None:
        """Report the trials of a Tune trial that failed itself, as after an outage of storage."""
        self._tuner.forward_events()
        # `get_error` would read a copy of this file that does not exist yet.
        message = Path(trial.error_file or "").read_text().strip().splitlines()[-1]
        for name, _ in trial.config["group"]:
            self._tuner.on_trial_end(TrialOutcome(name, message))
