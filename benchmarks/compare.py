"""Runs the implementations of one workload alternately on the same examples, and compares them."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import median

from benchmarks import worker
from benchmarks.utils import create_process_pool, run_in_subprocess
from benchmarks.worker import Measurement
from benchmarks.workloads import Options, Workload

HEADER = [
    *("Work", "Peer", "Examples/s, g2t : peer", "Ratio (range)", "Target", "Same result"),
    *("Peak GB, g2t : peer", "Share of peak"),
]
MIN_EQUAL_FRACTION = 0.98
"""Of texts. Rounding can decide a near tie between two beams differently."""


class ResultMismatchError(Exception):
    """Two implementations computed different results, so their speed ratio means nothing."""


def compare_implementations(
    workload: Workload, options: Options, peak_flops: float
) -> Iterator[list[str]]:
    """Yield the cells of a table row for each peer of `workload`."""
    measurements, gigabytes = _run_implementations(workload, options)
    rates = {
        name: median(workload.examples / each.seconds for each in measurements[name])
        for name in measurements
    }
    utilization = median(each.flops / each.seconds for each in measurements["g2t"]) / peak_flops
    for peer, target in workload.targets:
        pairs = list(zip(measurements["g2t"], measurements[peer], strict=True))
        ratios = [reference.seconds / actual.seconds for actual, reference in pairs]
        is_equal, agreement = compare_outputs(pairs)
        if not is_equal and peer != "ctranslate2":  # CTranslate2 has other stopping rules.
            raise ResultMismatchError(agreement)
        yield [
            str(workload),
            peer,
            f"{rates['g2t']:.3g} : {rates[peer]:.3g}",
            f"**{median(ratios):.2f}** ({min(ratios):.2f}-{max(ratios):.2f})",
            f"{target:.3g}" + (", missed" if median(ratios) < target else ""),
            agreement,
            f"{gigabytes['g2t']:.1f} : {gigabytes[peer]:.1f}",
            f"{utilization:.0%}",
        ]


def compare_outputs(pairs: list[tuple[Measurement, Measurement]]) -> tuple[bool, str]:
    """Return whether the losses or texts of two implementations agree, and a summary.

    >>> compare_outputs([(Measurement(1, 1, ["a", "b"]), Measurement(1, 1, ["a", "c"]))])
    (False, '1 of 2 texts')
    """
    actual, reference = (measurement.output for measurement in pairs[0])
    if isinstance(actual, float):
        return math.isclose(actual, reference, rel_tol=1e-4), f"loss {actual:.5f} : {reference:.5f}"
    matches = [
        text == reference_text
        for first, second in pairs
        for text, reference_text in zip(first.output, second.output, strict=True)
    ]
    is_equal = sum(matches) >= MIN_EQUAL_FRACTION * len(matches)
    return is_equal, f"{sum(matches)} of {len(matches)} texts"


def _run_implementations(
    workload: Workload, options: Options
) -> tuple[dict[str, list[Measurement]], dict[str, float]]:
    """Return each implementation's measurements, and its peak memory in GB."""
    if workload.task == "decode" or options.random_weights:
        run_in_subprocess(worker.save_shared_weights, workload, options)
    names = ["g2t", *dict(workload.targets)]
    measurements: dict[str, list[Measurement]] = {name: [] for name in names}
    with ExitStack() as stack:
        pools = {name: stack.enter_context(create_process_pool()) for name in names}
        for name, pool in pools.items():
            pool.submit(worker.start_implementation, name, workload, options).result()
        for index in range(1, options.repeats + 1):
            for name in reversed(names) if index % 2 else names:
                measurements[name].append(pools[name].submit(worker.run_repeat, index).result())
        peak_bytes = {name: pools[name].submit(worker.get_peak_bytes).result() for name in names}
    return measurements, {name: size / 1e9 for name, size in peak_bytes.items()}
