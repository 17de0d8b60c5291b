"""The interface that the training loop and the beam search require of a model."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn

from g2t_core.data.batch import GraphBatch, TextBatch
from g2t_core.models.decoder_state import DecoderState


class Losses(NamedTuple):
    """The loss terms of a batch. All are sums, so the terms of micro-batches can be added.

    For a trial group, each has a last axis with one element per member.
    """

    nll: Tensor
    gates: Tensor | None = None
    """Gate statistics for logging; see `dgp.compute_gate_sums`."""
    penalty: Tensor | float = 0.0
    guidance: Tensor | float = 0.0
    """The auxiliary loss of `sparse.SparseSaca`."""

    def compute_total(self, lambda_: Tensor | float) -> Tensor:
        """Return the training loss, with the gate penalty weighted by `lambda_`."""
        return self.nll + lambda_ * self.penalty + self.guidance


class Model(nn.Module, ABC):
    """The base class of all graph-to-text models."""

    @abstractmethod
    def forward(self, graphs: GraphBatch, texts: TextBatch) -> Losses:
        """Return the losses of `texts` under teacher forcing."""

    @abstractmethod
    def search(self, graphs: GraphBatch) -> DecoderState:
        """Encode `graphs` and return the initial decoder state for a beam search."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def get_max_lr(self, name: str) -> float:
        """Return the upper limit on the learning rate of the parameter `name`."""
        return math.inf

    def get_trainable_parameters(self) -> dict[str, nn.Parameter]:
        """Return the parameters that require gradients, by name."""
        return {name: p for name, p in self.named_parameters() if p.requires_grad}
