"""Selects the graphs that a trial is evaluated on, and decodes them across workers."""

import random
from collections.abc import Sequence

from g2t_core.decoding.batches import Prediction, ProgressCallback
from g2t_core.decoding.generator import Generator
from g2t_core.decoding.group import search_group_beams
from g2t_core.graph import Example, Graph
from g2t_core.training import distributed


def sample_indices(size: int, limit: int | None) -> list[int]:
    """Return a sorted random sample of at most `limit` indices below `size`.

    The sample is the same for every trial. It is random because datasets are sorted by size or
    topic.

    >>> sample_indices(3, None), len(sample_indices(1000, 5))
    ([0, 1, 2], 5)
    """
    # `random` is the only method whose sequence is stable across Python versions.
    draw_random = random.Random(0).random
    return sorted(sorted(range(size), key=lambda _: draw_random())[:limit])


def predict_distributed(
    generators: Sequence[Generator], examples: Sequence[Example], on_progress: ProgressCallback
) -> list[list[Prediction]]:
    """Return each generator's predictions for `examples`, with each worker decoding one shard."""

    def predict_by_graph(graphs: Sequence[Graph]) -> list[tuple[Prediction, ...]]:
        """Return the predictions of all generators for each graph."""
        return list(zip(*search_group_beams(generators, graphs, on_progress), strict=True))

    rows = distributed.map_distributed(predict_by_graph, [example.graph for example in examples])
    return [[row[member] for row in rows] for member in range(len(generators))]
