"""Dynamic graph pruning (SACA paper, Eqs. 7 and 9): a gate for every node at every step."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from g2t_core.data.batch import Packing
from g2t_core.errors import validate_setting
from g2t_core.models.linear import Linear
from g2t_core.models.member_ops import add_vector, compute_dot_product
from g2t_core.models.model import Losses

PRUNED_BELOW = 0.01
"""A node is pruned if its gate is below this fraction of the step's largest.

Attention is unchanged when all gates shrink together, so the threshold must be relative.
"""


@dataclass
class DgpConfig:
    """The `dgp.*` settings."""

    lambda_: float = 1e-3
    """The weight of the gates' L1 penalty (Eq. 11)."""

    def __post_init__(self) -> None:
        validate_setting(0 <= self.lambda_ < math.inf, "dgp.lambda", self.lambda_, "0 or more")


class Gate(nn.Module):
    """Scores each graph node against each decoder state with additive attention (Eq. 7)."""

    def __init__(self, d: int) -> None:
        super().__init__()
        self.node = Linear(d, d, bias=False)
        self.context = Linear(d, d, bias=False)
        self.score = nn.Linear(d, 1, bias=False)

    def forward(self, nodes: Tensor, contexts: Tensor) -> Tensor:
        """Return log g [B, T, N] from the outputs of `node` [B, N, d] and `context` [B, T, d].

        The result is a logarithm because the penalty drives g itself to underflow.
        """
        # tanh(x) = 2 sigmoid(2x) - 1, and torch's sigmoid is ten times faster on an AMD CPU.
        hidden = (2 * nodes[:, None] + 2 * contexts[:, :, None]).sigmoid_()
        w = self.score.weight[..., 0, :]
        scores = 2 * compute_dot_product(hidden, w).float()
        return F.logsigmoid(add_vector(scores, -w.sum(-1, keepdim=True)))


def is_pruned(log_gates: Tensor) -> Tensor:
    """Return whether each gate is below `PRUNED_BELOW` times the largest gate of its step."""
    return log_gates < log_gates.amax(-1, keepdim=True) + math.log(PRUNED_BELOW)


def build_gated_losses(
    nll: Tensor, log_gates: Tensor, text_packing: Packing, is_node: Tensor
) -> Losses:
    """Return `nll` with the gate statistics and the L1 penalty on the gates (Eq. 9)."""
    sums = compute_gate_sums(log_gates, text_packing, is_node)
    return Losses(nll, sums, penalty=sums[0])


def compute_gate_sums(log_gates: Tensor, text_packing: Packing, is_node: Tensor) -> Tensor:
    """Return the sum of the gates (Eq. 9's numerator), the pruned count and the gate count.

    `log_gates` [B, T, N] is far below zero wherever `is_node` [B, N] is false.
    """
    log_gates, is_real = map(text_packing.pack, (log_gates, is_node[:, None].expand_as(log_gates)))
    terms = log_gates.exp(), is_pruned(log_gates) & is_real, is_real
    return torch.stack([text_packing.sum_rows(term) for term in terms])
