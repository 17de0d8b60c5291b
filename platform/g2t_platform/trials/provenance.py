"""Collects a trial's provenance: the code version, the library versions and the hardware."""

import platform
import subprocess
from importlib.metadata import version
from pathlib import Path

import torch

import g2t_core
from g2t_core.source_hash import compute_source_hash
from g2t_core.training.distributed import get_world_size
from g2t_platform.results.trial_record import DataProvenance, Hardware, Provenance
from g2t_platform.trials.trial import Trial

_LIBRARIES = ("g2t", "torch", "transformers", "torch-geometric", "sacrebleu")


def get_git_commit() -> str | None:
    """Return the checkout's commit, with `-dirty` if it has edits, or None outside a checkout."""
    # `--git-dir` stops git from describing an outer repository that contains this installation.
    root = Path(g2t_core.__file__).parents[1]
    command = ["git", "--no-optional-locks", "--git-dir=.git", "describe"]
    command += ["--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.check_output(
            command, cwd=root, text=True, stderr=subprocess.DEVNULL
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def describe_data(trial: Trial) -> DataProvenance:
    """Return the corpus of `trial`, and the protocol that it is scored under."""
    corpus = trial.corpus
    protocol = trial.config.metrics.protocol or corpus.protocol
    split_sizes = {split: len(examples) for split, examples in corpus.splits.items()}
    return DataProvenance(corpus.name, corpus.fingerprint, protocol, split_sizes)


def build_provenance(trial: Trial, device: torch.device, group_size: int) -> Provenance:
    """Return the provenance of a `trial` that runs in this process on `device`."""
    versions = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
    device_name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    hardware = Hardware(
        platform.platform(), device_name, get_world_size(), torch.get_num_threads(), group_size
    )
    data = describe_data(trial)
    return Provenance(data, trial.label, trial.commit, compute_source_hash(), versions, hardware)
