"""Detects diverged training before the model is evaluated or stored."""

import math
from collections.abc import Sequence

import torch

from g2t_core.data.batch import GraphBatch, TextBatch
from g2t_core.data.codec import EncodedGraph, EncodedText
from g2t_core.errors import UserError
from g2t_core.models.model import Model

PROBE_SIZE = 4
MAX_GROWTH = 10
"""The factor by which the loss and the largest weight may exceed their initial values."""
MIN_WEIGHT_LIMIT = 1000.0
MIN_LOSS_LIMIT = 50.0
"""A loss per token. A uniform distribution over T5's or BART's vocabulary gives about 11."""


class DivergenceError(UserError):
    """Training diverged. A retry of the same trial would diverge too."""


class DivergenceCheck:
    """Compares the largest weight, and the loss on a few pairs, with the untrained model's.

    The training loss of a step is computed before its update, so it misses the last update.
    """

    def __init__(
        self, model: Model, pairs: Sequence[tuple[EncodedGraph, EncodedText]], start: int
    ) -> None:
        sources, targets = zip(*pairs[:PROBE_SIZE], strict=True)
        self._model = model
        self._graphs = GraphBatch.from_sources(sources, model.device)
        self._texts = TextBatch.from_targets(targets, start, model.device)
        self._initial_loss = self._compute_loss()
        self._initial_weight = self._find_largest_weight()

    @torch.no_grad()
    def check_model(self, step: int) -> None:
        """Raise `DivergenceError` if a weight or the loss has grown beyond its limit."""
        # Layer norms turn overflowing states into zeros, which can leave the loss finite.
        weight = self._find_largest_weight()
        if not weight <= max(MAX_GROWTH * self._initial_weight, MIN_WEIGHT_LIMIT):
            raise DivergenceError(
                f"training diverged: a weight reached {weight:.3g} by step {step}; lower train.lr"
            )
        loss = self._compute_loss()
        if not loss <= max(MAX_GROWTH * self._initial_loss, MIN_LOSS_LIMIT):
            raise DivergenceError(
                f"training diverged: the loss went from {self._initial_loss:.3g} to {loss:.3g} "
                f"by step {step}; lower train.lr"
            )

    def _find_largest_weight(self) -> float:
        """Return the largest absolute value among the trainable parameters."""
        weights = self._model.get_trainable_parameters().values()
        return float(torch.nn.utils.get_total_norm(weights, math.inf))

    @torch.no_grad()
    def _compute_loss(self) -> float:
        """Return the loss per token on the probe batch, without dropout."""
        losses = self._model.eval()(self._graphs, self._texts)
        return float(losses.nll) / len(self._texts.labels)
