"""Formats the summary of a plan that is printed before a sweep starts."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from g2t_platform.reports.experiments import format_setting_value, format_settings
from g2t_platform.reports.table import deduplicate
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import SweepRow
from g2t_platform.sweeps.options import SEARCH_STRATEGIES
from g2t_platform.sweeps.plan import PendingWork
from g2t_platform.sweeps.spec import SweepSpec

_MAX_REASON_LINES = 6
_ALWAYS_SHOWN_KEYS = (
    "backbone",
    "data",
    "train.max_steps",
    "train.epochs",
    "train.batch_size",
    "train.lr",
    "eval.limit",
)


def format_plan(
    sweep: Sweep, spec: SweepSpec, work: Mapping[str, PendingWork] | None = None
) -> Iterator[str]:
    """Yield the summary's lines: a title, the rows by common settings, and the trial counts.

    `work` is `Plan.work`. Without it, every pending trial counts as one to train.
    """
    record = sweep.record
    label = f", label {spec.options.label}" if spec.options.label else ""
    seeds = f"{len(record.seeds)} seed(s): {', '.join(map(str, record.seeds))}"
    yield f"Plan for {record.name}, profile {record.profile}{label}, {seeds}"
    lines_by_heading: dict[str, list[str]] = {}
    for row in record.rows:
        row_settings = row.settings | _collect_searched_values(row)
        config = row.candidates[0].config
        keys = [key for key in _ALWAYS_SHOWN_KEYS if config.get(key) is not None]
        keys += spec.explicit_keys
        common_settings = {
            key: config[key] for key in keys if key in config and key not in row_settings
        }
        if config["train.max_steps"] is not None:
            common_settings.pop("train.epochs", None)
        heading = format_settings(common_settings)
        lines_by_heading.setdefault(heading, []).append(format_settings(row_settings))
    for heading, lines in lines_by_heading.items():
        yield f"  {heading}"
        yield from (f"    {line}" for line in lines)
    if any(row.is_searched for row in record.rows):
        yield f"  search={record.search}: {SEARCH_STRATEGIES[record.search]}"
    if record.search == "optuna":
        halving = ", low scorers stopped early" if spec.options.rungs else ""
        yield f"  optuna.trials={spec.options.optuna.trials} for each row{halving}"
    yield from _format_work(sweep, work or {})


def format_trial_counts(sweeps: Sequence[Sweep], work: Mapping[str, PendingWork]) -> str:
    """Return the number of trials at each stage. A trial that `sweeps` share counts once."""
    pending, finished = (
        {name for sweep in sweeps for name in sweep.list_trials_with_status(status)}
        for status in ("pending", "finished")
    )
    counts = Counter(work[name].stage if name in work else "train" for name in pending)
    deferred_count = sum(sweep.count_deferred_trials() for sweep in sweeps)
    line = f"{counts['train'] + deferred_count} trial(s) to train"
    if counts["decode"] or counts["score"]:
        line += f", {counts['decode']} to decode, {counts['score']} to score"
    return f"{line}, {len(finished)} already finished."


def _format_work(sweep: Sweep, work: Mapping[str, PendingWork]) -> Iterator[str]:
    """Yield the number of trials for each stage, and why stored results are not reused."""
    yield format_trial_counts([sweep], work)
    reason_counts = Counter(item for item in work.values() if item.reason)
    for item, count in reason_counts.most_common(_MAX_REASON_LINES):
        yield f"  {count} to {item.stage}: {item.reason}"
    if len(reason_counts) > _MAX_REASON_LINES:
        yield "  --dry-run lists the reason for each of the other trials."
    if other_code_count := len(sweep.record.other_code.keys() & sweep.list_required_trials()):
        yield f"  {other_code_count} trial(s) use results of other code, and are marked in tables."


def format_trial_list(
    sweep: Sweep, work: Mapping[str, PendingWork], placeholder_status: str | None = None
) -> Iterator[str]:
    """Yield the status, name and settings of each trial that is known to be required.

    Args:
        work: The next stage of each pending trial, which is shown with its reason.
        placeholder_status: For a placeholder sweep, the status to show for every trial. The hash
            in each name is then shown as `?`.
    """
    trials = [
        (
            f"{name.rpartition('-')[0]}-?" if placeholder_status else name,
            format_settings(row.get_candidate_settings(candidate)),
        )
        for row in sweep.record.rows
        for candidate in row.candidates
        for name in sweep.list_candidate_trials(row, candidate)
    ]
    name_width = max(len(name) for name, _ in trials)
    for name, settings in trials:
        line = f"{placeholder_status or sweep.get_status(name):8}  {name:{name_width}}  {settings}"
        item = work.get(name)
        yield f"{line}  (to {item.stage}: {item.reason})" if item and item.reason else line
    if deferred_count := sweep.count_deferred_trials():
        yield f"and {deferred_count} more, which depend on the results of the search"


def format_downloads(downloads: list[str]) -> str:
    """Return the line that lists the datasets and backbones that the run will download."""
    return f"Not on this machine, and fetched by the run: {', '.join(downloads)}"


def _collect_searched_values(row: SweepRow) -> dict[str, list[str]]:
    """Return the distinct formatted values that the candidates of `row` try, by key."""
    if not row.is_searched:
        return {}
    if row.search_space:
        return {key: [values] for key, values in row.search_space.items()}
    values_by_key: dict[str, list[str]] = {}
    for candidate in row.candidates:
        for key, value in candidate.values.items():
            values_by_key.setdefault(key, []).append(format_setting_value(value))
    return {key: deduplicate(values) for key, values in values_by_key.items()}
