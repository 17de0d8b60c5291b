"""`python -m benchmarks.checker RATINGS` measures the checker against people's judgements.

RATINGS is gzipped JSON Lines, with `graph`, `output`, `human.correctness` and
`metrics.fact-spotter` on each line. Graphs are split by a hash into a fitting half, from which the
score's weights come, and a held-out half.
"""

import argparse
import gzip
import hashlib
import json
import random
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from benchmarks.planted_errors import CASES, ERROR_KINDS
from benchmarks.utils import print_header, print_row
from g2t_core.checking.entailment import EntailmentChecker
from g2t_core.checking.evidence import build_findings, compute_features
from g2t_core.checking.findings import Findings
from g2t_core.checking.rules import check_rules
from g2t_core.data.readers.webnlg import parse_triple
from g2t_core.graph import Graph
from g2t_platform import datasets

RESAMPLE_COUNT = 2000
REFERENCE_SAMPLE_SIZE = 200


class Rating(NamedTuple):
    """A system's text, with its mean correctness rating and its FactSpotter score."""

    graph: Graph
    text: str
    correctness: float
    factspotter: float


def read_ratings(path: Path) -> dict[str, list[Rating]]:
    """Return the ratings of the halves "fitting" and "held-out", which share no graph."""
    halves: dict[str, list[Rating]] = {"fitting": [], "held-out": []}
    with gzip.open(path, "rt", encoding="utf-8") as file:
        for row in map(json.loads, file):
            graph = Graph(tuple(parse_triple(" | ".join(triple)) for triple in row["graph"]))
            digest = hashlib.sha256(json.dumps(sorted(row["graph"])).encode()).digest()
            scores = row["human"]["correctness"], row["metrics"]["fact-spotter"]
            halves["held-out" if digest[0] % 2 else "fitting"].append(
                Rating(graph, row["output"], *scores)
            )
    return halves


def report_agreement(checker: EntailmentChecker, halves: dict[str, list[Rating]]) -> None:
    """Print the correlations with correctness, and the weights that the fitting half gives."""
    print_header("Half", "Texts", "Graphs", "Checker", "Rules", "FactSpotter", "Checker's lead")
    weights = None
    for half, ratings in halves.items():
        evidence = list(checker.iter_evidence((each.graph, each.text) for each in ratings))
        correctness = np.array([each.correctness for each in ratings])
        scores = np.array(
            [
                [build_findings(each).score for each in evidence],
                [each.rule_findings.score for each in evidence],
                [each.factspotter for each in ratings],
            ]
        )
        graphs = [each.graph for each in ratings]
        cells = format_correlations(scores, correctness, graphs)
        print_row(half, len(ratings), len(set(graphs)), *cells)
        if half == "fitting":
            features = np.array([compute_features(each) for each in evidence])
            weights, _ = nnls(features - features.mean(axis=0), correctness - correctness.mean())
    if weights is not None:
        print("\nFitted weights:", (weights / weights.sum()).round(2).tolist())


def format_correlations(
    scores: np.ndarray, correctness: np.ndarray, graphs: Sequence[Graph]
) -> list[str]:
    """Return each row's Pearson r, and the first minus the last, with 95% bootstrap intervals.

    Whole graphs are resampled, because the texts of one graph are not independent.
    """

    def correlate(rows: np.ndarray) -> list[float]:
        """Return the correlations and their difference, on `rows`."""
        values = np.corrcoef(scores[:, rows], correctness[rows])[-1, :-1]
        return [*values, values[0] - values[-1]]

    rows_by_graph = defaultdict(list)
    for row, graph in enumerate(graphs):
        rows_by_graph[graph].append(row)
    groups = list(rows_by_graph.values())
    rng = random.Random(0)
    resamples = [
        correlate(np.concatenate(rng.choices(groups, k=len(groups)))) for _ in range(RESAMPLE_COUNT)
    ]
    intervals = np.percentile(resamples, [2.5, 97.5], axis=0).T
    return [
        f"{value:.3f} [{low:.2f}, {high:.2f}]"
        for value, (low, high) in zip(correlate(np.arange(len(graphs))), intervals, strict=True)
    ]


def report_planted_errors(checker: EntailmentChecker) -> None:
    """Print in how many cases each kind of error adds a finding to those of the correct text."""
    print_header("Planted error", f"Rules, of {len(CASES)}", f"With entailment, of {len(CASES)}")
    counts = {kind: [0, 0] for kind in ("none", *ERROR_KINDS)}
    for case in CASES:
        texts = {"none": case.text} | case.plant_errors()
        evidence = list(checker.iter_evidence((case.graph, text) for text in texts.values()))
        columns = [each.rule_findings for each in evidence], list(map(build_findings, evidence))
        for column, findings in enumerate(columns):
            problem_counts = [len(each.list_problems()) for each in findings]
            for kind, problem_count in zip(texts, problem_counts, strict=True):
                baseline = 0 if kind == "none" else problem_counts[0]
                counts[kind][column] += problem_count > baseline
    for kind, kind_counts in counts.items():
        print_row(kind, *kind_counts)


def report_false_alarms(checker: EntailmentChecker, split: str) -> None:
    """Print how many references of a split of WebNLG v2 are flagged."""
    examples = datasets.load_corpus("webnlg_v2", [split]).get_split(split)
    items = [(example.graph, text) for example in examples for text in example.texts]
    print_header("Check", "Texts", "Flagged", "Omission", "Value", "Sentence", "CPU ms a text")
    start_time = time.process_time()
    _print_alarms("Rules", [check_rules(*item) for item in items], start_time)
    sample = random.Random(0).sample(items, REFERENCE_SAMPLE_SIZE)
    start_time = time.process_time()
    _print_alarms("With entailment", list(checker.iter_findings(sample)), start_time)


def _print_alarms(name: str, findings: list[Findings], start_time: float) -> None:
    """Print the fraction of `findings` with each kind of problem, and the time for each."""
    milliseconds = 1000 * (time.process_time() - start_time) / len(findings)
    flags = [
        (
            not each.is_clean,
            bool(each.omitted_facts),
            bool(each.unsupported_values),
            bool(each.unsupported_sentences),
        )
        for each in findings
    ]
    rates = (f"{rate:.1%}" for rate in np.mean(flags, axis=0))
    print_row(name, len(findings), *rates, f"{milliseconds:.1f}")


def main() -> None:
    """Print the three tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ratings", type=Path, help="the file of rated texts")
    parser.add_argument("--split", default="test", help="the split whose references are checked")
    arguments = parser.parse_args()
    halves = read_ratings(arguments.ratings)
    checker = EntailmentChecker()
    report_agreement(checker, halves)
    report_planted_errors(checker)
    report_false_alarms(checker, arguments.split)


if __name__ == "__main__":
    main()
