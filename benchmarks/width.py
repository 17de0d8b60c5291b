"""`python -m benchmarks.width [WORD ...]` prints how each feature scales, as Markdown.

Each runs once at its usual size and once at ten times that, in a separate process.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module

from benchmarks import synthetic_data
from benchmarks.cli_utils import run_g2t, save_untrained_model, use_temp_home
from benchmarks.utils import (
    get_peak_megabytes,
    measure_seconds,
    print_header,
    print_row,
    run_in_subprocess,
)
from benchmarks.workloads import T5_SMALL
from g2t_core.data import readers
from g2t_core.data.corpus import Corpus, compute_fingerprint
from g2t_core.errors import UserError
from g2t_platform.utils.paths import get_home_directory

TOKENS = 3
TEST_GRAPHS = 1600


@dataclass(frozen=True)
class Case:
    """One feature to measure, and its usual size."""

    description: str
    size: int
    unit: str
    measure: Callable[[int], float]
    """Takes a size and returns seconds."""
    prepare: Callable[[int], None] | None = None
    """Creates the inputs, in another process."""


def measure_reading(name: str, size: int) -> float:
    """Return the seconds to read `size` graphs in the format `name`."""
    path = synthetic_data.write_graph_file(name, size, get_home_directory())
    import_module(f"{readers.__name__}.{readers.FORMATS[path.suffix]}")
    return measure_seconds(lambda: _check_count(sum(1 for _ in readers.read_examples(path)), size))


def measure_tokenization(size: int) -> float:
    """Return the seconds to tokenise `size` graphs for T5-small."""
    from g2t_core.data.tokenized import load_tokenized_dataset
    from g2t_core.models.loading import load_codec

    examples = list(synthetic_data.generate_examples(size))
    codec = load_codec(T5_SMALL)
    return measure_seconds(
        lambda: load_tokenized_dataset(
            examples, compute_fingerprint(examples), codec, get_home_directory()
        )
    )


def measure_scoring(name: str, size: int) -> float:
    """Return the seconds to score `size` texts with the metric `name`."""
    from g2t_core.metrics import METRICS, PROTOCOLS, MetricsConfig

    metric = METRICS[name]
    protocol = PROTOCOLS[Corpus.protocol]
    config = MetricsConfig()
    metric.check(config)
    examples = list(synthetic_data.generate_examples(size))
    texts = synthetic_data.generate_predictions(examples, seed=0)
    return measure_seconds(
        lambda: metric.compute(protocol.build_items(texts, examples), protocol, config)
    )


def store_sweep(graphs: int, size: int) -> None:
    """Store a sweep of `size` trials, importing its modules in this process only."""
    from benchmarks.stored_sweep import store_synthetic_sweep

    store_synthetic_sweep(size, graphs)


def measure_report(size: int) -> float:
    """Return the seconds that `g2t report` takes on the stored sweep."""
    return measure_seconds(run_g2t, "report")


def save_tiny_model(size: int) -> None:
    """Save the tiny random model that `measure_generation` uses."""
    import transformers

    from benchmarks.random_backbones import build_bart_config, train_tokenizer

    transformers.logging.disable_progress_bar()
    tokenizer = train_tokenizer(
        (example.texts[0] for example in synthetic_data.generate_examples(300)), 1000
    )
    config = build_bart_config(16, layers=1, heads=2, hidden=32, vocab_size=len(tokenizer))
    for part in (tokenizer, transformers.BartForConditionalGeneration(config)):
        part.save_pretrained(get_home_directory() / "backbone")
    save_untrained_model(
        str(get_home_directory() / "backbone"),
        TOKENS,
        get_home_directory() / "model",
        adapter_width=8,
        saca_width=8,
    )


def measure_generation(size: int) -> float:
    """Return the seconds that `g2t generate` takes on `size` graphs."""
    model = get_home_directory() / "model"
    path = synthetic_data.write_graph_file("JSON Lines", size, get_home_directory())
    return measure_seconds(lambda: _check_count(run_g2t("generate", model, path).count("\n"), size))


def _check_count(actual_count: int, size: int) -> None:
    """Raise `RuntimeError` unless `actual_count` equals `size`."""
    if actual_count != size:
        raise RuntimeError(f"expected {size} graphs, got {actual_count}")


def build_cases(scale: float) -> Iterator[Case]:
    """Yield every case. `scale` multiplies the size of the report's test split."""
    for name in synthetic_data.FORMATS:
        yield Case(f"Read {name}", 4000, "graphs", partial(measure_reading, name))
    yield Case("Prepare for t5-small", 4000, "graphs", measure_tokenization)
    for name in ("bleu", "chrf++", "rouge_l", "parent", "distinct", "meteor"):
        yield Case(f"Score `{name}`", TEST_GRAPHS, "texts", partial(measure_scoring, name))
    graphs = max(4, round(TEST_GRAPHS * scale))
    description = f"`g2t report`, {graphs:,} test graphs, with filling an empty MLflow store"
    yield Case(description, 20, "trials", measure_report, partial(store_sweep, graphs))
    description = (
        f"`g2t generate`: shows streaming, not speed (a tiny random model, {TOKENS} tokens each)"
    )
    yield Case(description, 10_000, "graphs", measure_generation, save_tiny_model)


def run_case(case: Case, size: int) -> tuple[float, float]:
    """Return the seconds and peak megabytes of `case` at `size`."""
    with use_temp_home():
        if case.prepare:
            run_in_subprocess(case.prepare, size)
        return run_in_subprocess(_measure_with_peak_memory, case.measure, size)


def _measure_with_peak_memory(measure: Callable[[int], float], size: int) -> tuple[float, float]:
    return measure(size), get_peak_megabytes()


def main() -> None:
    """Print a row for each case that matches one of the given words."""
    parser = argparse.ArgumentParser("python -m benchmarks.width", description=__doc__)
    parser.add_argument("words", nargs="*", help="only the rows that hold one of these")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    arguments = parser.parse_args()
    print_header("Work", "Size", "Seconds", "Ratio", "Peak MB", "Ratio")
    for case in build_cases(arguments.scale):
        if not any(word.lower() in case.description.lower() for word in arguments.words or [""]):
            continue
        size = max(1, round(case.size * arguments.scale))
        sizes = f"{size:,} : {10 * size:,} {case.unit}"
        try:
            (seconds, megabytes), (large_seconds, large_megabytes) = (
                run_case(case, size),
                run_case(case, 10 * size),
            )
        except UserError as error:  # Such as METEOR without Java.
            print_row(
                case.description, sizes, "not run: " + str(error).replace("\n", " "), "", "", ""
            )
            continue
        memory = f"{megabytes:.0f} : {large_megabytes:.0f}", f"{large_megabytes / megabytes:.1f}"
        print_row(
            case.description,
            sizes,
            f"{seconds:.2f} : {large_seconds:.2f}",
            f"{large_seconds / seconds:.1f}",
            *memory,
        )


if __name__ == "__main__":
    main()
