"""Derives the durations of runs from stored records, independently of when they are synced."""

import math
from collections.abc import Iterable
from functools import lru_cache

from g2t_platform.results.model_store import ModelStore
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.storage import Storage

Interval = tuple[float, float]
"""A start and an end, in seconds since the epoch."""


def find_trial_interval(storage: Storage, trial: TrialRecord) -> Interval:
    """Return when `trial` ran. That includes training, unless it reused a trained model."""
    training_seconds = trial.result.seconds
    if trial.started is None:  # Format version 1.
        return trial.finished - training_seconds, trial.finished
    start = trial.started
    if trial.model and trial.finished - start < training_seconds:
        # Either the model was reused, or the last attempt resumed it from a checkpoint.
        training_end = _load_training_end(storage, trial.model, trial.model_directory)
        if training_end >= start:
            start = min(start, training_end - training_seconds)
    return start, trial.finished


def sum_intervals(intervals: Iterable[Interval]) -> float:
    """Return the number of seconds that at least one of `intervals` covers.

    The gaps do not count, because a sweep can be resumed, or reuse a trial, days later.

    >>> sum_intervals([(0, 60), (30, 90), (86400, 86410)])
    100.0
    """
    total_seconds = 0.0
    covered_until = -math.inf
    for start, end in sorted(intervals):
        total_seconds += max(0, end - max(start, covered_until))
        covered_until = max(covered_until, end)
    return total_seconds


@lru_cache(maxsize=100_000)
def _load_training_end(storage: Storage, model_name: str, directory: str | None) -> float:
    """Return when the model in `directory` finished training, or 0 if its record is gone."""
    model = ModelStore(storage, model_name).load_record()
    return model.finished if model and model.directory == directory else 0
