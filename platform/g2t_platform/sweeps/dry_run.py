"""Previews a sweep for `--dry-run` without downloading anything.

A trial's name depends on its data and its backbone, so a full plan would download both.
"""

from collections.abc import Sequence
from pathlib import Path

from g2t_core import hub
from g2t_core.auto_models import check_model_available
from g2t_core.training.trial_config import TrialConfig
from g2t_platform import datasets
from g2t_platform.results.naming import compute_digest
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import SweepRecord
from g2t_platform.sweeps.rows import build_rows
from g2t_platform.sweeps.spec import SweepSpec


def list_required_downloads(configs: Sequence[TrialConfig]) -> list[str]:
    """Return the datasets and backbones that planning `configs` would download.

    Raises:
        UserError: If a backbone is neither on this machine nor available for download.
    """
    dataset_names = dict.fromkeys(
        name for config in configs for name in (config.data, config.eval.data) if name
    )
    backbones = dict.fromkeys(
        config.backbone for config in configs if config.composition.has_backbone
    )
    downloads = [name for name in dataset_names if datasets.needs_download(name)]
    for backbone in backbones:
        check_model_available("Training", backbone)
        if not (Path(backbone).is_dir() or hub.is_cached(backbone)):
            downloads.append(backbone)
    return downloads


def build_placeholder_sweep(spec: SweepSpec) -> Sweep:
    """Return the sweep of `spec` with placeholder trial names and no results."""
    options = spec.options
    rows = build_rows(spec, "sweep", _compute_placeholder_names)
    record = SweepRecord(
        f"{spec.name}-?", "sweep", options.profile, options.search, options.seeds, rows, started=0
    )
    return Sweep(record, {})


def _compute_placeholder_names(config: TrialConfig) -> tuple[str, str]:
    """Return trial and model names that depend on the settings, not on the data or backbone."""
    name = f"{config.system}-s{config.seed}-{compute_digest(config.get_effective_settings())}"
    return name, name
