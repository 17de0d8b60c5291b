"""Measures the time to decode one graph at a time (SACA paper, Table 4)."""

import time
from collections.abc import Sequence

from g2t_core.decoding.faithful import describe_faithfully
from g2t_core.decoding.generator import Generator
from g2t_core.graph import Graph
from g2t_core.results import Latency


def measure_latency(generator: Generator, graphs: Sequence[Graph]) -> Latency:
    """Decode each of `graphs` separately, and return the mean time and text length."""
    start_time = time.perf_counter()
    if generator.config.faithful:
        texts = [[describe_faithfully(generator, [graph])[0].text] for graph in graphs]
    else:
        texts = [generator.predict_texts([graph]) for graph in graphs]
    seconds = time.perf_counter() - start_time
    targets = map(generator.codec.encode_texts, graphs, texts)
    token_count = sum(len(target.ids) for (target,) in targets)
    return Latency(len(graphs), seconds / len(graphs), token_count / len(graphs))
