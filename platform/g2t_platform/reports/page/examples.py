"""Builds the JSON data that the page's scripts display: examples with outputs, and gate maps."""

from dataclasses import asdict
from typing import Any

import numpy as np

from g2t_core.checking.rules import check_rules
from g2t_core.graph import Graph
from g2t_core.graph.levi import build_levi_graph
from g2t_core.metrics.bleu import bleu_from_statistics
from g2t_platform.reports.example_results import ExampleResults
from g2t_platform.reports.experiments import Experiment

MAX_OUTPUTS = 40_000
"""Above this number of outputs, the page keeps the examples on which the systems differ most."""


def build_example_data(example_results: ExampleResults, gate_numbers: list[int]) -> dict[str, Any]:
    """Return the data of the example browser.

    Args:
        example_results: The scored items and each system's outputs.
        gate_numbers: The numbers of the graphs that have a gate map. They are always kept.
    """
    entries = example_results.experiment.featured_rows
    numbers = np.array(example_results.rows) + 1
    # Smoothed whatever the protocol, because most single sentences would otherwise score 0.
    bleu = np.array(
        [
            [bleu_from_statistics(row[None], "sacrebleu") for row in first_seed_counts]
            for first_seed_counts in (example_results.counts[entry][0] for entry in entries)
        ]
    )
    has_gates = np.isin(numbers, gate_numbers)
    priorities = np.where(has_gates, np.inf, np.ptp(bleu, axis=0))
    kept_indices = np.argsort(-priorities, kind="stable")[: MAX_OUTPUTS // len(entries)]
    examples = []
    for index in sorted(kept_indices):
        item = example_results.items[index]
        outputs = [example_results.outputs[entry][index] for entry in entries]
        omitted = {
            output: check_rules(item.graph, output).omitted_values for output in set(outputs)
        }
        examples.append(
            {
                "number": int(numbers[index]),
                **_build_graph_data(item.graph),
                "references": [text.raw for text in item.references],
                "outputs": outputs,
                "bleu": bleu[:, index].round(1).tolist(),
                "omitted": [omitted[output] for output in outputs],
            }
        )
    return {
        "systems": [{"name": entry.label, "seed": entry.results[0].seed} for entry in entries],
        "examples": examples,
        "item_count": len(example_results.items),
        "graph_count": len(example_results.evaluation_split.examples),
        "gate_numbers": numbers[has_gates].tolist(),
        "absence_reasons": _list_absence_reasons(example_results, len(examples)),
    }


def build_gate_data(
    experiment: Experiment, example_results: ExampleResults | None
) -> list[dict[str, Any]]:
    """Return the gate maps of each featured system's first seed.

    A system's largest graph comes first, because it has the most nodes to prune.
    """
    return [
        {
            "system": entry.label,
            "seed": entry.results[0].seed,
            "number": _find_example_number(example_results, index),
            **asdict(gate_map),
        }
        for entry in experiment.featured_rows
        for index, gate_map in sorted(
            entry.results[0].result.gates, key=lambda pair: -len(pair[1].nodes)
        )
    ]


def _find_example_number(example_results: ExampleResults | None, graph_index: int) -> int:
    """Return the number of the example that shows the split's graph at `graph_index`.

    A protocol that merges equal graphs lists them under the number of the last one.
    """
    if example_results and graph_index not in example_results.rows:
        graph = example_results.evaluation_split.examples[graph_index].graph
        for item, index in zip(example_results.items, example_results.rows, strict=True):
            if item.graph == graph:
                return index + 1
    return graph_index + 1


def _list_absence_reasons(example_results: ExampleResults, example_count: int) -> list[str]:
    """Return a sentence for each reason that some of the split's graphs are not on the page."""
    experiment = example_results.experiment
    split = example_results.split
    item_count = len(example_results.items)
    reasons = []
    if experiment.is_sample(split):
        reasons.append(f"Only {experiment.format_scored_graphs(split)} was scored.")
    if item_count < experiment.first_trial.graphs[split]:
        reasons.append(
            f"Protocol {example_results.protocol} merges equal graphs under the last one's number."
        )
    if example_count < item_count:
        reasons.append(
            f"The page holds {example_count:,} of {item_count:,} examples, keeping those on "
            "which the systems differ most."
        )
    return reasons


def _build_graph_data(graph: Graph) -> dict[str, Any]:
    """Return the node labels of `graph`, and its edges as (head index, relation, tail index).

    Edges refer to nodes by index, because the labels of an AMR can repeat.

    >>> _build_graph_data(Graph((("Ada", "born in", "Oslo"),), ("Bo",)))
    {'nodes': ['Ada', 'Oslo', 'Bo'], 'edges': [(0, 'born in', 1)]}
    """
    if not graph.amr:
        name_indices = {name: index for index, name in enumerate(graph.names)}
        edges = [
            (name_indices[head], relation, name_indices[tail])
            for head, relation, tail in graph.triples
        ]
        title = {"title": graph.title} if graph.title else {}
        return {"nodes": list(name_indices), "edges": edges} | title
    levi = build_levi_graph(graph)
    endpoints = (node for head, _, tail in levi.links for node in (head, tail))
    indices = {node: index for index, node in enumerate(dict.fromkeys((0, *endpoints)))}
    edges = [(indices[head], levi.labels[role], indices[tail]) for head, role, tail in levi.links]
    return {"nodes": [levi.labels[node] for node in indices], "edges": edges}
