"""Writes a finished sweep to storage without training, to time the report."""

import shutil
from dataclasses import replace
from pathlib import Path

from benchmarks.synthetic_data import generate_examples, generate_predictions
from g2t_core.data.corpus import Corpus
from g2t_core.metrics import MetricsConfig, score
from g2t_core.results import Latency, ParameterCounts, TrialResult
from g2t_platform.results.bleu_cache import precompute_bleu_counts
from g2t_platform.results.evaluation_split import store_evaluation_splits
from g2t_platform.results.sweep_record import Candidate, SweepRecord, SweepRow
from g2t_platform.results.trial_record import DataProvenance, Hardware, Provenance, TrialRecord
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.storage import open_storage

SYSTEMS = ("finetune", "adapt", "sa_rgcn", "saca", "saca_dgp")
SEEDS = [1, 2, 3, 4]
SCORED_TRIAL_COUNT = 5
"""The other trials copy these. Five consecutive rows all get different predictions."""


def store_synthetic_sweep(trial_count: int, graph_count: int) -> None:
    """Store a sweep of systems, learning rates and seeds, with `graph_count` test graphs."""
    storage = open_storage()
    test = list(generate_examples(graph_count))
    corpus = Corpus("made-up", {"train": test[::4], "dev": test, "test": test})
    store_evaluation_splits(storage, [corpus])
    rows = []
    records: list[TrialRecord] = []
    for row_index in range(max(1, trial_count // len(SEEDS))):
        rate_index, system_index = divmod(row_index, len(SYSTEMS))
        settings = {"system": SYSTEMS[system_index], "train.lr": (1 + rate_index) / 1e4}
        config = settings | {"backbone": "made-up", "data": corpus.name}
        config |= {"metrics.protocol": corpus.protocol, "eval.limit": None}
        names = [f"trial-{row_index}-{seed}" for seed in SEEDS]
        rows.append(SweepRow(settings, [Candidate({}, config, names)]))
        for seed, name in zip(SEEDS, names, strict=True):
            store = TrialStore(storage, name)
            is_scored = len(records) < SCORED_TRIAL_COUNT
            texts = generate_predictions(test, len(records)) if is_scored else []
            template = _build_record(corpus, texts) if is_scored else records[-SCORED_TRIAL_COUNT]
            records.append(replace(template, name=name, config=config | {"seed": seed}))
            if not is_scored:
                source, target = (
                    Path(storage.root, each.get_artifact_key(""))
                    for each in (template, records[-1])
                )
                shutil.copytree(source, target)
            result = replace(template.result, predictions={"test": texts} if is_scored else {})
            store.save_result(replace(records[-1], result=result))
            precompute_bleu_counts(store, corpus)
    SweepRecord("made-up", "sweep", "quick", "grid", SEEDS, rows, 1e9).save(storage)


def _build_record(corpus: Corpus, texts: list[str]) -> TrialRecord:
    """Return a trial record with the real scores of `texts`, and constant costs."""
    scores = score(texts, corpus.get_split("test"), MetricsConfig(names=["bleu"]), corpus.protocol)
    graphs = {split: len(texts) for split in ("dev", "test")}
    result = TrialResult(
        steps=100,
        best_step=100,
        curves=[{"step": step, "loss": 9 / step} for step in range(1, 101)],
        parameters=ParameterCounts(total=9_000_000, trainable=2_000_000, added=2_000_000),
        truncated={},
        seconds=60.0,
        rows={split: list(range(size)) for split, size in graphs.items()},
        scores=dict.fromkeys(graphs, scores.values),
        signatures=dict.fromkeys(graphs, scores.signature),
        latency=Latency(graphs=1, seconds=1.0, tokens=10),
    )
    sizes = {split: len(part) for split, part in corpus.splits.items()}
    data = DataProvenance(corpus.name, corpus.fingerprint, corpus.protocol, sizes)
    provenance = Provenance(data, "", None, "", {}, Hardware("", "cpu", workers=1, threads=1))
    return TrialRecord("", {}, provenance, 1e9, graphs, result)
