"""A training step with torch's fused AdamW, as a script on the stock stack would write it."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from benchmarks.reference.model import ReferenceModel
from g2t_core.data.codec import EncodedGraph, EncodedText
from g2t_core.training.train_config import TrainConfig

Pairs = Sequence[tuple[EncodedGraph, EncodedText]]


class ReferenceTrainer:
    """Trains a `ReferenceModel`, on a GPU under bf16 autocast unless `config` asks for fp32."""

    def __init__(
        self,
        reference: ReferenceModel,
        config: TrainConfig,
        lambda_: float,
        microbatch_size: int | None = None,
    ) -> None:
        self.reference = reference
        self.config = config
        self.lambda_ = lambda_
        self.microbatch_size = microbatch_size
        model = reference.model
        parameters = model.get_trainable_parameters()
        self.weights = list(parameters.values())
        groups: dict[float, list[Tensor]] = {}
        for name, weight in parameters.items():
            groups.setdefault(min(1, model.get_max_lr(name) / config.lr), []).append(weight)
        self.optimizer = torch.optim.AdamW(
            [{"params": weights, "lr_scale": scale} for scale, weights in groups.items()],
            weight_decay=config.weight_decay,
            fused=True,
        )

    def compute_loss(self, pairs: Pairs) -> Tensor:
        """Return the loss per token with the gate penalty, in fp32 and without dropout."""
        return torch.stack([loss for loss, _ in self._iter_losses(pairs, training=False)]).sum()

    def run_step(self, pairs: Pairs, lr: float) -> Tensor:
        """Update the weights, and return the summed negative log-likelihood of `pairs`."""
        nll_sums = []
        for loss, nll in self._iter_losses(pairs, training=True):
            loss.backward()
            nll_sums.append(nll.detach())
        torch.nn.utils.clip_grad_norm_(self.weights, self.config.clip)
        for group in self.optimizer.param_groups:
            group["lr"] = lr * group["lr_scale"]
        self.optimizer.step()
        self.optimizer.zero_grad()
        return torch.stack(nll_sums).sum()

    def _iter_losses(self, pairs: Pairs, training: bool) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield each micro-batch's share of the loss, and its summed negative log-likelihood."""
        reference = self.reference
        if reference.pretrained.training != training or reference.model.training != training:
            reference.train(training)
        use_bf16 = training and self.weights[0].is_cuda and self.config.precision != "fp32"
        size = self.microbatch_size or len(pairs)
        for start in range(0, len(pairs), size):
            microbatch = pairs[start : start + size]
            sources, targets = zip(*microbatch, strict=True)
            with torch.autocast("cuda", torch.bfloat16, enabled=use_bf16):
                nll = reference.forward(sources, targets)[0] * count_tokens(microbatch)
            yield (nll + self.lambda_ * reference.penalty) / count_tokens(pairs), nll


def count_tokens(pairs: Pairs) -> int:
    """Return the number of target tokens in `pairs`."""
    return sum(len(target.ids) for _, target in pairs)
