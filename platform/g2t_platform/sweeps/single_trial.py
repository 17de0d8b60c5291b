"""Plans and runs `g2t train`: a sweep of one trial that runs in this process, without Ray."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import fields
from pathlib import Path

from g2t_core.decoding.generator import select_device
from g2t_core.errors import UserError
from g2t_core.training.trial import Progress
from g2t_core.training.trial_config import TrialConfig
from g2t_platform.config.keys import Schema, parse_arguments
from g2t_platform.config.paths import resolve_setting_path
from g2t_platform.config.plugins import load_named_plugins
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.storage import Storage
from g2t_platform.sweeps.lifecycle import manage_sweep_lifecycle
from g2t_platform.sweeps.options import CommonOptions, SweepOptions, TrainOptions
from g2t_platform.sweeps.plan import Plan, make_plan
from g2t_platform.sweeps.spec import SWEEP_SCHEMA, SweepSpec
from g2t_platform.trials.output import prepare_output
from g2t_platform.trials.run import run_stored_trial
from g2t_platform.utils.progress import ProgressBar

_TRAIN_SCHEMA = Schema(TrialConfig, TrainOptions)


def plan_single_trial(arguments: Sequence[str], storage: Storage) -> tuple[Plan, Path | None]:
    """Return the plan of `g2t train`, and the directory that `output=` names, if any.

    The directory is created now, so that an invalid one fails before training.

    Raises:
        UserError: If one of the `KEY=VALUE` `arguments` is invalid or applies only to sweeps.
    """
    cli_overrides = parse_arguments(arguments)
    load_named_plugins(cli_overrides)
    sweep_only_keys = SWEEP_SCHEMA.keys.keys() - _TRAIN_SCHEMA.keys.keys()
    if invalid_keys := cli_overrides.keys() & sweep_only_keys:
        raise UserError(
            f"{min(invalid_keys)} is a key of `g2t sweep`; `g2t train` runs one trial, with seed=N"
        )
    settings = _TRAIN_SCHEMA.parse_settings(cli_overrides)
    options = _TRAIN_SCHEMA.build_config(TrainOptions, settings)
    seed = settings.pop("seed", TrialConfig.seed)
    grid = {
        key: [resolve_setting_path(key, value)]
        for key, value in settings.items()
        if _TRAIN_SCHEMA.keys[key].config_class is TrialConfig
    }
    common_options = {field.name: getattr(options, field.name) for field in fields(CommonOptions)}
    spec = SweepSpec(
        name="train",
        options=SweepOptions(**common_options, seeds=[seed]),
        grids=[grid],
        candidates={},
        arguments=["train", *arguments],
    )
    plan = make_plan(spec, storage, command="train")
    if options.output is None:
        return plan, None
    (trial,) = plan.trials.values()
    output_directory = Path(options.output).expanduser().resolve()
    prepare_output(output_directory, trial.config.backbone)
    return plan, output_directory


def run_single_trial(plan: Plan, storage: Storage) -> TrialRecord:
    """Run the only trial of `plan`, unless it is already finished, and return its record."""
    sweep = plan.sweep
    ((name, trial),) = plan.trials.items()
    with manage_sweep_lifecycle([plan], storage):
        if name not in sweep.results:
            with closing(ProgressBar()) as progress_bar:
                run_stored_trial(trial, storage, select_device(), _ProgressDisplay(progress_bar))
            record = TrialStore(storage, name).load_record()
            assert record
            sweep.results[name] = record
    return sweep.results[name]


class _ProgressDisplay:
    """A callback that shows a trial's step, latest metrics and stage in a progress bar."""

    def __init__(self, progress_bar: ProgressBar) -> None:
        self._progress_bar = progress_bar
        self._latest_metrics: dict[str, float] = {}

    def __call__(self, progress: Progress) -> None:
        """Redraw the bar. A metric that `progress` lacks keeps its previous value."""
        self._latest_metrics |= {
            name: value
            for name, value in progress.metrics.items()
            if name == "loss" or name.startswith("dev_")
        }
        status = [f"step {progress.step} of {progress.total_steps}"]
        status += [f"{name} {value:.2f}" for name, value in self._latest_metrics.items()]
        if progress.stage != "train":
            status.append(f"decoding {progress.stage}: {progress.decoded_fraction:.0%}")
        self._progress_bar.update(progress.step / max(1, progress.total_steps), ", ".join(status))
