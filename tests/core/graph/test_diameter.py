import random
import time

import networkx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from g2t_core.graph.diameter import compute_diameter


def build_ring(node_count):
    return [(node, (node + 1) % node_count) for node in range(node_count)]


@settings(max_examples=150)
@given(st.integers(1, 60), st.integers(0, 30), st.integers(0, 6), st.integers(0, 10**6))
def test_ring_with_trees_and_chords_matches_networkx(ring_size, tree_size, chord_count, seed):
    rng = random.Random(seed)
    node_count = ring_size + tree_size
    edges = build_ring(ring_size)
    edges += [(node, rng.randrange(node)) for node in range(ring_size, node_count)]
    edges += [(rng.randrange(node_count), rng.randrange(node_count)) for _ in range(chord_count)]
    rng.shuffle(edges)
    assert compute_diameter(edges) == networkx.diameter(networkx.Graph(edges))


@pytest.mark.parametrize(
    ("build_edges", "expected"),
    [
        (lambda: build_ring(10_000), 5000),
        (lambda: build_ring(9999), 4999),
        (lambda: build_ring(5000) + [(node, -1 - node) for node in range(5000)], 2502),
        (lambda: networkx.circular_ladder_graph(3332).edges, 1667),
        (lambda: networkx.grid_2d_graph(70, 70).edges, 138),
        (lambda: networkx.hypercube_graph(10).edges, 10),
        (lambda: networkx.star_graph(10_000).edges, 2),
    ],
    ids=["even_ring", "odd_ring", "ring_with_leaves", "ladder", "grid", "hypercube", "star"],
)
def test_large_graph_is_exact_and_fast(build_edges, expected):
    edges = list(build_edges())
    start = time.thread_time()
    assert compute_diameter(edges) == expected
    assert time.thread_time() - start < 2
