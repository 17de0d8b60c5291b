"""Measures what generation must know about a model's training data, for its manifest.

The string match here is independent of `g2t_core.checking`, whose edits must not retrain models.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from anyascii import anyascii

from g2t_core.graph import Example
from g2t_core.models.loading import Manifest
from g2t_core.training.evaluation import sample_indices

SAMPLE_SIZE = 500
OUTLIER_FRACTION = 0.05
"""The fraction of the graphs that may be larger than `max_graph_size`, and likewise smaller."""
MIN_STATED_FRACTION = 0.7
"""The value of `measure_stated_fraction` from which a task counts as stating its values."""

_WORD = re.compile(r"[a-z]+|[1-9]\d*")
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d),(?=\d{3})")


def add_task_profile(manifest: Manifest, examples: Sequence[Example]) -> Manifest:
    """Return `manifest` with the graph sizes and `states_values` of a sample of `examples`."""
    examples = [example for example in examples if example.texts]
    sample = [examples[index] for index in sample_indices(len(examples), SAMPLE_SIZE)]
    if not sample:
        return manifest
    sizes = sorted(max(1, len(example.graph.triples)) for example in sample)
    outlier_count = int(OUTLIER_FRACTION * len(sizes))
    return replace(
        manifest,
        states_values=measure_stated_fraction(sample) >= MIN_STATED_FRACTION,
        min_graph_size=sizes[outlier_count],
        median_graph_size=sizes[len(sizes) // 2],
        max_graph_size=sizes[-1 - outlier_count],
    )


def measure_stated_fraction(examples: Sequence[Example]) -> float:
    """Return the mean fraction of a graph's values that its first text states.

    >>> from g2t_core.graph import Graph
    >>> graph = Graph((("Ada Lund", "born", "1982-07-23"),))
    >>> texts = "Lund was born on 23 July 1982.", "Lund was born.", "Was Lund born on 23 July 1982?"
    >>> [measure_stated_fraction([Example(graph, (text,))]) for text in texts]
    [1.0, 0.5, 0.0]
    """
    return sum(map(_measure_example, examples)) / len(examples)


def _measure_example(example: Example) -> float:
    """Return the fraction of the graph's values of which the text has at least half the words.

    It is 0 for an example that is not a statement of facts, whatever words match: a question hides
    its answer, an AMR's concepts are paraphrased, and isolated entities are only keywords.
    """
    graph = example.graph
    text = example.texts[0]
    if graph.amr or graph.isolated_entities or anyascii(text).rstrip().endswith("?"):
        return 0.0
    text_words = _extract_words(text)
    value_words = [_extract_words(name) for name in graph.names]
    stated_count = sum(2 * len(words & text_words) >= len(words) for words in value_words)
    return stated_count / max(1, len(value_words))


def _extract_words(text: str) -> set[str]:
    """Return the words of `text` in lower-case ASCII, and its numbers without leading zeros."""
    return set(_WORD.findall(_THOUSANDS_SEPARATOR.sub("", anyascii(text).lower())))
