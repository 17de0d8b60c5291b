"""`python -m benchmarks.commands` prints the duration of short commands, as Markdown."""

import argparse
import sys
from pathlib import Path
from statistics import median

from benchmarks.cli_utils import run_g2t, save_untrained_model, use_temp_home
from benchmarks.synthetic_data import write_graph_file
from benchmarks.utils import (
    measure_seconds,
    print_header,
    print_row,
    run_in_subprocess,
)
from benchmarks.workloads import T5_SMALL, Options
from g2t_core.data.corpus import compute_fingerprint
from g2t_core.errors import UserError
from g2t_platform import datasets

TOKENS = 32


def print_timing(description: str, target: float, seconds: list[float]) -> None:
    """Print the median and range of `seconds` beside the `target`."""
    median_seconds = median(seconds)
    spread = f" ({min(seconds):.2f}-{max(seconds):.2f})" if len(seconds) > 1 else ""
    missed = ", missed" if median_seconds > target else ""
    print_row(description, f"**{median_seconds:.2f}**{spread}", len(seconds), f"{target:g}{missed}")


def measure_tokenization(data: str, cache: Path) -> float:
    """Return the seconds to read and tokenise `data`, once the tokenizer is loaded."""
    from g2t_core.data.codec import InputConfig
    from g2t_core.data.subwords import SubwordCodec
    from g2t_core.data.tokenized import load_tokenized_dataset
    from g2t_core.models.building import build_subword_codec
    from g2t_core.models.pretrained import find_backbone

    base = build_subword_codec(find_backbone(T5_SMALL), InputConfig())

    def tokenize_dataset() -> None:
        training = datasets.load_corpus(data).get_split("train")
        added_tokens = base.find_missing_tokens(training)
        codec = SubwordCodec(base.pretrained, base.start, base.config, added_tokens)
        load_tokenized_dataset(training, compute_fingerprint(training), codec, cache)

    return measure_seconds(tokenize_dataset)


def main() -> None:
    """Time each command, and print its row."""
    parser = argparse.ArgumentParser("python -m benchmarks.commands", description=__doc__)
    parser.add_argument("--repeats", type=int, default=Options.repeats)
    parser.add_argument("--data", default="webnlg_v2", help="to read and prepare")
    arguments = parser.parse_args()
    data = arguments.data
    repeats = range(arguments.repeats)
    with use_temp_home() as home:
        print_header("Work", "Seconds (range)", "Runs", "Target")
        print_timing("`g2t --help`", 0.3, [measure_seconds(run_g2t, "--help") for _ in range(9)])

        model = home / "model"
        graph = write_graph_file("JSON Lines", 1, home)
        run_in_subprocess(save_untrained_model, T5_SMALL, TOKENS, model)
        description = f"`g2t generate` on one graph: `saca_dgp`, t5-small, beam 5, {TOKENS} tokens"
        print_timing(
            description, 6, [measure_seconds(run_g2t, "generate", model, graph) for _ in repeats]
        )

        datasets.load_corpus(data)  # Any download happens here.
        description = f"Read {data} and prepare its train split for t5-small"
        for state, target in {"cold": 15, "warm": 2}.items():
            seconds = [
                run_in_subprocess(measure_tokenization, data, home / f"cache-{index}")
                for index in repeats
            ]
            print_timing(f"{description}, {state} cache", target, seconds)


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        sys.exit(f"error: {error}")
