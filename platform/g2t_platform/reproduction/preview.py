"""Formats the summary that is printed before a reproduction starts."""

from collections import ChainMap
from collections.abc import Iterator

import torch

from g2t_platform.reproduction.preflight import PreflightResult
from g2t_platform.sweeps.dry_run import build_placeholder_sweep
from g2t_platform.sweeps.plan_summary import (
    format_downloads,
    format_plan,
    format_trial_counts,
    format_trial_list,
)

QUICK_PROFILE_NOTE = (
    "Profile quick runs every system briefly, to show that the reproduction works. Its scores "
    "are not comparable with the papers', whose settings are profile=paper."
)


def format_preview(preflights: list[PreflightResult], list_trials: bool) -> Iterator[str]:
    """Yield lines that give each table group's plan and missing requirements, then the totals.

    With `list_trials`, every trial is listed, including those of groups that cannot be planned
    yet, and so is this machine's GPU count.
    """
    options = preflights[0].table_group.spec.options
    label = f", label {options.label}" if options.label else ""
    yield f"Reproduction under profile {options.profile}{label}"
    if options.profile == "quick":
        yield QUICK_PROFILE_NOTE
    runnable_sweeps = []
    for preflight in preflights:
        group = preflight.table_group
        yield f"\n== {group.title}"
        yield from (f"Missing, so not run: {reason}" for reason in preflight.missing_requirements)
        if preflight.downloads and not preflight.missing_requirements:
            yield format_downloads(preflight.downloads)
        if preflight.plan:
            runnable_sweeps.append(preflight.plan.sweep)
            yield from format_plan(preflight.plan.sweep, group.spec, preflight.plan.work)
            if list_trials:
                yield from format_trial_list(preflight.plan.sweep, preflight.plan.work)
        elif not group.configs:
            yield "Statistics of the data; nothing to train."
        elif list_trials:
            sweep = build_placeholder_sweep(group.spec)
            if preflight.missing_requirements:
                yield from format_trial_list(sweep, {}, "not run")
            else:
                runnable_sweeps.append(sweep)
                yield from format_trial_list(sweep, {}, "unknown")
    work = ChainMap(*(preflight.plan.work for preflight in preflights if preflight.plan))
    yield f"\nTotal: {format_trial_counts(runnable_sweeps, work)}"
    if list_trials:
        yield _format_gpu_note(options.profile)


def _format_gpu_note(profile: str) -> str:
    """Return this machine's GPU count, with a warning if `profile` needs GPUs and it has none."""
    gpu_count = torch.cuda.device_count()
    note = (
        f"GPUs on this machine: {gpu_count or 'none'}. A cluster's GPUs are only known after "
        "connecting to Ray."
    )
    return f"{note} Profile paper needs GPUs." if profile == "paper" and not gpu_count else note
