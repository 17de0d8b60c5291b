"""Records how a trial ended in its sweep, and describes it."""

from g2t_platform.reports.table import get_metric_heading
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.workers.jobs import TrialOutcome


def record_outcome(sweep: Sweep, outcome: TrialOutcome, trial_record: TrialRecord | None) -> str:
    """Mark the trial as finished, stopped or failed in `sweep`, and return a progress message."""
    name = outcome.trial_name
    if trial_record:
        sweep.results[name] = trial_record
        return describe_finished_trial(trial_record)
    if outcome.stopped_at and not outcome.failure:
        sweep.record.stop_model(sweep.record.model_names[name], outcome.stopped_at)
        sweep.record.stopped[name] = outcome.stopped_at
        return f"stopped by halving at step {outcome.stopped_at['step']}"
    sweep.record.failed[name] = outcome.failure or "the trial ended without storing a result"
    return f"failed: {sweep.record.failed[name]}"


def describe_finished_trial(trial: TrialRecord) -> str:
    """Return the progress message of a finished trial: its dev score and any early stopping."""
    message = "finished"
    if score := trial.selection:
        value = trial.scores.get("dev", {}).get(score.metric, score.value)
        message += f" with dev {get_metric_heading(score.metric)} {value:.2f}"
    result = trial.result
    if result.planned_steps is not None and result.steps < result.planned_steps:
        message += (
            f"; stopped early at step {result.steps:,} of {result.planned_steps:,} "
            f"(train.patience), keeping step {result.best_step:,}"
        )
    return message
