"""Operations with a parameter that may be stacked, with one slice for each member of a trial group.

A stacked parameter has an additional first axis of size K. The first axis of `x` then consists of K
blocks of equal size, and each block is combined with its own slice.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def multiply_matrix(x: Tensor, matrix: Tensor) -> Tensor:
    """Return `x @ matrix` for a `matrix` [in, out] or [K, in, out]."""
    if matrix.dim() == 2:
        return x @ matrix
    return torch.bmm(x.reshape(len(matrix), -1, x.shape[-1]), matrix).view(*x.shape[:-1], -1)


def compute_dot_product(x: Tensor, vector: Tensor) -> Tensor:
    """Return `x @ vector` for a `vector` [m] or [K, m]."""
    return x @ vector if vector.dim() == 1 else multiply_matrix(x, vector[..., None]).squeeze(-1)


def add_vector(x: Tensor, vector: Tensor) -> Tensor:
    """Return `x + vector` for a `vector` [m] or [K, m]."""
    return _broadcast_vector(torch.add, x, vector)


def multiply_vector(x: Tensor, vector: Tensor) -> Tensor:
    """Return `x * vector` for a `vector` [m] or [K, m]."""
    return _broadcast_vector(torch.mul, x, vector)


def _broadcast_vector(
    operation: Callable[[Tensor, Tensor], Tensor], x: Tensor, vector: Tensor
) -> Tensor:
    """Apply the elementwise `operation` to `x` and `vector` along their last axes."""
    if vector.dim() == 1:
        return operation(x, vector)
    return operation(x.reshape(len(vector), -1, x.shape[-1]), vector[:, None]).view(x.shape)


class RmsNorm(nn.RMSNorm):
    """An `nn.RMSNorm` whose weight may be stacked."""

    def forward(self, x: Tensor) -> Tensor:
        if self.weight.dim() == 1:
            return super().forward(x)
        return multiply_vector(F.rms_norm(x, self.normalized_shape, eps=self.eps), self.weight)
