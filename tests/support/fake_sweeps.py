"""Stores sweeps with given outputs. Their scores are computed, but nothing is trained."""

import random
from dataclasses import replace
from itertools import pairwise

from g2t_core import metrics
from g2t_core.data.corpus import Corpus
from g2t_core.graph import Example, Graph
from g2t_core.results import Latency
from g2t_platform.results.evaluation_split import store_evaluation_splits
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import Candidate, SweepRecord, SweepRow
from tests.support.fake_results import describe_corpus, make_trial_record, store_trial_record

SWEEP_NAME = "fake-0a1b2c3d4e5f"
NAMES = ["Ada", "Bruno", "Cleo", "Dmitri", "Esme", "Farid", "Greta", "Hugo", "Ines", "Jonas"]


def build_chain_example(number, length):
    """Return an example whose graph is a path of `length` triples, and so has that diameter."""
    names = [f"Ship{number}", *NAMES[:length]]
    triples = tuple((head, "follows", tail) for head, tail in pairwise(names))
    sentences = (
        f"On day {number} the boat {head} follows the boat {tail} ." for head, _, tail in triples
    )
    return Example(Graph(triples), (" ".join(sentences),))


def build_chain_corpus(size=60, name="chains"):
    """Return a corpus with `size` test graphs of 1 to 6 triples. The first quarter is in train."""
    test = [build_chain_example(number, 1 + number % 6) for number in range(size)]
    return Corpus(name, {"train": test[: size // 4], "dev": test[:4], "test": test})


def drop_random_words(examples, drop_probability, seed):
    """Return each example's first reference, with each word dropped with that probability."""
    rng = random.Random(seed)
    return [
        " ".join(word for word in example.texts[0].split() if rng.random() >= drop_probability)
        for example in examples
    ]


def add_row(storage, corpus, system, outputs_by_seed, limit=None, protocol=None, **result_fields):
    """Store a trial for each seed's test outputs, and return the sweep row of those trials.

    With `limit`, only the first `limit` graphs of each split are scored. `result_fields`
    override fields of each `TrialResult`.
    """
    store_evaluation_splits(storage, [corpus])
    protocol = protocol or corpus.protocol
    examples = {split: corpus.get_split(split)[:limit] for split in ("dev", "test")}
    data = describe_corpus(corpus, protocol)
    config = {"system": system, "backbone": "tiny", "data": corpus.name}
    config |= {"metrics.protocol": protocol, "eval.limit": limit}
    metrics_config = metrics.MetricsConfig(names=["bleu"])
    trial_names = []
    for seed, outputs in enumerate(outputs_by_seed, start=1):
        name = f"trial-{len(storage.list_keys('trials'))}"
        predictions = {"dev": [example.texts[0] for example in examples["dev"]], "test": outputs}
        scores = {
            split: metrics.score(predictions[split], examples[split], metrics_config, protocol)
            for split in examples
        }
        default_fields = {
            "scores": {split: score.values for split, score in scores.items()},
            "signatures": {split: score.signature for split, score in scores.items()},
            "curves": [{"step": step, "loss": (seed + 8) / step} for step in range(1, 4 + seed)],
            "latency": Latency(graphs=1, seconds=seed / 2, tokens=10),
            "steps": 3 + seed,
            "best_step": 2,
            "seconds": 60.0 * seed,
        }
        fields = default_fields | result_fields
        record = make_trial_record(name, config | {"seed": seed}, data, predictions, **fields)
        store_trial_record(storage, record)
        trial_names.append(name)
    return SweepRow({"system": system}, [Candidate({}, config, trial_names)])


def merge_into_lambda_search(rows_by_lambda):
    """Return one row that has each row of `add_row` as the candidate for its `dgp.lambda`."""
    candidates = [
        replace(row.candidates[0], values={"dgp.lambda": value})
        for value, row in rows_by_lambda.items()
    ]
    return SweepRow({"system": candidates[0].config["system"]}, candidates)


def save_sweep(storage, rows, arguments=()):
    """Store a grid sweep of `rows`, run as `g2t ARGUMENTS`, and return it with its results."""
    seeds = list(range(1, 1 + len(rows[0].candidates[0].trials)))
    record = SweepRecord(
        SWEEP_NAME, "sweep", "quick", "grid", seeds, rows, 1e9, arguments=list(arguments)
    )
    record.save(storage)
    return Sweep.load(storage, record)
