"""`python -m benchmarks [ROW ...]` prints g2t's speed against its peers, as Markdown."""

import argparse
import sys
from dataclasses import replace

import torch
import transformers

from benchmarks.compare import HEADER, compare_implementations
from benchmarks.flops import measure_peak_flops
from benchmarks.utils import print_header, print_row, run_in_subprocess
from benchmarks.workloads import GPU_WORKLOADS, WORKLOADS, Options
from g2t_core.errors import UserError, look_up_name


def main() -> None:
    """Measure the selected workloads, and print a row for each peer."""
    all_workloads = WORKLOADS | GPU_WORKLOADS
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", help=", ".join(all_workloads))
    parser.add_argument("--device", default=Options.device)
    parser.add_argument("--repeats", type=int, default=Options.repeats)
    parser.add_argument("--random-weights", action="store_true", help="needs no download")
    parser.add_argument("--backbone", help="replaces each row's backbone")
    parser.add_argument("--data", help="replaces each row's dataset, such as sample")
    parser.add_argument("--skip", action="append", default=[], metavar="PEER", help="omits a peer")
    arguments = parser.parse_args()
    options = Options(arguments.device, arguments.repeats, arguments.random_weights)
    overrides = {key: value for key in ("backbone", "data") if (value := getattr(arguments, key))}
    rows = arguments.rows or (WORKLOADS if options.device == "cpu" else GPU_WORKLOADS)
    workloads = [replace(look_up_name("row", row, all_workloads), **overrides) for row in rows]

    peaks = run_in_subprocess(measure_peak_flops, options.device)
    print(
        f"{options.device}, {torch.get_num_threads()} threads, torch {torch.__version__}, "
        f"transformers {transformers.__version__}. Matrix-product peak: {peaks['g2t'] / 1e9:.0f} "
        f"GFLOPS (torch's default kernel: {peaks['torch'] / 1e9:.0f})."
    )
    print_header(*HEADER)
    for workload in workloads:
        targets = tuple(target for target in workload.targets if target[0] not in arguments.skip)
        workload = replace(workload, targets=targets)
        for cells in compare_implementations(workload, options, max(peaks.values())):
            print_row(*cells)


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        sys.exit(f"error: {error}")
