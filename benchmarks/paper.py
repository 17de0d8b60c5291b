"""`python -m benchmarks.paper [WORD ...]` trains and decodes each of the papers' models briefly.

Each is a complete trial under profile `paper`, at its real size, in a separate process.
"""

import argparse
from dataclasses import replace

from benchmarks.cli_utils import use_temp_home
from benchmarks.utils import (
    get_peak_megabytes,
    print_header,
    print_row,
    run_in_subprocess,
)
from g2t_core.data.corpus import Corpus
from g2t_core.training.trial import check_trial, run_trial
from g2t_core.training.trial_config import TrialConfig
from g2t_platform import datasets
from g2t_platform.reproduction.table_groups import parse_table_groups
from g2t_platform.utils.paths import get_home_directory

SHORT_RUN_SETTINGS = (
    "train.max_steps=2 train.log_every=1 eval.limit=2 decode.max_tokens=16 "
    "select.limit=2 select.max_tokens=16 metrics.names=bleu"
)
PUBLIC_DATASETS = {"ldc2020t02": "amr_bio", "ent_desc": "agenda"}
"""Public datasets with long graphs, which replace those that are not at hand."""


def run_short_trial(config: TrialConfig) -> tuple[str, ...]:
    """Run one trial, and return its parameter count, batch size, losses and peak memory."""
    # Dev is all that is needed of a dataset, and the quickest to read.
    dev = datasets.load_corpus(config.data, ["dev"]).get_split("dev")
    corpus = Corpus(config.data, {"train": dev, "dev": dev})
    check_trial(config, corpus)
    result = run_trial(
        config, corpus, get_home_directory() / "model", cache_directory=get_home_directory()
    )
    first, last = result.curves
    return (
        f"{result.parameters.total / 1e6:.0f}",
        str(config.train.batch_size),
        f"{first['loss']:.2f}, {last['loss']:.2f}",
        f"{get_peak_megabytes() / 1e3:.1f}",
    )


def main() -> None:
    """Print a row for each configuration that matches the given words."""
    parser = argparse.ArgumentParser("python -m benchmarks.paper", description=__doc__)
    parser.add_argument("words", nargs="*", help="only the rows that hold all of these")
    words = parser.parse_args().words
    print_header("System", "Backbone", "Data", "Parameters (M)", "Batch", "Losses", "Peak GB")
    for table_group in parse_table_groups(["profile=paper", *SHORT_RUN_SETTINGS.split()]):
        for config in table_group.configs:
            config = replace(config, data=PUBLIC_DATASETS.get(table_group.data, table_group.data))
            backbone = config.backbone.rpartition("/")[2] if config.composition.has_backbone else ""
            names = f"`{config.system}`", backbone, config.data
            if all(word in " ".join(names) for word in words):
                with use_temp_home():
                    print_row(*names, *run_in_subprocess(run_short_trial, config))


if __name__ == "__main__":
    main()
