"""Builds a `GateMap`: DGP's gates for one text, aggregated from tokens to nodes and words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from g2t_core.data.batch import GraphBatch, TextBatch
from g2t_core.data.codec import Codec, EncodedGraph, EncodedText
from g2t_core.graph import Graph
from g2t_core.graph.linearize import NO_INDEX, linearize_graph
from g2t_core.models.dgp import PRUNED_BELOW
from g2t_core.models.graphwriter import GraphWriter
from g2t_core.models.model import Model
from g2t_core.models.saca import Saca
from g2t_core.results import GateMap

MAX_TEXT_TOKENS = 80
"""A map shows at most this many tokens of a text, because a larger one is unreadable."""


class _Node(NamedTuple):
    """An entity or a relation, with its columns in the output of `compute_token_gates`."""

    label: str
    is_relation: bool
    columns: list[int]


def has_gates(model: Model) -> bool:
    """Return whether `model` has a head with gates."""
    return any(isinstance(module, Saca) and module.gate for module in model.modules())


def build_gate_map(model: Model, codec: Codec, graph: Graph, text: str) -> GateMap:
    """Return the gate of each node of `graph` at each word of `text`.

    A step attends only to earlier tokens, so teacher forcing a generated text reproduces the gates
    of its generation.
    """
    source = codec.encode(graph)
    ids = codec.encode_texts(graph, [text])[0].ids[:MAX_TEXT_TOKENS]
    log_gates = compute_token_gates(model, source, EncodedText(ids), codec.start).double().cpu()
    max_log_gates = log_gates.amax(1)
    fractions = (log_gates - max_log_gates[:, None]).exp()
    nodes = _list_nodes(model, graph, source)
    words = list(_iter_words(codec, graph, ids))
    return GateMap(
        nodes=[node.label for node in nodes],
        is_relation=[node.is_relation for node in nodes],
        words=[word for word, _ in words],
        shares=[
            [_round_significant(fractions[steps][:, node.columns].max()) for _, steps in words]
            for node in nodes
        ],
        largest=[_round_significant(max_log_gates[steps].exp().mean()) for _, steps in words],
        pruned_below=PRUNED_BELOW,
    )


@torch.inference_mode()
def compute_token_gates(
    model: Model, source: EncodedGraph, target: EncodedText, start: int
) -> Tensor:
    """Return the log gates [T, N] of a model with gates, under teacher forcing of `target`."""
    (head,) = (module for module in model.eval().modules() if isinstance(module, Saca))
    outputs: list[Tensor] = []  # One for the complete text, or one per step for GraphWriter.
    with head.register_forward_hook(lambda _, __, output: outputs.append(output[1][0])):
        model(
            GraphBatch.from_sources([source], model.device),
            TextBatch.from_targets([target], start, model.device),
        )
    return torch.cat(outputs)


def _list_nodes(model: Model, graph: Graph, source: EncodedGraph) -> list[_Node]:
    """Return the nodes of `graph` that `source` contains, in linearisation order."""
    labels = {(piece.entity, piece.triple): piece.text for piece in linearize_graph(graph).pieces}
    labels.pop((NO_INDEX, NO_INDEX), None)
    node_keys = list(zip(source.entity, source.triple, strict=True))
    if isinstance(model, GraphWriter):  # A global node, the entities, and each relation twice.
        entities = [key for key in labels if key[0] != NO_INDEX][: 1 + max(source.entity)]
        relations = [key for key in labels if key[1] != NO_INDEX][: len(source.heads)]
        node_keys = [(NO_INDEX, NO_INDEX), *entities, *relations, *relations]
    columns = defaultdict(list)
    for column, key in enumerate(node_keys):
        columns[key].append(column)
    return [
        _Node(text, key[1] != NO_INDEX, columns[key])
        for key, text in labels.items()
        if key in columns
    ]


def _iter_words(codec: Codec, graph: Graph, ids: Sequence[int]) -> Iterator[tuple[str, list[int]]]:
    """Yield each word or copied name of `ids`, with the decoding steps that produced it."""
    texts = [codec.decode(graph, ids[:end]) for end in range(len(ids) + 1)]
    steps: dict[int, list[int]] = {}
    # A token that adds no text, such as a space, belongs to the next word.
    pending_steps: list[int] = []
    for step in range(len(ids)):
        pending_steps.append(step)
        previous_word_count = len(texts[step].split())
        word_count = len(texts[step + 1].split())
        if word_count and texts[step] != texts[step + 1]:
            word_index = previous_word_count if word_count > previous_word_count else max(steps)
            steps.setdefault(word_index, []).extend(pending_steps)
            pending_steps = []
    words = texts[-1].split()
    starts = sorted(steps)
    for start, end in zip(starts, [*starts[1:], len(words)], strict=False):
        yield " ".join(words[start:end]), steps[start]


def _round_significant(value: Tensor) -> float:
    """Return the scalar `value` rounded to three significant digits."""
    return float(f"{value.item():.3g}")
