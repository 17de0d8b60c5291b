"""Runs the beam search for any number of graphs, in batches that fit the device."""

import logging
import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import torch

from g2t_core.data.batch import GraphBatch
from g2t_core.data.codec import Codec
from g2t_core.decoding.batch_size import choose_batch_size
from g2t_core.decoding.beam import DecodeConfig, search_hypotheses
from g2t_core.graph import Graph
from g2t_core.models.model import Model

ProgressCallback = Callable[[float], None]
"""Receives the fraction of the graphs that has been decoded."""

log = logging.getLogger(__name__)


class Prediction(NamedTuple):
    """A generated text of one graph."""

    text: str
    is_truncated: bool
    """Whether the search stopped at `decode.max_tokens` before the text ended."""


def search_in_batches(
    model: Model,
    codec: Codec,
    config: DecodeConfig,
    graphs: Sequence[Graph],
    on_progress: ProgressCallback,
    member_count: int = 1,
    candidate_count: int = 1,
) -> list[list[list[Prediction]]]:
    """Return predictions by member, graph and rank, from batches of graphs of similar length.

    Such graphs finish at about the same step. If the device runs out of memory, that batch and all
    later ones are halved.

    Args:
        member_count: The number of models in `model`. A batch repeats its graphs for each.
        candidate_count: The number of predictions for each graph, at most `config.beams`.

    Raises:
        torch.OutOfMemoryError: A batch of one graph does not fit the device.
    """
    sources = [codec.encode(graph) for graph in graphs]
    order = sorted(range(len(graphs)), key=lambda row: -len(sources[row].ids))
    predictions: list[list[list[Prediction]]] = [[[] for _ in graphs] for _ in range(member_count)]
    done_count = 0
    divisor = member_count
    while done_count < len(graphs):
        on_progress(done_count / len(graphs))
        batch_size = choose_batch_size(model, len(sources[order[done_count]].ids), config)
        rows = order[done_count : done_count + max(1, batch_size // divisor)]
        try:
            batch_sources = [sources[row] for row in rows] * member_count
            batch = GraphBatch.from_sources(batch_sources, model.device)
            results = search_hypotheses(model, batch, codec, config, candidate_count)
        except torch.OutOfMemoryError:
            if len(rows) == 1:
                raise
            log.warning("out of memory while decoding %d graphs; halving the batch", len(rows))
            divisor = math.ceil(batch_size / (len(rows) // 2))
            continue
        members_and_rows = product(range(member_count), rows)
        for (member, row), hypotheses in zip(members_and_rows, results, strict=True):
            for ids in hypotheses:
                is_truncated = len(ids) == config.max_tokens and ids[-1] != codec.end
                text = codec.decode(graphs[row], ids)
                predictions[member][row].append(Prediction(text, is_truncated))
        done_count += len(rows)
    return predictions
