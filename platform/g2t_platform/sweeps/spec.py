"""Loads a sweep's spec from a YAML file and applies the command line's KEY=VALUE overrides."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod
from os.path import lexists
from pathlib import Path
from typing import Any

from g2t_core.errors import UserError, look_up_name, make_unknown_name_error, validate_setting
from g2t_core.serialization import flatten_dict
from g2t_core.training.trial_config import TrialConfig
from g2t_platform.config.files import read_yaml
from g2t_platform.config.keys import Schema, Settings, parse_arguments, parse_list
from g2t_platform.config.paths import resolve_setting_path
from g2t_platform.config.plugins import load_named_plugins
from g2t_platform.config.profiles import PROFILES, TRIAL_SCHEMA, build_trial_config
from g2t_platform.sweeps.options import SweepOptions
from g2t_platform.sweeps.ranges import Range, parse_range

BUILT_IN_SPECS = {
    path.stem: path for path in sorted((Path(__file__).parent / "specs").glob("*.yaml"))
}
SWEEP_SCHEMA = Schema(TrialConfig, SweepOptions)
MAX_TRIAL_COUNT = 10_000
MAX_SEED_COUNT = 100
_MAX_NAME_LENGTH = 60
_SECTIONS = ("grid", "candidates", "profiles")

Axes = dict[str, list[Any]]
"""The values to try, by dotted key. While a spec is parsed, the only value may be a `Range`."""
_CANDIDATES_PREFIX = "candidates."


@dataclass
class SweepSpec:
    """The settings that a sweep varies, and the options that it runs with."""

    name: str
    options: SweepOptions
    grids: list[Axes]
    """Each combination within each grid is a row of the results table."""
    candidates: Axes
    """Each combination is tried for each row, and the best on dev is chosen."""
    arguments: Sequence[str] = ()
    """The command line after `g2t` that requested the sweep."""
    ranges: dict[str, Range] = field(default_factory=dict)
    """The ranges that Optuna searches. `candidates` has the centre of each."""

    @property
    def explicit_keys(self) -> list[str]:
        """The trial keys that the file or the command line sets."""
        return [key for axes in self.grids for key in axes] + list(self.candidates)

    def list_row_settings(self) -> list[Settings]:
        """Return the settings of each row: every combination of every grid."""
        return [settings for axes in self.grids for settings in iter_combinations(axes)]

    def list_configs(self) -> list[TrialConfig]:
        """Return the config of each candidate of each row, with the default seed."""
        return [
            self.build_config(row_settings | candidate_settings)
            for row_settings in self.list_row_settings()
            for candidate_settings in iter_combinations(self.candidates)
        ]

    def build_config(self, settings: Settings, command: str = "sweep") -> TrialConfig:
        """Return the config that this spec's profile and `settings` give under `command`."""
        options = self.options
        search = "halving" if options.rungs else options.search
        return build_trial_config(
            options.profile, settings, command=command, spec=self.name, search=search
        )


@dataclass
class _SpecFile:
    """The parsed sections of a spec file."""

    common_axes: Axes
    """The trial keys at the top level, which apply to every grid."""
    options: Settings
    grids: list[Axes]
    candidates: Axes
    overrides_by_profile: dict[str, tuple[Axes, Settings]]
    """The axes and options that apply only under one profile."""


def iter_combinations(axes: Axes) -> Iterator[Settings]:
    """Yield each combination of one value per key.

    >>> list(iter_combinations({"a": [1, 2], "b": [3]}))
    [{'a': 1, 'b': 3}, {'a': 2, 'b': 3}]
    """
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


