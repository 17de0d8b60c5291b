"""Embeddings for the tokens that g2t adds to a backbone's vocabulary."""

from typing import Any

import numpy as np
import torch


@torch.no_grad()
def add_embeddings(pretrained: Any, token_ids: range) -> None:
    """Initialise the input and output embeddings of `token_ids` in a transformers model.

    A row is drawn around the mean of the pre-trained rows, from a seed that is its id. A frozen
    backbone thus gets the same rows at every load, and they need not be stored.
    """
    if not token_ids:
        return
    if token_ids.stop > pretrained.get_input_embeddings().num_embeddings:
        with torch.random.fork_rng(devices=[]):
            pretrained.resize_token_embeddings(token_ids.stop, mean_resizing=False)
    for weight in {pretrained.get_input_embeddings().weight, pretrained.lm_head.weight}:
        deviation, mean = torch.std_mean(weight[: token_ids.start], dim=0)
        for token_id in token_ids:
            # RandomState is the only NumPy generator whose sequence is stable across versions.
            noise = np.random.RandomState(token_id).standard_normal(weight.shape[1])
            weight[token_id] = mean + deviation * torch.from_numpy(noise)
