"""Runs the decode stage of trials against storage."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from g2t_core.decoding.batches import Prediction
from g2t_core.decoding.generator import Generator
from g2t_core.errors import UserError
from g2t_core.training import distributed
from g2t_core.training.decode_stage import decode_split_group
from g2t_core.training.progress import make_decode_callback
from g2t_core.training.train_stage import TrainedModel
from g2t_core.training.trial import get_reusable_predictions
from g2t_platform.results.model_record import ModelRecord
from g2t_platform.results.model_store import save_decoding
from g2t_platform.storage import Storage
from g2t_platform.trials.training import TrialRun
from g2t_platform.utils.temp_directories import create_temp_directory


@dataclass(frozen=True)
class _Request:
    """One model's part in decoding a split."""

    run: TrialRun
    model: ModelRecord
    generator: Generator
    known_predictions: Sequence[Prediction]


def decode_and_store(
    models: Mapping[TrialRun, ModelRecord],
    trained_models: Mapping[TrialRun, TrainedModel],
    storage: Storage,
    device: torch.device,
) -> None:
    """Store the missing predictions of `models`. Those with equal settings are decoded together.

    Args:
        trained_models: The models that are in memory. The others are loaded from storage.
    """
    splits_by_run = distributed.compute_on_rank_zero(
        lambda: [run.trial.list_undecoded_splits(storage, model) for run, model in models.items()]
    )
    requests: dict[tuple[str, str], list[_Request]] = defaultdict(list)
    with create_temp_directory() as directory:
        for (run, model), splits in zip(models.items(), splits_by_run, strict=True):
            if not splits:
                continue
            trial = run.trial
            trained = trained_models.get(run)
            if trained:
                generator = trained.generator
            else:
                generator = _load_generator(storage, model, directory / trial.name, device)
            generator.config = trial.config.decode
            for split in splits:
                rows = trial.rows[split]
                known = (
                    get_reusable_predictions(trained, trial.config, split, rows) if trained else ()
                )
                requests[split, trial.get_decoding_name(split)].append(
                    _Request(run, model, generator, known)
                )
        for (split, name), batch in requests.items():
            _decode_batch(batch, split, name, storage)


def _decode_batch(requests: Sequence[_Request], split: str, name: str, storage: Storage) -> None:
    """Decode `split` with the generators of `requests`, and store each result as `name`."""
    first = requests[0]
    trial = first.run.trial
    steps = first.model.result.steps
    total_steps = first.model.result.planned_steps or steps
    is_rank_zero = distributed.get_rank() == 0
    on_progress = first.run.on_progress if is_rank_zero else lambda progress: None
    results = decode_split_group(
        [request.generator for request in requests],
        split,
        [trial.corpus.get_split(split)[row] for row in trial.rows[split]],
        make_decode_callback(on_progress, steps, total_steps, split),
        [request.known_predictions for request in requests],
    )
    if is_rank_zero:
        for request, result in zip(requests, results, strict=True):
            save_decoding(storage, request.model, name, result)


def _load_generator(
    storage: Storage, model: ModelRecord, directory: Path, device: torch.device
) -> Generator:
    """Download the weights of `model` to `directory`, and load them onto `device`."""
    storage.download_directory(model.weights_prefix, directory)
    try:
        return Generator.load(directory, str(device))
    except UserError as error:
        message = str(error).replace(str(directory), storage.get_uri(model.weights_prefix))
        raise UserError(message) from error