def load_spec(source: str, arguments: Sequence[str]) -> SweepSpec:
    """Return the spec of `source` with the command line's overrides applied.

    In rising precedence, settings come from the file's top level, its `grid`, the active profile's
    entry in its `profiles`, and `arguments`.

    Args:
        source: The name of a built-in sweep, or the path of a YAML file.
        arguments: `KEY=VALUE` strings. `candidates.KEY=A,B`, or a range, makes KEY a searched key.

    Raises:
        UserError: If the file or an argument is invalid, or there are too many trials.
    """
    path = BUILT_IN_SPECS.get(source, Path(source).expanduser())
    if not (path.suffix or path.exists()):
        raise make_unknown_name_error("sweep", source, [*BUILT_IN_SPECS, "SPEC.yaml"])
    cli_settings = parse_arguments(arguments)
    content = read_yaml(path)
    if isinstance(content, Mapping):
        load_named_plugins(content, path.parent)
    load_named_plugins(cli_settings)
    cli_candidates = _pop_candidates(cli_settings)
    cli_axes, cli_options = parse_axes_and_options(cli_settings, Path())
    try:
        file = _parse_spec_file(content, path.parent)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error

    profile = SWEEP_SCHEMA.build_config(SweepOptions, file.options | cli_options).profile
    profile_axes, profile_options = file.overrides_by_profile.get(profile, ({}, {}))
    overrides = profile_axes | cli_axes | cli_candidates
    grids = [file.common_axes | axes | overrides for axes in file.grids or [{}]]
    candidates = file.candidates | _collect_ranges(grids) | cli_candidates
    candidates = {key: overrides.get(key, values) for key, values in candidates.items()}
    ranges = {key: values[0] for key, values in candidates.items() if isinstance(values[0], Range)}
    option_settings = file.options | profile_options | cli_options
    spec = SweepSpec(
        name=re.sub(r"[^\w-]+", "_", path.stem)[:_MAX_NAME_LENGTH],
        options=SWEEP_SCHEMA.build_config(
            SweepOptions, ({"search": "optuna"} if ranges else {}) | option_settings
        ),
        grids=[{key: axes[key] for key in axes if key not in candidates} for axes in grids],
        candidates=candidates | {key: [bounds.centre] for key, bounds in ranges.items()},
        arguments=["sweep", source, *arguments],
        ranges=ranges,
    )
    _validate_search(spec, option_settings)
    _validate_trial_count(spec)
    return spec


def _pop_candidates(settings: Settings) -> Axes:
    """Remove the `candidates.KEY` entries from the command line's `settings`, and parse them."""
    section = {
        name.removeprefix(_CANDIDATES_PREFIX): settings.pop(name)
        for name in list(settings)
        if name.startswith(_CANDIDATES_PREFIX)
    }
    if conflicting_keys := section.keys() & settings.keys():
        raise UserError(
            f"{min(conflicting_keys)} is among the candidates, so it cannot also be set"
        )
    return _parse_axes(section, "candidates", Path())


def _collect_ranges(grids: list[Axes]) -> Axes:
    """Return the keys of `grids` whose value is a range. A range applies to every row."""
    ranges = {
        key: values
        for axes in grids
        for key, values in axes.items()
        if isinstance(values[0], Range)
    }
    for key, values in ranges.items():
        if any(axes.get(key) != values for axes in grids):
            raise UserError(f"the range of {key} must apply to every grid; move it to candidates")
    return ranges


def _validate_search(spec: SweepSpec, option_settings: Settings) -> None:
    """Raise a `UserError` if ranges or `optuna.*` keys conflict with `search`, or are invalid."""
    search = spec.options.search
    optuna_keys = [*spec.ranges, *(key for key in option_settings if key.startswith("optuna."))]
    if optuna_keys and search != "optuna":
        hint = "; for halving, add optuna.halving=true" if search == "halving" else ""
        raise UserError(f"this value of {optuna_keys[0]} needs search=optuna, not {search}{hint}")
    if search == "optuna" and not spec.candidates:
        raise UserError(
            "search=optuna needs a key to search, such as train.lr='loguniform(1e-4,1e-2)'"
        )
    for key, bounds in spec.ranges.items():
        for value in (bounds.low, bounds.high):
            spec.build_config(spec.list_row_settings()[0] | {key: value})


def _validate_trial_count(spec: SweepSpec) -> None:
    """Raise a `UserError` if all candidates with all seeds exceed `MAX_TRIAL_COUNT`."""
    config_count = sum(prod(map(len, (axes | spec.candidates).values())) for axes in spec.grids)
    if spec.options.search == "optuna":
        row_count = sum(prod(map(len, axes.values())) for axes in spec.grids)
        config_count = max(config_count, row_count * spec.options.optuna.trials)
    trial_count = config_count * len(spec.options.seeds)
    requirement = f"at most {MAX_TRIAL_COUNT}"
    validate_setting(
        trial_count <= MAX_TRIAL_COUNT, "the number of trials", trial_count, requirement
    )


