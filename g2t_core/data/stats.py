"""Summary statistics of a corpus, for `g2t data stats`."""

from collections.abc import Sequence
from statistics import fmean

from g2t_core.data.corpus import Corpus
from g2t_core.data.overlap import flag_graphs_in_train
from g2t_core.graph import Example
from g2t_core.graph.properties import compute_graph_properties


def compute_corpus_statistics(corpus: Corpus) -> dict[str, dict[str, float | None]]:
    """Return the statistics of each split. Overlap with train is None without a train split."""
    train = corpus.splits.get("train")
    statistics = {}
    for split, examples in corpus.splits.items():
        overlap_count = sum(flag_graphs_in_train(examples, train)) if train else None
        statistics[split] = {
            **_compute_split_statistics(examples),
            "graphs_in_train": overlap_count,
            "facts_in_train": overlap_count,
        }
    return statistics


def _compute_split_statistics(examples: Sequence[Example]) -> dict[str, float | None]:
    """Return the counts of one split, and the mean and maximum of each size measure."""
    graphs = [example.graph for example in examples]
    texts = [text for example in examples for text in example.texts]
    graph_properties = [compute_graph_properties(graph) for graph in graphs]
    distributions = {
        "nodes": [properties.nodes for properties in graph_properties],
        "triples": [len(graph.triples) for graph in graphs],
        "size": [properties.size for properties in graph_properties],
        "diameter": [properties.diameter for properties in graph_properties],
        "reentrancies": [properties.reentrancies for properties in graph_properties],
        "words": [len(text.split()) for text in texts],
        "characters": [len(text) for text in texts],
    }
    statistics: dict[str, float | None] = {
        "graphs": len(graphs),
        "texts": len(texts),
        "entities": len({name for graph in graphs for name in graph.names}),
        "relations": len({relation for graph in graphs for _, relation, _ in graph.triples}),
    }
    for name, values in distributions.items():
        statistics[f"mean_{name}"] = round(fmean(values), 2) if values else None
        statistics[f"max_{name}"] = max(values, default=None)
    return statistics
