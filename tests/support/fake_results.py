"""Builds trial records with given scores, for tests that do not train a model."""

from dataclasses import replace
from pathlib import Path

from g2t_core.results import ParameterCounts, TrialResult
from g2t_platform.results.trial_record import DataProvenance, Hardware, Provenance, TrialRecord
from g2t_platform.results.trial_store import TrialStore


def describe_corpus(corpus, protocol=None):
    """Return the `DataProvenance` of `corpus`, under its own protocol by default."""
    sizes = {split: len(examples) for split, examples in corpus.splits.items()}
    return DataProvenance(corpus.name, corpus.fingerprint, protocol or corpus.protocol, sizes)


def make_trial_record(name="trial", config=(), data=None, predictions=(), **result_fields):
    """Return a record whose result has `result_fields`, and defaults for the other fields.

    The `predictions`, by split, belong to the first graphs of each split unless `rows` is given.
    """
    predictions = dict(predictions)
    result = TrialResult(
        steps=2,
        best_step=2,
        curves=[],
        parameters=ParameterCounts(total=9_000_000, trainable=2_000_000, added=1_500_000),
        truncated={},
        seconds=60.0,
        truncated_outputs=dict.fromkeys(predictions, 0),
        rows={split: list(range(len(texts))) for split, texts in predictions.items()},
        predictions=predictions,
    )
    data = data or DataProvenance("sample", "unknown", "coco", {"dev": 9, "test": 9})
    provenance = Provenance(data, "", None, "unknown", {}, Hardware("test", "cpu", 1, 1))
    graph_counts = {split: len(texts) for split, texts in predictions.items()}
    result = replace(result, **result_fields)
    return TrialRecord(name, dict(config), provenance, 1e9, graph_counts, result)


def store_trial_record(storage, record, model_directory=Path("no model")):
    """Store `record` with its predictions, and return it as it is read back."""
    store = TrialStore(storage, record.name)
    storage.upload_directory(model_directory, record.model_prefix)
    store.save_result(record)
    return store.load_record()
