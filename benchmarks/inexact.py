"""`python -m benchmarks.inexact` prints the speed-up and dev BLEU of each inexact setting."""

from dataclasses import replace
from time import perf_counter

from benchmarks.implementations import build_g2t_decoder
from benchmarks.setup import Setup, build_setup, train_briefly
from benchmarks.utils import measure_seconds, print_header, print_row
from benchmarks.workloads import WORKLOADS, Options
from g2t_core.errors import UserError
from g2t_core.metrics import compute_corpus_bleu
from g2t_core.models.linear import PRECISIONS

WORKLOAD = replace(WORKLOADS["finetune"], examples=256)


def measure_decoding(setup: Setup, precision: str) -> tuple[float, list[str]]:
    """Return the seconds to decode the setup's examples in `precision`, and the texts."""
    setup.decode.precision = precision
    run = build_g2t_decoder(setup)
    warm_up, examples = setup.repeats
    run(warm_up[:2])
    started = perf_counter()
    texts = run(examples)
    return perf_counter() - started, texts


def main() -> None:
    """Train and decode with each setting, and print its row."""
    print_header("Setting", "Seconds", "Speed-up", "Dev BLEU", "Texts as in fp32")
    exact = build_setup(WORKLOAD, Options(repeats=1))
    training_seconds = measure_seconds(train_briefly, exact, "fp32")
    decoding_seconds, exact_texts = measure_decoding(exact, "fp32")

    def print_result(setting: str, seconds: float, baseline: float, predictions: list[str]) -> None:
        agreement = f"{sum(map(str.__eq__, predictions, exact_texts))} of {len(exact_texts)}"
        bleu = compute_corpus_bleu(predictions, exact.repeats[1])
        print_row(
            f"`{setting}`", f"{seconds:.1f}", f"{baseline / seconds:.2f}", f"{bleu:.2f}", agreement
        )

    for name in PRECISIONS:
        try:
            seconds, predictions = (
                (decoding_seconds, exact_texts) if name == "fp32" else measure_decoding(exact, name)
            )
            print_result(f"decode.precision={name}", seconds, decoding_seconds, predictions)
        except UserError as error:
            print_row(f"`decode.precision={name}`", error, "", "", "")
    print_result("train.precision=fp32", training_seconds, training_seconds, exact_texts)
    for setting, values in {
        "train.precision=bf16": ("bf16", "one"),
        "train.references=together": ("fp32", "together"),
    }.items():
        other = build_setup(WORKLOAD, Options(repeats=1))
        print_result(
            setting,
            measure_seconds(train_briefly, other, *values),
            training_seconds,
            measure_decoding(other, "fp32")[1],
        )


if __name__ == "__main__":
    main()
