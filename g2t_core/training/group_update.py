"""The optimiser step of a trial group: one pass for all members, then each member's optimiser."""

from collections.abc import Sequence

import torch
from torch import Tensor

from g2t_core.data.group_batch import Pairs
from g2t_core.models.stacking import stack_models
from g2t_core.training.gradient_exchange import materialize_gradient
from g2t_core.training.gradients import GradientAccumulator
from g2t_core.training.update import Updater


class GroupUpdater:
    """Trains the models of `updaters`, which share a frozen backbone, as one batch.

    Each member's weights and gradients become views of the stacked ones, so that its own optimiser,
    checkpoints and evaluations work as they do alone.
    """

    def __init__(self, updaters: Sequence[Updater]) -> None:
        self.updaters = updaters
        self.accumulator: GradientAccumulator | None = None
        if len(updaters) == 1:
            return
        first = updaters[0]
        model = stack_models([updater.model for updater in updaters]).train()
        lambdas = [updater.lambda_ for updater in updaters]
        seeds = [updater.seed for updater in updaters]
        self.accumulator = GradientAccumulator(model, first.start, first.config, lambdas, seeds)
        self._max_norms = torch.tensor(
            [updater.config.clip for updater in updaters], dtype=torch.float32, device=model.device
        )
        for member, updater in enumerate(updaters):
            for weight, stacked in zip(updater.weights, self.accumulator.weights, strict=True):
                weight.data = stacked.data[member]
                weight.grad = materialize_gradient(stacked)[member]

    def __call__(
        self, batches: Sequence[Pairs], steps: Sequence[int], rates: Sequence[float]
    ) -> Tensor:
        """Train each member on its batch, at its step and rate, and return `SUM_NAMES` [K, 6]."""
        if self.accumulator is None:
            return self.updaters[0](batches[0], steps[0], rates[0])[None]
        sums = self.accumulator(batches, steps)
        gradients = [materialize_gradient(weight) for weight in self.accumulator.weights]
        sums[:, -1] = _clip_member_gradients(gradients, self._max_norms)
        for updater, lr in zip(self.updaters, rates, strict=True):
            updater.apply_gradients(lr)
        torch._foreach_zero_(gradients)
        return sums

    def release_weights(self) -> None:
        """Give each member its own weights again, and free the stacked ones."""
        if self.accumulator is not None:
            self.accumulator = None
            for updater in self.updaters:
                for weight in updater.weights:
                    weight.grad = None
                    weight.data = weight.data.clone()


def _clip_member_gradients(gradients: Sequence[Tensor], max_norms: Tensor) -> Tensor:
    """Apply `clip_grad_norm_` to each member's slice of `gradients`, and return the norms [K]."""
    matrices = [gradient.view(len(max_norms), -1) for gradient in gradients]
    parameter_norms = torch.stack([torch.linalg.vector_norm(matrix, dim=1) for matrix in matrices])
    norms = torch.linalg.vector_norm(parameter_norms, dim=0)
    factors = (max_norms / (norms + 1e-6)).clamp(max=1)[:, None]
    for matrix in matrices:
        matrix.mul_(factors)
    return norms