def _parse_spec_file(content: Any, base_directory: Path) -> _SpecFile:
    """Validate the YAML `content` of a file in `base_directory`, and return its sections."""
    top_level = dict(_require_mapping(content, "a spec"))
    known_sections = {*_SECTIONS, *(key.split(".")[0] for key in SWEEP_SCHEMA.keys)}
    for name, value in top_level.items():
        if isinstance(value, dict) and name not in known_sections:
            raise make_unknown_name_error("section", name, sorted(known_sections))

    grid_section = top_level.pop("grid", {})
    grid_sections = grid_section if isinstance(grid_section, list) else [grid_section]
    grids = [_parse_axes(section, "grid", base_directory) for section in grid_sections]
    candidates = _parse_axes(top_level.pop("candidates", {}), "candidates", base_directory)
    overrides_by_profile = {}
    for profile, section in _require_mapping(top_level.pop("profiles", {}), "profiles").items():
        look_up_name("profile", profile, PROFILES)
        settings = flatten_dict(_require_mapping(section, f"profiles.{profile}"))
        if "plugins" in settings:
            raise UserError(f"plugins applies to every profile; move it out of profiles.{profile}")
        overrides_by_profile[profile] = parse_axes_and_options(settings, base_directory)
    common_axes, options = parse_axes_and_options(flatten_dict(top_level), base_directory)

    row_keys = {key for axes in (common_axes, *grids) for key in axes}
    if conflicting_keys := candidates.keys() & row_keys:
        raise UserError(
            f"{min(conflicting_keys)} is among the candidates, so it cannot also be set"
        )
    return _SpecFile(common_axes, options, grids, candidates, overrides_by_profile)


def _parse_axes(section: Any, section_name: str, base_directory: Path) -> Axes:
    """Return the axes of a `grid` or `candidates` section, which may contain only trial keys."""
    settings = flatten_dict(_require_mapping(section, section_name))
    axes, options = parse_axes_and_options(settings, base_directory)
    if options:
        raise UserError(f"{min(options)} applies to the whole sweep; move it out of {section_name}")
    return axes


def parse_axes_and_options(settings: Settings, base_directory: Path) -> tuple[Axes, Settings]:
    """Parse `settings` into the alternative values of trial keys, and the sweep's options."""
    axes: Axes = {}
    options: Settings = {}
    for name, value in settings.items():
        if name == "output":
            raise UserError("output is a key of `g2t train`; a sweep's models stay in storage")
        key = SWEEP_SCHEMA.get_key(name)
        if name in ("seed", "seeds"):
            seeds = _expand_seed_count(value) if name == "seeds" else value
            options["seeds"] = SWEEP_SCHEMA.get_key("seeds").parse_value(seeds)
        elif name not in TRIAL_SCHEMA.keys:
            options[name] = key.parse_value(value)
        elif bounds := parse_range(key, value):
            axes[name] = [bounds]
        else:
            resolved_value = resolve_setting_path(name, value, base_directory)
            alternatives = _split_alternatives(resolved_value, key.is_list)
            validate_setting(bool(alternatives), name, value, "given at least one value")
            axes[name] = [
                resolve_setting_path(name, key.parse_value(alternative), base_directory)
                for alternative in alternatives
            ]
    return axes, options


def _split_alternatives(value: Any, is_list_key: bool) -> list[Any]:
    """Return the alternatives in `value`. A list-valued key has several only in a nested list."""
    if is_list_key:
        is_nested = isinstance(value, list) and value and isinstance(value[0], list)
        return value if is_nested else [value]
    # An existing path is one value, even if it contains a comma.
    is_single_value = isinstance(value, str) and (not value or lexists(value))
    return [value] if is_single_value else parse_list(value)


def _expand_seed_count(seeds: Any) -> Any:
    """Convert a bare number N to the seeds 1 to N, and return any other value unchanged."""
    if not (isinstance(seeds, str) and seeds.strip().isdecimal()):
        return seeds
    seed_count = int(seeds)
    requirement = f"a list such as [{seeds}], or a count from 1 to {MAX_SEED_COUNT}"
    validate_setting(1 <= seed_count <= MAX_SEED_COUNT, "seeds", seed_count, requirement)
    return list(range(1, seed_count + 1))


def _require_mapping(value: Any, name: str) -> Mapping[str, Any]:
    """Return `value`, or raise a `UserError` that names it `name` if it is not a mapping."""
    if not isinstance(value, Mapping):
        raise UserError(f"{name} must be a mapping, with lines of the form `key: value`")
    return value
