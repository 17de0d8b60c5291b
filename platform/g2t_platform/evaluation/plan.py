"""Plans `g2t evaluate`: a sweep whose trials use stored models and never train."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from g2t_core.errors import UserError
from g2t_core.training.stage_inputs import hash_training_code
from g2t_core.training.trial_config import TrialConfig
from g2t_platform.config.keys import Settings, parse_arguments
from g2t_platform.config.plugins import load_named_plugins
from g2t_platform.config.stored import restore_trial_config
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import POST_TRAINING_PREFIXES, SweepRecord, SweepRow
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.selection.runs import Selection
from g2t_platform.storage import Storage
from g2t_platform.sweeps.options import SweepOptions
from g2t_platform.sweeps.plan import Plan, build_sweep_record, determine_pending_work
from g2t_platform.sweeps.ranges import Range
from g2t_platform.sweeps.reuse import VERSION_1_CODE, StoredWork, list_changed_modules
from g2t_platform.sweeps.rows import build_candidate
from g2t_platform.sweeps.spec import (
    SWEEP_SCHEMA,
    Axes,
    SweepSpec,
    iter_combinations,
    parse_axes_and_options,
)
from g2t_platform.trials.builder import TrialBuilder
from g2t_platform.trials.trial import Trial

_ALLOWED_KEYS = (*POST_TRAINING_PREFIXES, "resources.", "retries", "profile", "plugins")


def make_evaluation_plan(
    storage: Storage, run: str, selections: Sequence[Selection], arguments: Sequence[str]
) -> Plan:
    """Return the plan that evaluates the models of `selections` with the KEY=VALUE `arguments`.

    Args:
        run: The name that the user gave for `selections`, for the stored command line.

    Raises:
        UserError: A key affects training, or a model cannot be evaluated.
    """
    axes, option_settings = _parse_overrides(arguments)
    source = SweepRecord.load(storage, selections[0].sweep) if selections[0].sweep else None
    seeds = _find_common_seeds(selections)
    options = SWEEP_SCHEMA.build_config(SweepOptions, option_settings)
    options = replace(options, seeds=seeds, profile=source.profile if source else options.profile)
    sweep_option = ["--sweep", source.name] if source else []
    spec = SweepSpec("evaluate", options, [axes], {}, ["evaluate", run, *sweep_option, *arguments])
    row_builder = _RowBuilder(TrialBuilder(selections[0].trials[0].provenance.label), seeds)
    rows = [
        row_builder.build_row(selection, overrides, axes)
        for overrides in iter_combinations(axes)
        for selection in selections
    ]
    # Values of a key that no metric reads give the same trials.
    rows = list({row.candidates[0].trials[0]: row for row in rows}.values())
    record = build_sweep_record(spec, "evaluate", rows, row_builder.other_code)
    plan = Plan(Sweep.load(storage, record), spec, row_builder.trials)
    determine_pending_work(plan, storage, StoredWork(storage))
    return plan


class _RowBuilder:
    """Builds the rows of an evaluation, and collects their trials."""

    def __init__(self, builder: TrialBuilder, seeds: list[int]) -> None:
        self.trials: dict[str, Trial] = {}
        self.other_code: dict[str, list[str]] = {}
        self._builder = builder
        self._seeds = seeds

    def build_row(self, selection: Selection, overrides: Settings, axes: Axes) -> SweepRow:
        """Return the row of the models of `selection`, with one of the `overrides` of `axes`."""
        records = {record.seed: record for record in selection.trials}
        first_record = selection.trials[0]
        config = restore_trial_config(first_record.config, overrides)
        candidate = build_candidate(
            config, {}, self._seeds, lambda config: self._register(config, records[config.seed])
        )
        settings = {"system": config.system} | selection.settings | overrides
        for key in overrides:
            if len(axes[key]) == 1:
                del settings[key]
        settings.pop("seed", None)
        return SweepRow(settings, [candidate])

    def _register(self, config: TrialConfig, record: TrialRecord) -> tuple[str, str]:
        """Add the trial that evaluates the model of `record`, and return both their names."""
        trial = self._builder.build_trial(config, record.model_name)
        _check_training_data(trial, record)
        self.trials[trial.name] = trial
        training = record.inputs.get("train")
        stored_code = training.code if training else {VERSION_1_CODE: ""}
        if modules := list_changed_modules(stored_code, hash_training_code(config)):
            self.other_code[trial.name] = modules
        return trial.name, trial.model_name


def _parse_overrides(arguments: Sequence[str]) -> tuple[Axes, Settings]:
    """Return the values of the trial keys in `arguments`, and the sweep options."""
    settings = parse_arguments(arguments)
    load_named_plugins(settings)
    axes, options = parse_axes_and_options(settings, Path())
    for key in settings:
        if not key.startswith(_ALLOWED_KEYS):
            hint = "use eval.data to test on other data" if key == "data" else "use `g2t sweep`"
            raise UserError(f"{key} affects training, which `g2t evaluate` never does; {hint}")
    if any(isinstance(values[0], Range) for values in axes.values()):
        raise UserError("`g2t evaluate` does not search ranges; give values, or use `g2t sweep`")
    return axes, options


def _find_common_seeds(selections: Sequence[Selection]) -> list[int]:
    """Return the seeds of the finished trials. Raise `UserError` if they differ between rows."""
    first, *others = selections
    seeds = [trial.seed for trial in first.trials]
    for other in others:
        if [trial.seed for trial in other.trials] != seeds:
            raise UserError(
                f"{first.name!r} and {other.name!r} have finished different seeds; "
                f"finish {first.sweep}, or evaluate one row at a time"
            )
    return seeds


def _check_training_data(trial: Trial, record: TrialRecord) -> None:
    """Raise `UserError` if the train split has changed, which would falsify the overlap counts."""
    if training := record.inputs.get("train"):
        is_unchanged = training.settings["train split"] == trial.corpus.split_fingerprints.get(
            "train"
        )
    else:
        is_unchanged = (
            bool(record.model) or record.provenance.data.fingerprint == trial.training_fingerprint
        )
    if not is_unchanged:
        raise UserError(
            f"{trial.config.data} has changed since {record.model_name} was trained on it; "
            "restore it, or train again with `g2t sweep`"
        )
