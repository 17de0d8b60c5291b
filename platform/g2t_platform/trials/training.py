"""Runs the train stage of a group of trials against storage, each from its latest checkpoint."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import torch

from g2t_core.errors import UserError
from g2t_core.serialization import to_dict
from g2t_core.training import distributed
from g2t_core.training.progress import Progress, TrainingStopped
from g2t_core.training.train_stage import TrainedModel, TrainingJob, run_training_group
from g2t_platform.results.model_record import ModelRecord
from g2t_platform.results.model_store import Evaluation, ModelStore
from g2t_platform.storage import Storage, StorageError
from g2t_platform.trials.background_writer import BackgroundWriter
from g2t_platform.trials.provenance import build_provenance
from g2t_platform.trials.status_writer import StatusWriter
from g2t_platform.trials.trial import Trial
from g2t_platform.utils.paths import get_home_directory
from g2t_platform.utils.temp_directories import create_temp_directory

_INTERRUPTED_TIMEOUT_SECONDS = 3
"""How long an upload may continue after training has failed or been interrupted."""


@dataclass(frozen=True, eq=False)
class TrialRun:
    """A trial, and how this attempt at it reports and ends."""

    trial: Trial
    on_progress: Callable[[Progress], None]
    """Called on rank 0 with each progress update."""
    pause_after: int | None = None
    """The number of checkpointed dev evaluations after which training stops, unfinished."""


TrainingOutcome = TrainedModel | UserError | TrainingStopped | None
"""The stored model, or why there is none. None: a concurrent attempt stored its model first."""


def train_and_store(
    runs: Sequence[TrialRun], storage: Storage, device: torch.device
) -> Iterator[tuple[TrialRun, TrainingOutcome]]:
    """Train the models of `runs` as one group, and yield each run once its model is stored."""
    if not runs:
        return
    unfinished_runs = list(runs)
    try:
        with create_temp_directory() as directory, ExitStack() as stack:
            attempts = [
                _Attempt(run, storage, directory / str(index), len(runs))
                for index, run in enumerate(runs)
            ]
            for attempt in attempts:
                stack.callback(attempt.close)
            for index, outcome in run_training_group(
                [attempt.start() for attempt in attempts],
                runs[0].trial.corpus,
                cache_directory=get_home_directory() / "cache",
                device=device,
            ):
                stored_outcome = attempts[index].finish(outcome, device)
                unfinished_runs.remove(runs[index])
                yield runs[index], stored_outcome
    except StorageError:
        # The cleanup of a concurrent attempt deletes this attempt's files. Several ranks cannot
        # leave the loop together, so they are restarted instead.
        stores = [ModelStore(storage, run.trial.model_name) for run in unfinished_runs]
        if distributed.get_world_size() > 1 or not all(store.load_record() for store in stores):
            raise
        for run, store in zip(unfinished_runs, stores, strict=True):
            store.delete_temporary_files()
            yield run, None


class _Attempt:
    """Connects the training of one trial to its `ModelStore`. Only rank 0 writes."""

    def __init__(self, run: TrialRun, storage: Storage, directory: Path, group_size: int) -> None:
        self._run = run
        self._store = ModelStore(storage, run.trial.model_name)
        self._directory = directory
        self._group_size = group_size
        self._is_rank_zero = distributed.get_rank() == 0
        self._evaluations: dict[int, Evaluation] = {}
        self._writer = BackgroundWriter()
        self._status_writer = StatusWriter(self._store)
        self._stack = ExitStack()

    def start(self) -> TrainingJob:
        """Fetch the state to resume from, and return the job for the core."""
        self._directory.mkdir()
        checkpoint_path = self._fetch_checkpoint()
        evaluations = distributed.compute_on_rank_zero(self._store.load_evaluations)
        self._evaluations = {evaluation.step: evaluation for evaluation in evaluations}
        if self._is_rank_zero:
            self._stack.enter_context(self._status_writer)
        return TrainingJob(
            self._run.trial.config,
            self._directory / "model",
            self._handle_progress,
            checkpoint_path,
            self._upload_checkpoint,
        )

    def finish(
        self, outcome: TrainedModel | UserError | TrainingStopped, device: torch.device
    ) -> TrainingOutcome:
        """Store the model if training produced one, and return the attempt's outcome."""
        self._writer.wait_for_writes()  # A failed checkpoint matters only if there is no model.
        self._stack.close()
        if isinstance(outcome, TrainingStopped):
            self._writer.flush_writes()
        if isinstance(outcome, Exception):
            return outcome
        is_stored = distributed.compute_on_rank_zero(lambda: self._store_model(outcome, device))
        return outcome if is_stored else None

    def close(self) -> None:
        """Stop writing the status, and give a running upload a moment to end."""
        self._stack.close()
        self._writer.wait_for_writes(_INTERRUPTED_TIMEOUT_SECONDS / self._group_size)

    def _fetch_checkpoint(self) -> Path | None:
        """Download the latest checkpoint and return its path, or None if there is none.

        Rank 0 selects the checkpoint, so that all ranks resume from the same state.
        """
        path = self._directory / "restore.safetensors"
        storage = self._store.storage
        key = distributed.compute_on_rank_zero(lambda: self._store.fetch_checkpoint(path))
        if key and not self._is_rank_zero and not storage.download(key, path):
            raise StorageError(f"{storage.get_uri(key)} was deleted while it was being read")
        return path if key else None

    def _upload_checkpoint(self, path: Path) -> None:
        """Start to upload the checkpoint at `path`, once the previous upload has ended."""
        self._writer.flush_writes()
        kept_path = path.replace(self._directory / "upload.safetensors")
        self._writer.submit_write(lambda: self._store.save_checkpoint(kept_path))

    def _handle_progress(self, progress: Progress) -> None:
        """Forward `progress`, store any dev score, and pause if `pause_after` is reached."""
        if self._is_rank_zero:
            self._status_writer.record_progress(progress)
            self._run.on_progress(progress)
        # The core has just saved a checkpoint, as after every evaluation but the last.
        if (score := progress.score) and progress.step < progress.total_steps:
            step = progress.step
            self._evaluations[step] = Evaluation(step, score.curve_name, score.value, score.sign)
            evaluations = [self._evaluations[step] for step in sorted(self._evaluations)]
            if self._is_rank_zero:
                self._writer.submit_write(lambda: self._store.save_evaluations(evaluations))
            if self._run.pause_after and len(evaluations) >= self._run.pause_after:
                raise TrainingStopped

    def _store_model(self, trained: TrainedModel, device: torch.device) -> bool:
        """Store the saved model with its record, and return whether no other attempt was first."""
        trial = self._run.trial
        record = ModelRecord(
            name=trial.model_name,
            config=to_dict(trial.config),
            provenance=build_provenance(trial, device, self._group_size),
            finished=time.time(),
            result=trained.result,
            inputs=trial.inputs["train"],
            directory=f"{self._store.prefix}/{secrets.token_hex(4)}",
        )
        self._store.save_model(record, self._directory / "model")
        stored_record = self._store.load_record()
        return stored_record is not None and stored_record.directory == record.directory
