"""Five model-written examples with edge cases: self loops, repeats, rare letters and AMR."""

from collections.abc import Sequence

import torch

from g2t_core.data.batch import GraphBatch, TextBatch
from g2t_core.data.codec import Codec, EncodedGraph, EncodedText
from g2t_core.data.records import coerce_graph
from g2t_core.graph import Example, Graph

EXAMPLES = [
    Example(Graph((("Ada", "job", "pilot"),)), ("Ada is a pilot.",)),
    Example(
        Graph((("Bo", "friend", "Bo"), ("Bo", "home", "Ur"), ("Bo", "home", "Ur"))),
        ("Bo, of Ur, is his own friend.",),
    ),
    Example(
        Graph((("Cy", "mayor", "Łęg"), ("Cy", "born", "Łęg")), entities=("Ox",), title="Cy"),
        ("Łęg has Cy as mayor.",),
    ),
    Example(
        coerce_graph("(w / want-01 :ARG0 (b / boy) :ARG1 (g / go-02 :ARG0 b))"), ("A boy goes",)
    ),
    Example(coerce_graph("(r / rain-01)"), ("It rains.",)),
]
GRAPHS = [example.graph for example in EXAMPLES]
TEXTS = [example.texts[0] for example in EXAMPLES]


def collate_examples(
    codec: Codec, examples: Sequence[Example], device: torch.device
) -> tuple[list[EncodedGraph], list[EncodedText], tuple[GraphBatch, TextBatch]]:
    """Return the encoded graphs, their encoded first texts, and both as a pair of batches."""
    sources = [codec.encode(example.graph) for example in examples]
    targets = [codec.encode_texts(example.graph, example.texts)[0] for example in examples]
    batch = (
        GraphBatch.from_sources(sources, device),
        TextBatch.from_targets(targets, codec.start, device),
    )
    return sources, targets, batch
