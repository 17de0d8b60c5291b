"""Parses the arguments of a reproduction into groups of tables, with one sweep per dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from g2t_core.errors import UserError, look_up_name, validate_setting
from g2t_core.models.systems import SYSTEMS
from g2t_core.training.trial_config import TrialConfig
from g2t_platform.config.keys import Settings, parse_arguments, parse_list
from g2t_platform.config.plugins import load_named_plugins
from g2t_platform.config.profiles import TRIAL_SCHEMA, get_default_profile
from g2t_platform.reports.published import PublishedTable, load_published_tables
from g2t_platform.reports.table import deduplicate
from g2t_platform.sweeps.spec import SweepSpec, load_spec

PAPER_SPECS = {
    "ldc2020t02": "saca_ablation",
    "ent_desc": "saca_baselines",
    "agenda": "saca_graphwriter",
    "pathquestions": "bdcc_ablation",
    "webnlg_v2": "bdcc_baselines",
}
"""The file in `specs/` for each of the papers' datasets."""
CPU_SPECS = {
    name: f"cpu_{name}" for name in ("webnlg", "pathquestions", "webnlg_long", "pathquestions_long")
}
"""The file in `specs/` for each table of profile `cpu`. A laptop cannot run the papers' tables."""


@dataclass
class TableGroup:
    """The selected tables for one dataset. They share a sweep, and therefore its trials."""

    name: str
    """A key of `PAPER_SPECS` or, under profile `cpu`, of `CPU_SPECS`."""
    tables: list[PublishedTable]
    """Empty under profile `cpu`."""
    spec: SweepSpec
    """The sweep, restricted to the selected systems that the tables have. It may have no rows."""
    configs: list[TrialConfig]
    """The config of each row of the sweep."""
    data: str
    """The data to run on: the paper's dataset, unless the profile or the user overrides it."""
    trial_overrides: Settings
    """The trial settings from the command line, except `seed`, sorted by key."""

    @property
    def title(self) -> str:
        """The table names and the data, such as "saca2, saca6 (ent_desc)"."""
        if not self.tables:
            return f"{self.name} ({self.data})"
        data = self.name if self.data == self.name else f"{self.data} in place of {self.name}"
        return f"{', '.join(deduplicate(map(get_short_name, self.tables)))} ({data})"


def get_short_name(table: PublishedTable) -> str:
    """Return the name that selects `table` in `tables=`, such as "saca2"."""
    return f"{table.paper}{table.number}"


def parse_table_groups(arguments: Sequence[str]) -> list[TableGroup]:
    """Return the table groups that the `KEY=VALUE` `arguments` select.

    `tables` and `system` select what runs. Every other key is passed to the sweeps.

    Raises:
        UserError: A key or value is invalid, or no selected table has the selected systems.
    """
    overrides = parse_arguments(arguments)
    load_named_plugins(overrides)
    if "table" in overrides:
        raise UserError("unknown key 'table'; did you mean 'tables'?")
    is_cpu_profile = overrides.get("profile", get_default_profile()) == "cpu"
    selection = overrides.pop("tables", ",".join(CPU_SPECS) if is_cpu_profile else "saca,bdcc")
    systems = parse_list(overrides.pop("system", list(SYSTEMS)))
    for system in systems:
        look_up_name("system", system, SYSTEMS)

    tables_by_group: dict[str, list[PublishedTable]] = {}
    if is_cpu_profile:
        tables_by_group = {name: [] for name in _parse_table_names(selection)}
    else:
        for table in _select_tables(selection):
            tables_by_group.setdefault(table.data, []).append(table)
    groups = [
        _build_group(name, tables, systems, overrides) for name, tables in tables_by_group.items()
    ]
    if len(systems) < len(SYSTEMS):
        groups = [group for group in groups if group.configs]
        validate_setting(bool(groups), "system", ",".join(systems), "in one of the selected tables")
    for group in groups:
        group.spec.arguments = ["reproduce", *arguments]
    return groups


def _select_tables(selection: str) -> list[PublishedTable]:
    """Return the tables that `selection` names by table, paper or dataset, in published order.

    >>> [(table.source, table.data) for table in _select_tables("SACA7, bdcc 4")]
    [('SACA paper, Table 7', 'agenda'), ('BDCC paper, Table 4', 'pathquestions')]
    """
    tables_by_name: dict[str, list[PublishedTable]] = {}
    for table in load_published_tables():
        for name in (get_short_name(table), table.paper, table.data):
            tables_by_name.setdefault(name, []).append(table)
    selected = [
        table
        for name in _parse_table_names(selection)
        for table in look_up_name("table", name, tables_by_name)
    ]
    return [table for table in load_published_tables() if table in selected]


def _parse_table_names(selection: str) -> list[str]:
    """Split the value of `tables` into lowercase names without spaces."""
    names = [name.lower().replace(" ", "") for name in parse_list(selection)]
    validate_setting(bool(names), "tables", selection, "one or more comma-separated names")
    return names


def _build_group(
    name: str, tables: list[PublishedTable], systems: list[str], overrides: Settings
) -> TableGroup:
    """Load the spec of the group `name`, and keep the rows of `systems` that `tables` have."""
    spec_name = PAPER_SPECS[name] if tables else look_up_name("table", name, CPU_SPECS)
    spec_path = Path(__file__).parent / "specs" / f"{spec_name}.yaml"
    spec = load_spec(str(spec_path), [f"{key}={value}" for key, value in overrides.items()])
    configs = list(map(spec.build_config, spec.list_row_settings()))
    # A key without effect must not separate this run from earlier ones in the history.
    unused_keys = set.intersection(*(config.list_unused_keys() for config in configs))
    if unused_keys & overrides.keys():
        used_overrides = {key: value for key, value in overrides.items() if key not in unused_keys}
        return _build_group(name, tables, systems, used_overrides)
    _validate_single_values(spec)

    if tables:
        published_systems = {row.system for table in tables for row in table.rows}
        systems = [system for system in systems if system in published_systems]
    grids = [
        axes | {"system": grid_systems}
        for axes in spec.grids
        if (grid_systems := [system for system in axes["system"] if system in systems])
    ]
    trial_keys = sorted(key for key in overrides if key in TRIAL_SCHEMA.keys and key != "seed")
    return TableGroup(
        name=name,
        tables=tables,
        spec=replace(spec, grids=grids),
        configs=[config for config in configs if config.system in systems],
        data=configs[0].data,
        trial_overrides={key: overrides[key] for key in trial_keys},
    )


def _validate_single_values(spec: SweepSpec) -> None:
    """Raise `UserError` if a grid axis other than `system` has several values."""
    multi_valued_keys = [
        key for axes in spec.grids for key in axes if key != "system" and len(axes[key]) > 1
    ]
    if multi_valued_keys:
        raise UserError(
            f"{multi_valued_keys[0]} takes one value in a reproduction; use `g2t sweep` to "
            "compare several"
        )
