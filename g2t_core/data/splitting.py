"""Splits the examples of one file into train, dev and test."""

import hashlib
import unicodedata
from collections.abc import Sequence

from g2t_core.data.corpus import SPLITS
from g2t_core.data.overlap import GraphKey, compute_graph_key
from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph

HELD_OUT_FRACTION = 0.1
"""The fraction of distinct graphs in dev, and again in test."""
SEED = b"g2t-split-1"
"""Fixed, so that trials with different seeds are scored on the same graphs."""


def split_examples(examples: Sequence[Example], source: str) -> dict[str, tuple[Example, ...]]:
    """Split `examples` by a hash of their graphs, so that the file's order has no effect.

    Graphs with the same facts stay in one split. `source` names the file in errors.
    """
    keys = [compute_graph_key(example.graph) for example in examples]
    hashes: dict[GraphKey, list[bytes]] = {}
    for key, example in zip(keys, examples, strict=True):
        hashes.setdefault(key, []).append(_hash_graph(example.graph))
    distinct_keys = sorted(hashes, key=lambda key: min(hashes[key]))
    if len(distinct_keys) < len(SPLITS):
        raise UserError(
            f"{source}: train, dev and test need at least 3 distinct graphs, "
            f"not {len(distinct_keys)}"
        )
    held_out_count = max(1, round(HELD_OUT_FRACTION * len(distinct_keys)))
    # From opposite ends, so that adding graphs never moves one between dev and test.
    held_out = dict.fromkeys(distinct_keys[:held_out_count], "test")
    held_out |= dict.fromkeys(distinct_keys[-held_out_count:], "dev")
    assignments = list(zip(examples, (held_out.get(key, "train") for key in keys), strict=True))
    return {
        split: tuple(example for example, assigned in assignments if assigned == split)
        for split in SPLITS
    }


def _hash_graph(graph: Graph) -> bytes:
    """Return the hash that orders graphs. Any change to it moves graphs between users' splits."""
    facts = (*map("\0".join, graph.triples), *graph.names, graph.title)
    normalized_facts = {
        unicodedata.normalize("NFC", " ".join(fact.casefold().split())) for fact in facts
    }
    content = "\n".join(sorted(normalized_facts)).encode()
    return hashlib.blake2b(content, digest_size=16, key=SEED).digest()
