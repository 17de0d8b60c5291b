"""Selects each step's examples as a function of seed and step, so resuming needs no state."""

import math
from functools import lru_cache

import numpy as np

from g2t_core.data.codec import EncodedGraph, EncodedText
from g2t_core.data.tokenized import TokenizedDataset
from g2t_core.training.train_config import TrainConfig


class BatchSampler:
    """Maps a training step to its batch of (graph, text) pairs."""

    def __init__(self, data: TokenizedDataset, config: TrainConfig, seed: int) -> None:
        self.data = data
        self.config = config
        self.seed = seed
        self._get_epoch_order = lru_cache(maxsize=1)(self._shuffle_texts)
        self.steps_per_epoch = math.ceil(len(self._get_epoch_order(0)) / config.batch_size)
        epoch_steps = config.epochs * self.steps_per_epoch
        self.total_steps = epoch_steps if config.max_steps is None else config.max_steps

    def get_batch(self, step: int) -> list[tuple[EncodedGraph, EncodedText]]:
        """Return the pairs of `step`, which counts from 0."""
        epoch, batch_index = divmod(step, self.steps_per_epoch)
        start = batch_index * self.config.batch_size
        text_indices = self._get_epoch_order(epoch)[start : start + self.config.batch_size]
        return [self.data.get_pair(text_index) for text_index in text_indices]

    def _shuffle_texts(self, epoch: int) -> np.ndarray:
        """Return the text indices of `epoch` in the order that `train.references` specifies."""
        rng = np.random.default_rng([self.seed, epoch])
        offsets = self.data.text_offsets
        if self.config.references == "all":
            return rng.permutation(offsets[-1])
        if self.config.references == "together":
            graph_ranks = rng.permutation(len(self.data))
            return graph_ranks[self.data.graph_of_text].argsort(kind="stable")
        has_text = offsets[:-1] < offsets[1:]
        return rng.permutation(rng.integers(offsets[:-1][has_text], offsets[1:][has_text]))
