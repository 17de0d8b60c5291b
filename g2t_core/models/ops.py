"""Dropout, attention and cross-entropy, in the forms that are fastest on a CPU."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from g2t_core.models.member_dropout import MemberRegions, draw_random_bits

MASKED = -1e9
"""Added to a score to mask it. It is finite so that a fully masked row does not become NaN."""

# From version 2.13 torch sends a CUDA `bmm` of inner size 1, as in SACA, to Triton. Triton needs a
# C compiler at first use, which many GPU hosts and images lack; cuBLAS does not.
if hasattr(torch.backends, "python_native"):
    torch.backends.python_native.triton.disable()  # type: ignore[attr-defined]


def to_additive_mask(allowed: Tensor) -> Tensor:
    """Convert a boolean mask to a term for attention scores: 0 where `allowed`, else `MASKED`."""
    return torch.where(allowed, 0.0, MASKED)


class Dropout(nn.Dropout):
    """Dropout that on a CPU draws 16 raw random bits per element.

    torch's CPU sampler costs as much as a matrix product.
    """

    @property
    def is_active(self) -> bool:
        return self.training and self.p > 0

    def forward(self, x: Tensor, regions: MemberRegions | None = None) -> Tensor:
        if not self.is_active:
            return x
        if not x.is_cpu:
            return F.dropout(x, self.p)
        bits = draw_random_bits(x.shape, regions)
        threshold = round(self.p * (1 << 16))
        keep_mask = torch.from_numpy((bits >= threshold).view(np.uint8))
        return x * keep_mask.to(x.dtype).mul_((1 << 16) / ((1 << 16) - threshold))


def compute_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    bias: Tensor,
    scale: float,
    dropout: Dropout,
    regions: MemberRegions | None = None,
) -> Tensor:
    """Return softmax(q kᵀ scale + bias) v, for inputs of shape [B, heads, rows, channels]."""
    if dropout.is_active and q.is_cpu:
        return dropout(torch.add(bias, q @ k.mT, alpha=scale).softmax(-1), regions) @ v
    p = dropout.p if dropout.is_active else 0.0
    return F.scaled_dot_product_attention(q, k, v, bias.to(q.dtype), dropout_p=p, scale=scale)


class _CrossEntropy(torch.autograd.Function):
    """Cross-entropy per row that reuses the logits' memory for the softmax and the gradient."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, labels: Tensor) -> Tensor:
        log_probs = torch.log_softmax(logits, -1, out=logits)
        ctx.log_probs = log_probs.detach()
        ctx.labels = labels[:, None]
        return -log_probs.gather(1, ctx.labels)[:, 0]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        probs = torch.softmax(ctx.log_probs, -1, out=ctx.log_probs)
        del ctx.log_probs
        return probs.scatter_(1, ctx.labels, -1.0, reduce="add").mul_(grad[:, None]), None


def compute_cross_entropy_(
    logits: Tensor, labels: Tensor, sum_rows: Callable[[Tensor], Tensor] = torch.sum
) -> Tensor:
    """Return `sum_rows` of the rows' cross-entropies, overwriting `logits` [n, vocabulary].

    torch's implementation would make three copies of the logits.
    """
    return sum_rows(_CrossEntropy.apply(logits.float(), labels))
