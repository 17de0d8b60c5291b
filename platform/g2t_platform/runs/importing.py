"""Stores another system's outputs as a sweep with one row, whose trials have no model."""

import logging
import platform
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

from g2t_core.data.corpus import Corpus
from g2t_core.data.overlap import flag_graphs_in_train
from g2t_core.errors import UserError
from g2t_core.metrics import MetricsConfig
from g2t_core.metrics.meteor import share_meteor_server
from g2t_core.serialization import flatten_dict, to_dict
from g2t_core.source_hash import compute_source_hash
from g2t_platform.reports.display_names import SYSTEM_NAMES
from g2t_platform.results.bleu_cache import MissingArtifactError, load_predictions
from g2t_platform.results.evaluation_split import store_evaluation_splits
from g2t_platform.results.imported_trials import (
    describe_imported_split,
    is_imported_for,
    score_imported_texts,
)
from g2t_platform.results.naming import compute_digest
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import Candidate, SweepRecord, SweepRow, load_sweep_records
from g2t_platform.results.trial_record import DataProvenance, Hardware, Provenance, TrialRecord
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.runs.deletion import execute_deletion
from g2t_platform.runs.deletion_plan import plan_deletion
from g2t_platform.runs.inventory import Inventory, list_trials
from g2t_platform.selection.runs import TrialSet
from g2t_platform.storage import Storage

log = logging.getLogger(__name__)

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.+-]{0,63}")
_BUILT_IN_SWEEP_NAMES = ("train", "evaluate", "dgp", "fusion")


@dataclass(frozen=True)
class ImportRequest:
    """The outputs of one system for one split, and how to score them."""

    name: str
    runs: list[list[str]]
    """For each seed, one text for each graph of the split."""
    corpus: Corpus
    split: str
    metrics: MetricsConfig


def validate_import_name(storage: Storage, name: str) -> None:
    """Raise `UserError` unless `name` is usable as a run name that denotes only the import."""
    if not _NAME.fullmatch(name):
        raise UserError(
            f"--name {name!r} must start with a letter and have at most 64 characters, from ASCII "
            "letters, digits and _ . + -"
        )
    used_names = {*SYSTEM_NAMES, *_BUILT_IN_SWEEP_NAMES}
    for record in load_sweep_records(storage):
        used_names.add(record.name)
        if not record.is_import:
            used_names |= {
                record.spec_name,
                *(row.settings.get("system", "") for row in record.rows),
            }
    if name in used_names:
        raise UserError(
            f"--name {name} already names a system or a sweep; use another, such as {name}_imported"
        )


def import_outputs(storage: Storage, request: ImportRequest, allow_replace: bool) -> Sweep:
    """Score and store the outputs in `request`, in place of any for the same name and split.

    Raises:
        UserError: Other texts are stored for that name and split, and `allow_replace` is false.
    """
    # Stored predictions have one line each, by any definition of a line break.
    runs = [[" ".join(text.splitlines()) for text in texts] for texts in request.runs]
    previous_imports = _find_previous_imports(storage, request)
    for previous in previous_imports:
        if not allow_replace and _has_other_texts(storage, previous, runs):
            raise UserError(
                f"{request.name} is already imported for these graphs with other texts, as "
                f"{previous.record.name}; pass --replace, or use another --name"
            )
    if len(set(map(tuple, runs))) < len(runs):
        log.warning("some files have the same texts, which understates the spread over seeds")
    if empty_count := sum(not text.strip() for texts in runs for text in texts):
        log.warning("%d line(s) are empty, and count as empty outputs", empty_count)
    record, trials = _build_records(request, runs)
    store_evaluation_splits(storage, [request.corpus])
    for trial in trials:
        TrialStore(storage, trial.name).save_result(trial)
    record.save(storage)
    for previous in previous_imports:
        if previous.record.name != record.name:
            trial_set = TrialSet(previous.record.name, list_trials(previous.record.rows))
            execute_deletion(storage, plan_deletion(Inventory(storage), trial_set))
    return Sweep.load(storage, record)


def _find_previous_imports(storage: Storage, request: ImportRequest) -> list[Sweep]:
    """Return the stored imports that have the name and the split's content of `request`."""
    fingerprint = request.corpus.split_fingerprints[request.split]
    sweeps = (
        Sweep.load(storage, record)
        for record in load_sweep_records(storage)
        if record.is_import and record.spec_name == request.name
    )
    return [
        sweep
        for sweep in sweeps
        if any(is_imported_for(trial, fingerprint) for trial in sweep.results.values())
    ]


def _has_other_texts(storage: Storage, previous: Sweep, runs: Sequence[list[str]]) -> bool:
    """Return whether replacing `previous` by `runs` would lose one of its files."""
    try:
        return any(
            load_predictions(storage, trial, *trial.graphs) not in runs
            for trial in previous.results.values()
        )
    except MissingArtifactError:
        return True


def _build_records(
    request: ImportRequest, runs: list[list[str]]
) -> tuple[SweepRecord, list[TrialRecord]]:
    """Score `runs`, and return the sweep record and a trial record for each of them."""
    corpus, split = request.corpus, request.split
    examples = corpus.get_split(split)
    protocol = request.metrics.protocol or corpus.protocol
    config = {
        "system": request.name,
        "backbone": "",
        "data": corpus.name,
        "metrics": to_dict(request.metrics),
    }
    digest = compute_digest([config, corpus.fingerprint, split, protocol, runs])
    provenance = _build_provenance(corpus, protocol)
    rows = list(range(len(examples)))
    overlap_counts = {}
    if train_examples := corpus.splits.get("train"):
        overlap_counts[split] = sum(flag_graphs_in_train(examples, train_examples))
    trials = []
    with share_meteor_server():
        for seed, texts in enumerate(runs, start=1):
            result = score_imported_texts(texts, split, examples, rows, request.metrics, protocol)
            result.graphs_in_train = overlap_counts
            trial = TrialRecord(
                name=f"{request.name}-s{seed}-{digest}",
                config=config | {"seed": seed},
                provenance=provenance,
                finished=time.time(),
                graphs={split: len(examples)},
                result=result,
                inputs=describe_imported_split(corpus.split_fingerprints[split]),
            )
            trials.append(trial)
    candidate = Candidate({}, flatten_dict(config), [trial.name for trial in trials])
    record = SweepRecord(
        name=f"{request.name}-{digest}",
        command="import",
        profile="import",
        search="grid",
        seeds=[trial.seed for trial in trials],
        rows=[SweepRow({"system": request.name}, [candidate])],
        started=time.time(),
    )
    return record, trials


def _build_provenance(corpus: Corpus, protocol: str) -> Provenance:
    """Return the provenance of the scoring. That of the texts is unknown."""
    sizes = {split: len(examples) for split, examples in corpus.splits.items()}
    return Provenance(
        DataProvenance(corpus.name, corpus.fingerprint, protocol, sizes),
        label="",
        commit=None,
        source=compute_source_hash(),
        versions={name: version(name) for name in ("g2t", "sacrebleu")},
        hardware=Hardware(platform.platform(), "unknown", 0, 0),
    )
