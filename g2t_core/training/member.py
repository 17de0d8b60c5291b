"""One trial in the training loop: its schedule, curves, early stopping and checkpoints."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from torch import Tensor

from g2t_core.data.group_batch import Pairs
from g2t_core.decoding.batches import Prediction
from g2t_core.results import SelectionScore
from g2t_core.training import checkpoint
from g2t_core.training.checkpoint import History, TrainingState
from g2t_core.training.divergence import DivergenceCheck, DivergenceError
from g2t_core.training.gradients import SUM_NAMES
from g2t_core.training.progress import Progress, TrainingStopped
from g2t_core.training.sampler import BatchSampler
from g2t_core.training.update import Updater, compute_learning_rate

Validation = tuple[SelectionScore, list[Prediction]]
"""The score on dev, and the predictions that it was computed from."""


class Member:
    """The state of one trial of a group.

    Args:
        has_validation: Whether a score on dev selects the weights and stops training early.
        checkpoint_path: A checkpoint to resume from.
        on_checkpoint: Receives the state whenever a checkpoint is due.
    """

    def __init__(
        self,
        updater: Updater,
        sampler: BatchSampler,
        has_validation: bool,
        on_progress: Callable[[Progress], None],
        checkpoint_path: Path | None = None,
        on_checkpoint: Callable[[TrainingState], None] | None = None,
    ) -> None:
        self.updater = updater
        self.sampler = sampler
        self.has_validation = has_validation
        self.on_progress = on_progress
        self.on_checkpoint = on_checkpoint
        self.config = updater.config
        self.error: DivergenceError | TrainingStopped | None = None
        """The reason that the member left its group before the end of its training."""
        self._metrics: dict[str, float] = {}
        self._divergence_check = DivergenceCheck(updater.model, sampler.get_batch(0), updater.start)
        self._state = TrainingState.create_initial(updater.model.device)
        if checkpoint_path:
            self._state = checkpoint.load_checkpoint(checkpoint_path, updater)

    @property
    def history(self) -> History:
        return self._state.history

    @property
    def is_finished(self) -> bool:
        """Whether the member has failed, stopped early or completed its last step."""
        has_stopped_early = self.history.evaluations_since_best >= self.config.patience
        return self.error is not None or has_stopped_early or self._is_last_step

    @property
    def should_validate(self) -> bool:
        """Whether the step that was just recorded is followed by a validation."""
        interval = self.config.eval_every or self.sampler.steps_per_epoch
        is_due = self.history.step % interval == 0 or self._is_last_step
        return self.has_validation and is_due and self.error is None

    def get_next_update(self) -> tuple[Pairs, int, float]:
        """Return the batch, the index and the learning rate of the next step."""
        step = self.history.step
        lr = compute_learning_rate(self.config, step, self.sampler.total_steps)
        return self.sampler.get_batch(step), step, lr

    @contextmanager
    def catch_errors(self) -> Iterator[None]:
        """Store an exception of the block in `error`, if it concerns this member alone."""
        try:
            yield
        except (DivergenceError, TrainingStopped) as error:
            self.error = error.with_traceback(None)  # The frames refer to the weights.

    def record_update(self, sums: Tensor, lr: float) -> None:
        """Count a step with the statistics `sums`. Raise `DivergenceError` if it has diverged."""
        self._state.unlogged += sums
        self.history.step += 1
        step = self.history.step
        should_check = self.should_validate or self._is_last_step
        self._metrics = {}
        if should_check or step % self.config.log_every == 0:
            self._metrics = self._pop_mean_metrics() | {"lr": lr}
        if should_check:
            self._divergence_check.check_model(step)

    def report_decoding(self, fraction: float) -> None:
        """Report that `fraction` of the dev graphs has been decoded."""
        step = self.history.step
        self.on_progress(Progress(step, self.sampler.total_steps, "dev", decoded_fraction=fraction))

    def finish_step(self, validation: Validation | None, seconds: float) -> None:
        """Record the step's `validation`, save a checkpoint if one is due, and report progress.

        Args:
            seconds: The time since the previous call.
        """
        history = self.history
        step = history.step
        metrics = self._metrics
        score = None
        if validation:
            score, predictions = validation
            metrics[score.curve_name] = score.value
            self._record_validation(score, predictions)
        history.seconds += seconds
        if metrics:
            history.curves.append({"step": step, "seconds": history.seconds, **metrics})
        is_checkpoint_due = validation or step % self.config.checkpoint_every == 0
        if self.on_checkpoint and is_checkpoint_due and not self._is_last_step:
            self._check_finite_sums()
            self.on_checkpoint(self._state)
        total_steps = self.sampler.total_steps
        self.on_progress(
            Progress(step, total_steps, "train", metrics, score=score, curves=history.curves)
        )

    def finish_training(self) -> None:
        """Restore the weights with the best dev score, if any, and free the optimiser's state."""
        self.updater.model.load_state_dict(self._state.best_weights, strict=False)
        self.updater.model.eval()
        self.updater.free_state()
        self._state.best_weights = {}

    @property
    def _is_last_step(self) -> bool:
        return self.history.step >= self.sampler.total_steps

    def _pop_mean_metrics(self) -> dict[str, float]:
        """Return the mean loss and gate statistics since the last call, and reset their sums."""
        sums = dict(zip(SUM_NAMES, self._check_finite_sums(), strict=True))
        self._state.unlogged.zero_()
        means = {"loss": sums["nll"] / sums["token_count"]}
        if gate_count := sums["gate_count"]:
            means["gate_mean"] = sums["gate_sum"] / gate_count
            means["pruned_share"] = sums["pruned_count"] / gate_count
        return means

    def _check_finite_sums(self) -> list[float]:
        """Return the sums since the last log. Raise `DivergenceError` if one is not finite."""
        sums: list[float] = self._state.unlogged.tolist()
        if not all(map(math.isfinite, sums)):
            step = self.history.step
            raise DivergenceError(
                f"the loss or its gradient stopped being finite by step {step}; lower train.lr"
            )
        return sums

    def _record_validation(self, score: SelectionScore, predictions: Sequence[Prediction]) -> None:
        """Update the early-stopping counter, and store a best score's weights and predictions."""
        history = self.history
        history.evaluations_since_best += 1
        gain = 1 if history.best_score is None else score.sign * (score.value - history.best_score)
        if gain > 0:
            history.evaluations_since_best = 0
        if gain >= 0:  # A tie, such as at BLEU 0, selects the later model.
            history.best_step = history.step
            history.best_score = score.value
            history.best_predictions = list(predictions)
            self._state.best_weights = checkpoint.copy_trainable_weights(self.updater.model)
