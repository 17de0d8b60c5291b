"""Runs those stages of trials whose results are not in storage yet, and stores each result."""

import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from tempfile import gettempdir

import torch

from g2t_core.errors import UserError
from g2t_core.metrics.meteor import share_meteor_server
from g2t_core.results import TrialResult
from g2t_core.serialization import to_dict
from g2t_core.training import distributed
from g2t_core.training.progress import Progress, TrainingStopped
from g2t_core.training.score_stage import score_trial
from g2t_core.training.train_stage import TrainedModel
from g2t_platform.results.bleu_cache import precompute_bleu_counts
from g2t_platform.results.model_record import ModelRecord
from g2t_platform.results.model_store import ModelStore, load_decoding
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.storage import Storage, StorageError
from g2t_platform.storage.disk_full import translate_disk_full_error
from g2t_platform.trials.decoding import decode_and_store
from g2t_platform.trials.provenance import describe_data
from g2t_platform.trials.training import TrialRun, train_and_store
from g2t_platform.trials.trial import Trial
from g2t_platform.utils.paths import get_home_directory


class ScoringError(UserError):
    """A metric failed. The model and its predictions are stored."""


def run_stored_trial(
    trial: Trial, storage: Storage, device: torch.device, on_progress: Callable[[Progress], None]
) -> None:
    """Run `trial` as a group of one, and raise its error if it fails."""
    [(_, error)] = run_stored_trials([TrialRun(trial, on_progress)], storage, device)
    if error:
        raise error


def run_stored_trials(
    runs: Sequence[TrialRun], storage: Storage, device: torch.device
) -> Iterator[tuple[TrialRun, UserError | TrainingStopped | None]]:
    """Train, decode and score `runs` as one group, skipping each stage whose result is stored.

    Yields each run as it ends, with None or with the exception that affected it alone. In
    distributed training, every rank calls this function and rank 0 stores the results.
    """
    start_time = time.time()
    advice = f"a trial writes to {gettempdir()} (TMPDIR) and {get_home_directory()} (G2T_HOME)"
    with translate_disk_full_error(advice), share_meteor_server():
        untrained_runs = [
            run
            for run in runs
            if distributed.compute_on_rank_zero(partial(_prepare_training, run.trial, storage))
        ]
        remaining_runs = list(runs)
        trained_models: dict[TrialRun, TrainedModel] = {}
        for run, outcome in train_and_store(untrained_runs, storage, device):
            if isinstance(outcome, Exception):
                remaining_runs.remove(run)
                yield run, outcome
            elif outcome:
                trained_models[run] = outcome
        models = {run: _load_model_record(run.trial, storage) for run in remaining_runs}
        decode_and_store(models, trained_models, storage, device)
        for run, model in models.items():
            try:
                if distributed.get_rank() == 0:
                    _score_and_store(run.trial, storage, model, start_time)
            except ScoringError as error:
                yield run, error
            else:
                yield run, None


def _prepare_training(trial: Trial, storage: Storage) -> bool:
    """Return whether `trial` has to train, and if so delete a record that has lost its weights."""
    store = ModelStore(storage, trial.model_name)
    model = store.load_record()
    if trial.find_next_stage(storage, model) != "train":
        return False
    if trial.given_model:
        raise UserError(f"the weights of {trial.given_model} have been deleted")
    if model:
        store.delete_record()
    return True


def _load_model_record(trial: Trial, storage: Storage) -> ModelRecord:
    """Return the record of the trained model of `trial`, the same on every rank."""
    store = ModelStore(storage, trial.model_name)
    model = distributed.compute_on_rank_zero(store.load_record)
    if not model:
        raise StorageError(f"{storage.get_uri(store.prefix)} was deleted while it was in use")
    return model


def _score_and_store(trial: Trial, storage: Storage, model: ModelRecord, start_time: float) -> None:
    """Score the stored predictions of `model`, and store the trial's record."""
    store = TrialStore(storage, trial.name)
    result = _score_predictions(trial, store, model)
    record = TrialRecord(
        name=trial.name,
        config=to_dict(trial.config),
        provenance=replace(model.provenance, data=describe_data(trial)),
        finished=time.time(),
        graphs={split: len(texts) for split, texts in result.predictions.items()},
        result=result,
        started=start_time,
        model=model.name,
        model_directory=model.directory,
        inputs=trial.inputs | ({"train": model.inputs} if model.inputs else {}),
    )
    store.save_result(record)
    precompute_bleu_counts(store, trial.corpus)


def _score_predictions(trial: Trial, store: TrialStore, model: ModelRecord) -> TrialResult:
    """Return the result of `trial`. If a metric fails, raise a `ScoringError`."""
    storage = store.storage
    decodings = {}
    for split in trial.rows:
        decoding = load_decoding(storage, model, trial.get_decoding_name(split))
        if not decoding:
            raise StorageError(
                f"{storage.get_uri(model.directory)} was deleted while it was in use"
            )
        decodings[split] = decoding
    try:
        return score_trial(model.result, decodings, trial.rows, trial.corpus, trial.config.metrics)
    except Exception as error:  # A plugin's metric can raise anything.
        cause = str(error)
        if not isinstance(error, UserError):
            cause = f"{error!r} (see {store.save_traceback(traceback.format_exc())})"
        raise ScoringError(
            f"scoring failed: {cause}\nThe model is kept in "
            f"{storage.get_uri(model.weights_prefix)}, and the next run only scores it"
        ) from error
