"""The optimiser step and the learning rate schedule."""

from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from g2t_core.data.group_batch import Pairs
from g2t_core.models.model import Model
from g2t_core.training.gradients import GradientAccumulator
from g2t_core.training.train_config import TrainConfig


class Updater:
    """Applies one optimiser step per call, with gradient accumulation and all-reduce."""

    def __init__(
        self, model: Model, start: int, config: TrainConfig, lambda_: float, seed: int
    ) -> None:
        """Create the optimiser for the trainable parameters of `model`.

        Args:
            start: The id of the decoder's first input token.
            lambda_: The weight of the gate penalty.
            seed: Determines the dropout masks, together with the step.
        """
        self.model = model
        self.start = start
        self.config = config
        self.lambda_ = lambda_
        self.seed = seed
        self.accumulator = GradientAccumulator(model, start, config, [lambda_], [seed])
        self.weights = self.accumulator.weights
        self.optimizer = _build_optimizer(model, config)

    def __call__(self, pairs: Pairs, step: int, lr: float) -> Tensor:
        """Train on `pairs` for one step, and return the batch's `SUM_NAMES`.

        The result stays on the device, to avoid a synchronisation with the host.
        """
        if not self.model.training:
            self.model.train()
        sums = self.compute_gradients(pairs, step)
        sums[-1] = torch.nn.utils.clip_grad_norm_(self.weights, self.config.clip)
        self.apply_gradients(lr)
        # A CUDA graph adds to the gradients at fixed addresses.
        self.optimizer.zero_grad(set_to_none=not self.config.cuda_graphs)
        return sums

    def compute_gradients(self, pairs: Pairs, step: int) -> Tensor:
        """Accumulate the gradients of the loss per token (Eq. 11), and return `SUM_NAMES`."""
        return self.accumulator([pairs], [step])[0]

    def apply_gradients(self, lr: float) -> None:
        """Run the optimiser on the current gradients, at the learning rate `lr`."""
        for group in self.optimizer.param_groups:
            group["lr"] = lr * group["lr_scale"]
        self.optimizer.step()

    def free_state(self) -> None:
        """Free the memory that only training needs."""
        self.optimizer.state.clear()
        self.optimizer.zero_grad()
        if self.accumulator.step_cache:
            self.accumulator.step_cache.clear_graphs()


def _build_optimizer(model: Model, config: TrainConfig) -> torch.optim.Optimizer:
    """Build the optimiser, with an `lr_scale` per group that enforces `model.get_max_lr`."""
    parameters = model.get_trainable_parameters()
    groups = [
        {"params": [parameters[name] for name in names], "lr_scale": min(1, max_lr / config.lr)}
        for max_lr, names in groupby(parameters, key=model.get_max_lr)
    ]
    options: dict[str, Any] = {"lr": config.lr, "weight_decay": config.weight_decay, "fused": True}
    if config.optimizer == "adamw":
        return torch.optim.AdamW(groups, **options)
    return torch.optim.SGD(groups, momentum=config.momentum, **options)


def compute_learning_rate(config: TrainConfig, step: int, total_steps: int) -> float:
    """Return the rate at `step`, counted from 0: linear warm-up, then linear decay to zero.

    >>> [compute_learning_rate(TrainConfig(lr=1, warmup_steps=2), step, 6) for step in range(6)]
    [0.5, 1.0, 1.0, 0.75, 0.5, 0.25]
    """
    if step < config.warmup_steps:
        return config.lr * (step + 1) / config.warmup_steps
    return config.lr * (total_steps - step) / (total_steps - config.warmup_steps)
