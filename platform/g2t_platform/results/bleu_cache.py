"""Caches a trial's per-item BLEU counts, which slices and significance tests sum.

Computing them takes seconds for a large split, so they are stored with the predictions.
"""

from collections.abc import Sequence

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from g2t_core.code_hash import hash_import_closure
from g2t_core.data.corpus import Corpus
from g2t_core.errors import UserError
from g2t_core.graph import Example
from g2t_core.metrics.bleu import bleu_statistics
from g2t_core.metrics.scoring import REVISION
from g2t_platform.results.evaluation_split import select_reported_split
from g2t_platform.results.naming import compute_digest
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.storage import Storage


class MissingArtifactError(UserError):
    """A file that part of a report needs is missing from storage, or is damaged."""


def load_predictions(storage: Storage, trial: TrialRecord, split: str) -> list[str]:
    """Return the stored predictions of `trial` for `split`, one per evaluated graph.

    Raises:
        MissingArtifactError: The file is missing or has the wrong number of lines.
    """
    key = trial.get_predictions_key(split)
    lines = (storage.read(key) or b"").decode().splitlines()
    if len(lines) != trial.graphs[split]:
        raise MissingArtifactError(f"{storage.get_uri(key)} is missing or damaged")
    return lines


def load_bleu_counts(
    storage: Storage, trial: TrialRecord, split: str, examples: Sequence[Example]
) -> np.ndarray:
    """Return the BLEU counts of `trial` on `split`, computing and caching them if necessary.

    `examples` is the full split, even if only a sample of it was scored.
    """
    key = _get_counts_key(storage, trial, split)
    try:
        return load(storage.read(key) or b"")["counts"]
    except SafetensorError:
        scored = [examples[index] for index in trial.result.rows[split]]
        protocol = trial.provenance.data.protocol
        counts = bleu_statistics(load_predictions(storage, trial, split), scored, protocol)
        storage.write(key, save({"counts": counts.astype(np.int32)}))
        return counts


def precompute_bleu_counts(store: TrialStore, corpus: Corpus) -> None:
    """Cache the BLEU counts of a finished trial for its reported split.

    Workers do this in parallel, whereas the report would process the trials sequentially.
    """
    trial = store.load_record()
    if trial and (split := select_reported_split(trial.graphs)):
        load_bleu_counts(store.storage, trial, split, corpus.get_split(split))


def _get_counts_key(storage: Storage, trial: TrialRecord, split: str) -> str:
    """Return the storage key of the BLEU counts of `trial` on `split`.

    Trials that score the same predictions of a model with other metrics have the same key.
    """
    if not trial.model_directory:
        return trial.get_artifact_key(f"{split}.bleu{REVISION}.safetensors")
    data = trial.provenance.data
    digest = compute_digest(
        [
            data.fingerprint,
            data.protocol,
            trial.result.rows[split],
            load_predictions(storage, trial, split),
            hash_import_closure([bleu_statistics.__module__]),
        ]
    )
    return f"{trial.model_directory}/bleu/{split}-{digest}.safetensors"
