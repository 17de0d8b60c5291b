"""`python -m benchmarks.sweep [KEY=VALUE ...]` times `g2t sweep dgp` against its peers.

Each run has an empty G2T_HOME. Only the downloads of the datasets and the backbone are kept.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from time import perf_counter

from benchmarks.cli_utils import use_temp_home
from benchmarks.sweep.checkout import (
    THIS_CHECKOUT,
    SweepRun,
    download_inputs,
    measure_empty_trial,
    open_checkout,
    run_cold_sweep,
)
from benchmarks.utils import measure_seconds, print_header, print_row, run_in_subprocess
from g2t_core.errors import UserError, look_up_name
from g2t_platform.results.trial_record import TrialRecord

TARGETS = {"checkout": 2, "stock": 5, "import": 1}
"""The target ratio of each peer's time to g2t's."""
LOSS_TOLERANCE = 1e-3
Losses = dict[tuple[object, ...], list[float]]
"""The losses of the training curves, by the result of `get_trial_key`."""


def get_trial_key(trial: TrialRecord) -> tuple[object, ...]:
    """Return what distinguishes `trial` in the sweep, in any version of g2t."""
    lambda_ = trial.config["dgp"]["lambda"] if "dgp" in trial.system else None
    return trial.system, trial.seed, lambda_


def get_losses(run: SweepRun) -> Losses:
    """Return the losses of each trial of `run`."""
    return {
        get_trial_key(trial): [point["loss"] for point in trial.result.curves]
        for trial in run.trials
    }


def compare_losses(actual: Losses, expected: Losses) -> str:
    """Describe whether the trials that both sweeps have agree at every point of their curves.

    >>> compare_losses({(1,): [2.0, 1.1], (2,): [3.0]}, {(1,): [2.0, 1.0]})
    'no: up to 1.0e-01 apart in 1 of 2 trials'
    """
    keys = actual.keys() & expected.keys()
    pairs = [pair for key in keys for pair in zip(actual[key], expected[key], strict=True)]
    if not pairs:
        return "no losses to compare"
    difference = max(abs(a / b - 1) for a, b in pairs)
    verdict = "yes" if difference <= LOSS_TOLERANCE else "no"
    return f"{verdict}: up to {difference:.1e} apart in {len(keys)} of {len(actual)} trials"


def run_stock_sweep(trials: Sequence[TrialRecord], process_count: int) -> tuple[float, Losses]:
    """Return the seconds and losses of the stock stack, with a new process for each trial."""
    from benchmarks.sweep.stock import repeat_trial  # Defers the import of torch.

    thread_count = max(1, (os.cpu_count() or 1) // process_count)
    with use_temp_home(), ThreadPoolExecutor(process_count) as pool:
        started = perf_counter()
        losses = pool.map(lambda t: run_in_subprocess(repeat_trial, t, thread_count), trials)
        losses_by_key = dict(zip(map(get_trial_key, trials), losses, strict=True))
        return perf_counter() - started, losses_by_key


def print_ratio(
    work: str, peer: str, target: float, seconds: float, peer_seconds: float, agreement: str = ""
) -> None:
    """Print one row of the table."""
    # The difference of two noisy times, as for an empty trial, can be negative.
    ratio = f"**{peer_seconds / seconds:.2f}**" if seconds > 0 else "too short to measure"
    missed = ", missed" if peer_seconds < target * seconds else ""
    times = f"{seconds:.2f} : {peer_seconds:.2f}"
    print_row(work, peer, times, ratio, f"{target:g}{missed}", agreement)


def compare_sweeps(
    data: str, settings: list[str], baseline: tuple[str, Path] | None, stock_process_count: int
) -> None:
    """Print the rows of one dataset. `baseline` is the name and directory of another checkout."""
    settings = [f"data={_resolve_path(data)}", *settings]
    run_in_subprocess(download_inputs, settings)
    run = run_cold_sweep(THIS_CHECKOUT, settings)
    work = f"`g2t sweep dgp`, {data}, {len(run.trials)} trials"
    if baseline:
        other = run_cold_sweep(baseline[1], settings)
        agreement = compare_losses(get_losses(run), get_losses(other))
        print_ratio(work, baseline[0], TARGETS["checkout"], run.seconds, other.seconds, agreement)
    if stock_process_count:
        seconds, losses = run_stock_sweep(run.trials, stock_process_count)
        agreement = compare_losses(get_losses(run), losses)
        if run.trials[0].config["model"]["dropout"] != 0:
            agreement += "; its dropout masks differ, so compare with model.dropout=0"
        peer = f"stock, {stock_process_count} at a time"
        print_ratio(work, peer, TARGETS["stock"], run.seconds, seconds, agreement)


def compare_empty_trial(settings: Sequence[str]) -> None:
    """Print the row of one more empty trial."""
    run_in_subprocess(download_inputs, settings)
    command = [sys.executable, "-c", "import torch"]
    import_seconds = median(measure_seconds(subprocess.check_call, command) for _ in range(3))
    seconds = measure_empty_trial(settings)
    print_ratio(
        "One more empty trial", "`import torch`", TARGETS["import"], seconds, import_seconds
    )


def _resolve_path(value: str) -> str:
    """Return `value`, made absolute if it is a path, because each sweep runs in its checkout."""
    return str(Path(value).resolve()) if value and Path(value).exists() else value


def main() -> None:
    """Print a row for each dataset and peer."""
    parser = argparse.ArgumentParser("python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("settings", nargs="*", metavar="KEY=VALUE", help="for every sweep")
    parser.add_argument("--data", default="sample,webnlg_v2,pathquestions", help="comma-separated")
    parser.add_argument("--peers", default=",".join(TARGETS), help="default: %(default)s")
    parser.add_argument("--checkout", default="b1b201f", help="a path or a git revision of g2t")
    parser.add_argument("--processes", type=int, default=os.cpu_count(), help="of the stock stack")
    arguments = parser.parse_intermixed_args()
    peers = arguments.peers.split(",")
    for peer in peers:
        look_up_name("peer", peer, TARGETS)
    if arguments.processes < 1:
        parser.error("--processes must be at least 1")
    parts = (setting.partition("=") for setting in arguments.settings)
    settings = [key + separator + _resolve_path(value) for key, separator, value in parts]
    if any(setting.startswith("data=") for setting in settings):
        parser.error("choose datasets with --data")
    with ExitStack() as stack:
        baseline = None
        if "checkout" in peers:
            baseline = arguments.checkout, stack.enter_context(open_checkout(arguments.checkout))
        stack.enter_context(use_temp_home())
        print_header("Work", "Peer", "Seconds, g2t : peer", "Ratio", "Target", "Same losses")
        if baseline or "stock" in peers:
            for data in arguments.data.split(","):
                compare_sweeps(data, settings, baseline, arguments.processes * ("stock" in peers))
        if "import" in peers:
            compare_empty_trial(settings)


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        sys.exit(f"error: {error}")
