"""Builds the notes on truncation, faithful decoding and other things that scores do not show."""

from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from g2t_core.results import TrialResult
from g2t_platform.reports.experiments import RowResult


def list_trial_notes(entries: Sequence[RowResult]) -> Iterator[str]:
    """Yield the notes for the rows `entries`. Rows with equal values share a note."""
    descriptions: dict[str, Callable[[RowResult], str]] = {
        "Truncated": _describe_truncation,
        "Decoded with decode.faithful, unlike the papers": _describe_faithful_decoding,
        "Empty outputs": _describe_empty_outputs,
        "Stopped early by train.patience": _describe_early_stopping,
    }
    for heading, describe_entry in descriptions.items():
        names_by_text: dict[str, list[str]] = {}
        for entry in entries:
            names_by_text.setdefault(describe_entry(entry), []).append(entry.name)
        for text, names in names_by_text.items():
            row_names = f" ({'; '.join(names)})" if len(names_by_text) > 1 else ""
            if text:
                yield f"{heading}{row_names}: {text}."


def _describe_truncation(entry: RowResult) -> str:
    """Return the numbers of truncated inputs and outputs, `none`, or "" for an imported row."""
    if entry.origin.is_imported:
        return ""
    # The inputs' truncation depends on the data and the limits, not on the seed.
    result = entry.results[0].result
    inputs = ", ".join(f"{count} in {split}" for split, count in result.truncated.items() if count)
    if result.rows and not result.truncated_outputs:
        return f"{inputs or 'no input'}; outputs were not counted"
    if outputs := _count_outputs(entry, lambda result: result.truncated_outputs):
        outputs = f"outputs at decode.max_tokens, {outputs}"
    return "; ".join(filter(None, (inputs, outputs))) or "none"


def _describe_faithful_decoding(entry: RowResult) -> str:
    """Return the seeds' mean share of facts in template sentences, or "" for plain beam search."""
    fractions = [trial.result.template_fractions for trial in entry.results]
    shares = ", ".join(
        f"{fmean(by_split[split] for by_split in fractions):.1%} of the facts in {split}"
        for split in fractions[0]
    )
    return shares and f"template sentences state {shares}"


def _describe_empty_outputs(entry: RowResult) -> str:
    """Return the number of empty outputs, or an empty string if there are none."""
    return _count_outputs(entry, lambda result: result.empty_outputs)


def _count_outputs(entry: RowResult, get_counts: Callable[[TrialResult], dict[str, int]]) -> str:
    """Return the counts by split, summed over seeds, such as `3 of 64 in test`."""
    counts = []
    for split in entry.results[0].graphs:
        count = sum(get_counts(trial.result).get(split, 0) for trial in entry.results)
        total = sum(trial.graphs[split] for trial in entry.results)
        if count:
            counts.append(f"{count:,} of {total:,} in {split}")
    return ", ".join(counts)


def _describe_early_stopping(entry: RowResult) -> str:
    """Return the last and best step of each seed that stopped early."""
    return "; ".join(
        f"seed {trial.seed} at step {trial.result.steps:,} of {trial.result.planned_steps:,}, "
        f"keeping step {trial.result.best_step:,}"
        for trial in entry.results
        if trial.result.has_stopped_early
    )
