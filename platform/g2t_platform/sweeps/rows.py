"""Expands a spec into the rows and candidates of a sweep, and merges duplicates."""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from g2t_core.training.trial_config import TrialConfig
from g2t_platform import datasets
from g2t_platform.config.keys import Settings
from g2t_platform.reports.experiments import format_setting_value
from g2t_platform.results.sweep_record import Candidate, SweepRow
from g2t_platform.sweeps.spec import SweepSpec, iter_combinations
from g2t_platform.sweeps.studies import SearchSpace, count_points

T = TypeVar("T")
NameFunction = Callable[[TrialConfig], tuple[str, str]]
"""Returns the name of a config's trial, and the name of its model."""


def build_candidate(
    config: TrialConfig, values: Settings, seeds: Sequence[int], compute_names: NameFunction
) -> Candidate:
    """Return the candidate of `config`, which has the searched `values`, omitting unused keys."""
    names = [compute_names(replace(config, seed=seed)) for seed in seeds]
    settings = config.get_effective_settings()
    settings["data"] = datasets.resolve_data_path(config.data)
    del settings["seed"]
    effective_values = {key: value for key, value in values.items() if key in settings}
    trial_names = [trial_name for trial_name, _ in names]
    return Candidate(effective_values, settings, trial_names, [model for _, model in names])


def build_rows(spec: SweepSpec, command: str, compute_names: NameFunction) -> list[SweepRow]:
    """Return the rows of `spec`, with rows or candidates that have the same trial names merged."""
    rows = []
    for row_settings in spec.list_row_settings():
        candidates = [
            build_candidate(
                spec.build_config(row_settings | values, command),
                values,
                spec.options.seeds,
                compute_names,
            )
            for values in iter_combinations(spec.candidates)
        ]
        effective_settings = {
            key: value
            for key, value in row_settings.items()
            if any(key in candidate.config for candidate in candidates)
        }
        row = SweepRow(effective_settings, _merge_duplicate_candidates(candidates))
        if spec.options.search == "optuna":
            _prepare_optuna_search(row, spec)
        rows.append(row)
    return merge_duplicate_rows(rows)


def get_search_space(row: SweepRow, spec: SweepSpec) -> SearchSpace:
    """Return the ranges and choices of those searched keys that have an effect on `row`."""
    return {key: spec.ranges.get(key, spec.candidates[key]) for key in row.candidates[0].values}


def _prepare_optuna_search(row: SweepRow, spec: SweepSpec) -> None:
    """Keep only the first candidate of `row` and leave the others to Optuna, unless all fit."""
    space = get_search_space(row, spec)
    target = min(spec.options.optuna.trials, count_points(space))
    if spec.ranges.keys() & space or len(row.candidates) > target:
        del row.candidates[1:]
        row.candidate_target = int(target)
        row.search_space = {key: format_setting_value(values) for key, values in space.items()}


def _merge_duplicate_candidates(candidates: list[Candidate]) -> list[Candidate]:
    """Merge candidates that have the same trials, keeping the values on which they agree."""
    return [
        replace(group[0], values=_intersect_settings([candidate.values for candidate in group]))
        for group in _group_by_key(candidates, lambda candidate: tuple(candidate.trials))
    ]


def merge_duplicate_rows(rows: list[SweepRow]) -> list[SweepRow]:
    """Merge rows that have the same trials, keeping the settings that distinguish each row."""
    constant_keys = {
        key
        for key, value in ChainMap(*(row.settings for row in rows)).items()
        if all(row.settings.get(key) == value for row in rows if key in row.candidates[0].config)
    }
    merged_rows = []
    for group in _group_by_key(
        rows, lambda row: tuple(candidate.trials[0] for candidate in row.candidates)
    ):
        candidates = group[0].candidates
        settings = {"system": candidates[0].config["system"]} | {
            key: value
            for key, value in _intersect_settings([row.settings for row in group]).items()
            if key not in constant_keys
        }
        merged_rows.append(replace(group[0], settings=settings))
    return merged_rows


def _group_by_key(items: Iterable[T], get_key: Callable[[T], Hashable]) -> list[list[T]]:
    """Return the groups of `items` that have equal keys, in order of first occurrence."""
    groups = defaultdict(list)
    for item in items:
        groups[get_key(item)].append(item)
    return list(groups.values())


def _intersect_settings(all_settings: Sequence[Settings]) -> Settings:
    """Return the keys, with their values, that are equal in all of `all_settings`."""
    first, *others = all_settings
    return {
        key: value
        for key, value in first.items()
        if all(key in other and other[key] == value for other in others)
    }
