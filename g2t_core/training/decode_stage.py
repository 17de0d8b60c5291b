"""A trial's second stage: from a model to its predictions for one split."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from g2t_core.decoding.batches import Prediction, ProgressCallback
from g2t_core.decoding.faithful import describe_faithfully
from g2t_core.decoding.gates import build_gate_map, has_gates
from g2t_core.decoding.generator import Generator
from g2t_core.decoding.latency import measure_latency
from g2t_core.graph import Example, Graph
from g2t_core.results import DecodingResult, GateMap, Latency
from g2t_core.training import distributed
from g2t_core.training.evaluation import predict_distributed, sample_indices

GATE_MAP_COUNT = 6
# Decoding a graph alone takes many times longer than in a batch, so only a sample is timed.
LATENCY_SAMPLE_FRACTION = 1 / 16
MAX_LATENCY_SAMPLE_SIZE = 50


def decode_split(
    generator: Generator,
    split: str,
    examples: Sequence[Example],
    on_progress: ProgressCallback = lambda fraction: None,
    predictions: Sequence[Prediction] = (),
) -> DecodingResult:
    """Decode `examples`, and on rank 0 also record the gates and, for dev, the latency.

    Under `torch.distributed` every rank calls this function.

    Args:
        predictions: The predictions for `examples`, if training has already decoded them.
    """
    return decode_split_group([generator], split, examples, on_progress, [predictions])[0]


def decode_split_group(
    generators: Sequence[Generator],
    split: str,
    examples: Sequence[Example],
    on_progress: ProgressCallback = lambda fraction: None,
    predictions: Sequence[Sequence[Prediction]] = (),
) -> list[DecodingResult]:
    """Return `decode_split` for each generator. Their `seconds` are equal shares of the time.

    Generators that share a frozen backbone and their `decode.*` settings are decoded as one batch,
    unless they have `decode.faithful`.

    Args:
        predictions: For each generator, those that training has already decoded, or none.
    """
    predictions = list(predictions or [()] * len(generators))
    pending = [
        index
        for index, known in enumerate(predictions)
        if not known and not generators[index].config.faithful
    ]
    seconds = {}
    if pending:
        start_time = time.monotonic()
        decoded = predict_distributed([generators[i] for i in pending], examples, on_progress)
        seconds = dict.fromkeys(pending, (time.monotonic() - start_time) / len(pending))
        for index, member_predictions in zip(pending, decoded, strict=True):
            predictions[index] = member_predictions
    return [
        _decode_faithfully(generator, split, examples, on_progress)
        if generator.config.faithful
        else _build_result(generator, split, examples, predictions[index], seconds.get(index))
        for index, generator in enumerate(generators)
    ]


def _decode_faithfully(
    generator: Generator, split: str, examples: Sequence[Example], on_progress: ProgressCallback
) -> DecodingResult:
    """Return the result of faithful generation, which truncates no input."""
    graphs = [example.graph for example in examples]
    start_time = time.monotonic()
    descriptions = distributed.map_distributed(
        partial(describe_faithfully, generator, on_progress=on_progress), graphs
    )
    seconds = time.monotonic() - start_time
    predictions = [Prediction(item.text, item.is_truncated) for item in descriptions]
    template_fact_count = sum(len(item.template_facts) for item in descriptions)
    fact_count = sum(len(graph.triples) for graph in graphs)
    return replace(
        _build_result(generator, split, examples, predictions, seconds),
        truncated_inputs=0,
        template_fraction=template_fact_count / max(1, fact_count),
    )


def _build_result(
    generator: Generator,
    split: str,
    examples: Sequence[Example],
    predictions: Sequence[Prediction],
    seconds: float | None,
) -> DecodingResult:
    """Return the result for one generator's `predictions`, with its gates and latency."""
    graphs = [example.graph for example in examples]
    result = DecodingResult(
        texts=[prediction.text for prediction in predictions],
        truncated_inputs=sum(generator.codec.encode(graph).truncated for graph in graphs),
        truncated_outputs=sum(prediction.is_truncated for prediction in predictions),
        seconds=seconds,
    )
    if distributed.get_rank() == 0:
        if split == "dev":
            result.latency = _measure_sample_latency(generator, graphs)
        if has_gates(generator.model):
            result.gates = _build_sample_gate_maps(generator, graphs, result.texts)
    return result


def _measure_sample_latency(generator: Generator, graphs: Sequence[Graph]) -> Latency:
    """Return the latency on a sample of `graphs`."""
    sample_size = min(math.ceil(LATENCY_SAMPLE_FRACTION * len(graphs)), MAX_LATENCY_SAMPLE_SIZE)
    indices = sample_indices(len(graphs), sample_size)
    return measure_latency(generator, [graphs[index] for index in indices])


def _build_sample_gate_maps(
    generator: Generator, graphs: Sequence[Graph], texts: Sequence[str]
) -> list[tuple[int, GateMap]]:
    """Return (index, gate map) for a sample of `graphs` and their generated `texts`."""
    return [
        (index, build_gate_map(generator.model, generator.codec, graphs[index], texts[index]))
        for index in sample_indices(len(graphs), GATE_MAP_COUNT)
    ]
