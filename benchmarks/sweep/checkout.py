"""Runs `g2t sweep dgp` with the code of any checkout, in an empty `G2T_HOME`."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.cli_utils import use_temp_home
from benchmarks.utils import measure_seconds
from g2t_core.errors import UserError
from g2t_platform import datasets
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import find_sweep
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.storage import open_storage

THIS_CHECKOUT = Path(__file__).resolve().parents[2]
_EMPTY_TRIAL_SETTINGS = (
    *("system=saca_dgp", "dgp.lambda=1e-3", "train.max_steps=0"),
    *("eval.limit=0", "select.limit=0", "resources.concurrency=1"),
)


class SweepRun(NamedTuple):
    seconds: float
    trials: list[TrialRecord]
    """The trials that choose λ come first."""


@contextmanager
def open_checkout(path_or_revision: str) -> Iterator[Path]:
    """Yield the directory of a checkout, which for a git revision is a temporary copy.

    Raises:
        UserError: `path_or_revision` is neither.
    """
    if Path(path_or_revision, "g2t_core").is_dir():
        yield Path(path_or_revision).resolve()
        return
    command = ["git", "-C", str(THIS_CHECKOUT), "archive", "--end-of-options", path_or_revision]
    archive = subprocess.run(command, capture_output=True)
    if archive.returncode:
        raise UserError(f"{path_or_revision} is neither a checkout of g2t nor a git revision")
    with TemporaryDirectory(prefix="g2t-") as directory:
        subprocess.run(["tar", "-x", "-C", directory], input=archive.stdout, check=True)
        yield Path(directory)


def download_inputs(settings: Sequence[str]) -> None:
    """Validate `settings`, and download their dataset and backbone before any run is timed."""
    from g2t_platform.sweeps.spec import load_spec

    config = load_spec("dgp", settings).list_configs()[0]
    datasets.load_corpus(config.data)
    config.find_revision()


def run_cold_sweep(checkout: Path, settings: Sequence[str]) -> SweepRun:
    """Time the complete command, from starting Python and Ray to writing the report."""
    with use_temp_home():
        seconds = measure_seconds(_run_g2t, checkout, ["sweep", "dgp", *settings])
        storage = open_storage()
        sweep = Sweep.load(storage, find_sweep(storage, "dgp"))
        return SweepRun(seconds, sweep.get_results(sweep.list_required_trials()))


def measure_empty_trial(settings: Sequence[str] = (), count: int = 8) -> float:
    """Return the mean seconds that each of `count` more trials without steps adds to a sweep.

    Of `settings`, those that an empty trial sets itself are ignored.
    """
    values = dict(setting.split("=", 1) for setting in (*settings, *_EMPTY_TRIAL_SETTINGS))
    small, large = (
        run_cold_sweep(THIS_CHECKOUT, [*map("=".join, (values | {"seeds": str(n)}).items())])
        for n in (1, 1 + count)
    )
    return (large.seconds - small.seconds) / count


def _run_g2t(checkout: Path, arguments: Sequence[str]) -> None:
    """Run the `g2t` command of `checkout`, with the libraries of this environment."""
    result = subprocess.run(
        [sys.executable, "-c", "from g2t_platform.cli import main; main()", *arguments],
        cwd=checkout,  # Ray puts the working directory first on its workers' path.
        env=os.environ | {"PYTHONPATH": f"{checkout}{os.pathsep}{checkout / 'platform'}"},
        capture_output=True,
        encoding="utf-8",
    )
    if result.returncode:
        raise UserError(f"g2t {' '.join(arguments)} failed in {checkout}:\n{result.stderr[-2000:]}")
