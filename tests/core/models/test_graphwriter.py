"""GraphWriter's graph construction and copy mechanism."""

import torch

from g2t_core.data.batch import GraphBatch
from g2t_core.decoding.beam import DecodeConfig
from g2t_core.graph import Example, Graph
from g2t_core.models.building import build_model
from g2t_core.models.config import ModelConfig
from g2t_core.models.systems import SystemConfig
from tests.support.model_pairs import CPU, EXAMPLES, GRAPHS, build_batch, search_best_ids


def build_untrained_model(system="graphwriter"):
    torch.manual_seed(0)
    sizes = ModelConfig(graphwriter_width=16, graphwriter_layers=2, graphwriter_min_count=1)
    model, codec = build_model(SystemConfig(system, model=sizes), EXAMPLES)
    return model.eval(), codec


def test_graph_has_global_node_and_two_nodes_per_triple():
    model, codec = build_untrained_model()
    graph = Graph((("Al", "likes", "Bo"),), entities=("Cy",), title="On Al")
    nodes = model.graph(
        GraphBatch.from_sources([codec.encode(graph), codec.encode(GRAPHS[1])], CPU)
    )
    names = ["global", "Al", "Bo", "Cy", "forward", "inverse"]
    assert nodes.packing.lengths == [6, 1 + 2 + 2 * 3]
    rows = zip(names, nodes.adjacency[0], strict=False)
    assert {name: {names[u] for u in row.nonzero()} - {name} for name, row in rows} == {
        "global": {"Al", "Bo", "Cy"},
        "Al": {"global", "forward"},
        "forward": {"Bo"},
        "Bo": {"global", "inverse"},
        "inverse": {"Al"},
        "Cy": {"global"},
    }


def test_word_and_copy_probabilities_sum_to_one():
    model, codec = build_untrained_model()
    graphs, texts = build_batch(codec, EXAMPLES, CPU)[2]
    encoded, _ = model.encode(graphs)
    probs = model.compute_log_probs(
        encoded, torch.randn(len(texts.labels), 64), texts.packing
    ).exp()
    torch.testing.assert_close(probs.sum(-1), torch.ones(len(probs)))
    copyable_counts = (texts.packing.pad(probs)[:, 0, model.vocabulary_size :] > 0).sum(-1)
    assert copyable_counts.tolist() == [len(graph.names) for graph in GRAPHS]


def test_unknown_words_are_copied_without_placeholder_tokens():
    model, codec = build_untrained_model("graphwriter_saca_dgp")
    example = Example(Graph((("Zed Quill", "unheard of", "東京"),)), ("x",))
    graphs = build_batch(codec, [example], CPU)[2][0]
    first, second = (
        search_best_ids(model, graphs, codec, DecodeConfig(max_tokens=9)) for _ in range(2)
    )
    assert first == second
    text = codec.decode(example.graph, first[0])
    assert "<" not in text
    assert "Zed Quill" in text or "東京" in text
