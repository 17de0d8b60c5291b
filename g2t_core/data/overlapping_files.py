"""Merges the files of one split, so that a graph that is in several of them is counted once."""

import logging
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from g2t_core.graph import Example, Graph

MAX_INCIDENTAL_FRACTION = 0.05
"""The fraction of a file that may repeat other files, as in WebNLG's per-category files."""
log = logging.getLogger(__name__)


def merge_files(files: Mapping[Path, Sequence[Example]]) -> tuple[Example, ...]:
    """Return the examples of `files` in order, except those that repeat another file's.

    An example is a repeat if a file with more texts has its graph and all its texts. If every
    graph of a file is in such files, the texts that it adds become further references. Repeats
    within one file, and incidental ones between files, are part of the dataset and are kept.
    """
    if len(files) == 1:
        return tuple(*files.values())
    kept_examples: dict[Path, list[Example]] = {path: [] for path in files}
    locations: dict[Hashable, tuple[Path, int]] = {}
    known_texts: dict[Hashable, set[str]] = defaultdict(set)
    for path in sorted(files, key=lambda path: _count_content(files[path]), reverse=True):
        keyed_examples = [(_get_graph_key(example.graph), example) for example in files[path]]
        is_subset = all(key in locations for key, _ in keyed_examples)
        repeats = {
            index: (key, example)
            for index, (key, example) in enumerate(keyed_examples)
            if key in locations and (is_subset or known_texts[key].issuperset(example.texts))
        }
        if len(repeats) > MAX_INCIDENTAL_FRACTION * len(keyed_examples):
            _warn_of_repeats(
                path, len(keyed_examples), [locations[key][0] for key, _ in repeats.values()]
            )
            keyed_examples = [
                pair for index, pair in enumerate(keyed_examples) if index not in repeats
            ]
            for key, example in repeats.values():
                other_path, index = locations[key]
                other = kept_examples[other_path][index]
                new_texts = tuple(text for text in example.texts if text not in known_texts[key])
                kept_examples[other_path][index] = replace(other, texts=other.texts + new_texts)
                known_texts[key].update(new_texts)
        for index, (key, example) in enumerate(keyed_examples):
            kept_examples[path].append(example)
            locations.setdefault(key, (path, index))
            known_texts[key].update(example.texts)
    return tuple(example for examples in kept_examples.values() for example in examples)


def _warn_of_repeats(path: Path, graph_count: int, other_paths: Sequence[Path]) -> None:
    """Log that graphs of `path` are duplicates; `other_paths` has the other file of each."""
    log.warning(
        "%s: %d of its %d graph(s) are also in %s%s, and are counted once",
        path,
        len(other_paths),
        graph_count,
        other_paths[0].name,
        " or other files" if len(set(other_paths)) > 1 else "",
    )


def _count_content(examples: Sequence[Example]) -> tuple[int, int]:
    """Return the number of texts and the number of graphs."""
    return sum(len(example.texts) for example in examples), len(examples)


def _get_graph_key(graph: Graph) -> Hashable:
    """Return a key that is equal for graphs that differ only in the order of their triples."""
    return graph.amr or (tuple(sorted(graph.triples)), graph.entities, graph.title)
