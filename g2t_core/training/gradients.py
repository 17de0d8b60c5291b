"""The forward and backward passes of one training step, for a group of one or more trials."""

import math
from collections.abc import Mapping, Sequence
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor

from g2t_core.data.batch import GraphBatch, TextBatch, copy_to_device
from g2t_core.data.group_batch import GroupBatch, Pairs, copy_arrays
from g2t_core.models.member_dropout import use_member_seeds
from g2t_core.models.model import Model
from g2t_core.models.transformer import Stack
from g2t_core.training import distributed
from g2t_core.training.capture import StepCache
from g2t_core.training.gradient_exchange import GradientExchange
from g2t_core.training.train_config import TrainConfig

SUM_NAMES = ("token_count", "nll", "gate_sum", "pruned_count", "gate_count", "gradient_norm")
"""The statistics that an update returns for each member."""


class GradientAccumulator:
    """Accumulates each member's gradient of the loss per token (Eq. 11) over micro-batches.

    Args:
        model: For several members, the result of `stack_models`.
        start: The id of the decoder's first input token.
        lambdas: Each member's weight of the gate penalty.
        seeds: Each member's seed, which determines its dropout masks together with the step.
    """

    def __init__(
        self,
        model: Model,
        start: int,
        config: TrainConfig,
        lambdas: Sequence[float],
        seeds: Sequence[int],
    ) -> None:
        self.model = model
        self.start = start
        self.config = config
        self.seeds = seeds
        self.device = model.device
        self.lambdas = torch.tensor(lambdas, dtype=torch.float32, device=self.device)
        self.weights = list(model.get_trainable_parameters().values())
        self.use_bf16 = should_use_bf16(config, self.device)
        self.deduplicate = config.references == "together"
        self.step_cache = StepCache(self.device) if config.cuda_graphs else None
        for module in model.modules():
            if isinstance(module, Stack):
                module.recompute = config.recompute

    def __call__(self, batches: Sequence[Pairs], steps: Sequence[int]) -> Tensor:
        """Add the gradients for each member's batch and step, and return `SUM_NAMES` [K, 6].

        The loss is divided by the token count of a member's whole batch, so its scale does not
        depend on the number of micro-batches or workers. The result stays on the device.
        """
        counts = [sum(len(target.ids) for _, target in pairs) for pairs in batches]
        token_counts = np.array(counts, np.float32)
        sums = torch.zeros(len(batches), len(SUM_NAMES), device=self.device)
        world_size = distributed.get_world_size()
        exchange = GradientExchange(self.weights) if world_size > 1 else None
        max_count = math.ceil(self.config.accumulate / world_size) * world_size
        indices = range(distributed.get_rank(), min(max_count, max(map(len, batches))), world_size)
        for index in indices:
            micro_batches = [_get_micro_batch(pairs, index, max_count) for pairs in batches]
            # Dropout depends only on the micro-batch, not on the worker or on earlier draws.
            seeds = [
                _derive_seed(seed, step, index)
                for seed, step in zip(self.seeds, steps, strict=True)
            ]
            torch.manual_seed(seeds[0] if len(seeds) == 1 else _derive_seed(*seeds))
            # A replayed graph calls no hooks.
            can_overlap = index == indices[-1] and not self.step_cache
            with exchange.overlap_backward() if exchange and can_overlap else nullcontext():
                if len(batches) == 1 and not self.step_cache:
                    sums += self._run_packed_batch(micro_batches[0], token_counts)
                else:
                    with use_member_seeds(seeds):
                        sums += self._run_group_batch(micro_batches, token_counts)
        if exchange:
            exchange.finish_exchange(sums)
        sums[:, 0] += copy_to_device(token_counts, self.device)
        return sums

    def _run_packed_batch(self, pairs: Pairs, token_counts: np.ndarray) -> Tensor:
        """Return `_backpropagate` for the `pairs` of a single member, which need no filler rows."""
        sources, targets = zip(*pairs, strict=True)
        return self._backpropagate(
            GraphBatch.from_sources(sources, self.device, self.deduplicate),
            TextBatch.from_targets(targets, self.start, self.device),
            copy_to_device(token_counts, self.device),
        )

    def _run_group_batch(self, micro_batches: Sequence[Pairs], token_counts: np.ndarray) -> Tensor:
        """Return `_backpropagate` for each member's pairs, as blocks of equal size."""
        batch = GroupBatch(micro_batches, self.start, self.deduplicate)

        def run_step(tensors: Mapping[str, Tensor]) -> Tensor:
            """Run the forward and backward pass on the arrays of `batch`, as tensors."""
            return self._backpropagate(*batch.build_inputs(tensors), tensors["token_counts"])

        if self.step_cache:
            batch.round_shapes()
        arrays = batch.collate_arrays() | {"token_counts": token_counts}
        if self.step_cache:
            return self.step_cache.run_step(run_step, arrays)
        return run_step(copy_arrays(arrays, self.device))

    def _backpropagate(self, graphs: GraphBatch, texts: TextBatch, token_counts: Tensor) -> Tensor:
        """Add the gradients of one micro-batch, and return its terms of `SUM_NAMES` [K, 6]."""
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.use_bf16):
            losses = self.model(graphs, texts)
        (losses.compute_total(self.lambdas) / token_counts).sum().backward()
        sums = torch.zeros(len(self.seeds), len(SUM_NAMES), device=self.device)
        sums[:, 1] = losses.nll.detach()
        if losses.gates is not None:
            sums[:, 2:5] = losses.gates.detach().view(3, -1).T
        return sums


def should_use_bf16(config: TrainConfig, device: torch.device) -> bool:
    """Return whether `train.precision` means bf16 on `device`."""
    has_gpu_bf16 = device.type == "cuda" and torch.cuda.is_bf16_supported(False)
    return config.precision == "bf16" or (config.precision == "auto" and has_gpu_bf16)


def _get_micro_batch(pairs: Pairs, index: int, max_count: int) -> Pairs:
    """Return part `index` of `pairs` in at most `max_count` parts. After the last it is empty."""
    count = min(max_count, len(pairs))
    return pairs[len(pairs) * index // count : len(pairs) * (index + 1) // count]


def _derive_seed(*values: int) -> int:
    """Return a 32-bit seed that depends on all `values`."""
    return int(np.random.SeedSequence(values).generate_state(1)[0])
