"""The exact diameter of an undirected graph, without a breadth-first search from every node.

A tree takes two searches. A graph with cycles and long paths takes a few more, because few nodes
lie on most of those paths. A graph with only short paths takes one bit-parallel pass over its
edges for each unit of its diameter.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from itertools import accumulate
from operator import or_
from random import Random
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)

# A search with its bookkeeping takes about as long as this many bit-parallel passes.
_PASSES_PER_SEARCH = 3


def compute_diameter(edges: Iterable[tuple[Node, Node]]) -> int:
    """Return the length of the longest shortest path within any connected component.

    >>> compute_diameter([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d"), ("x", "y")])
    2
    """
    neighbours = defaultdict(list)
    for head, tail in edges:
        neighbours[head].append(tail)
        neighbours[tail].append(head)
    diameter = 0
    visited: set[Node] = set()
    for node in neighbours:
        if node not in visited:
            distances = _compute_distances(neighbours, node)
            visited.update(distances)
            diameter = max(diameter, _compute_component_diameter(neighbours, distances))
    return diameter


def _compute_component_diameter(
    neighbours: Mapping[Node, list[Node]], distances: dict[Node, int]
) -> int:
    """Return the diameter of one component, given the `distances` from one of its nodes."""
    farthest, eccentricity = next(reversed(distances.items()))
    if sum(map(len, map(neighbours.__getitem__, distances))) == 2 * (len(distances) - 1):
        # In a tree, the farthest node from any node is an end of a longest path.
        return max(_compute_distances(neighbours, farthest).values())
    indices = {node: index for index, node in enumerate(distances)}
    adjacency = {indices[node]: [indices[other] for other in neighbours[node]] for node in indices}
    diameter = _search_from_landmarks(adjacency, eccentricity // _PASSES_PER_SEARCH)
    return diameter or _search_from_all_nodes(adjacency)


def _search_from_landmarks(adjacency: dict[int, list[int]], max_searches: int) -> int | None:
    """Return a connected graph's diameter, or None if `max_searches` searches do not prove it.

    A search from a landmark gives a lower bound on the diameter, and resolves each pair of nodes
    whose path through the landmark is no longer than that bound.
    """
    if not max_searches:
        return None
    # For each node, the bitset of the nodes with which it forms an unresolved pair.
    unresolved = dict.fromkeys(adjacency, (1 << len(adjacency)) - 1)
    # Weighted by degree, without leaves. The choice affects the time, never the result.
    inner_nodes = [node for node, others in adjacency.items() for _ in others[1:]]
    random = Random(0)
    lower_bound = 0
    landmark = len(adjacency) - 1
    for search_index in range(max_searches):
        distances = _compute_distances(adjacency, landmark)
        lower_bound = max(lower_bound, *distances.values())
        layers = [0] * (lower_bound + 2)
        for node in unresolved:
            layers[distances[node]] |= 1 << node
        # too_far[d] holds the nodes that are more than `lower_bound - d` from the landmark.
        too_far = list(accumulate(reversed(layers), or_))
        unresolved = {
            node: remaining
            for node, partners in unresolved.items()
            if (remaining := partners & too_far[distances[node]])
        }
        if not unresolved:
            return lower_bound
        # A distant node raises the bound, and a hub or a random node lies on many long paths.
        if search_index == 1:
            landmark = max(adjacency, key=lambda node: len(adjacency[node]))
        elif search_index % 2:
            landmark = random.choice(inner_nodes)
        else:
            landmark = max(unresolved, key=distances.__getitem__)
    return None


def _search_from_all_nodes(adjacency: dict[int, list[int]]) -> int:
    """Return a connected graph's diameter by growing each node's bitset of reached nodes."""
    all_nodes = (1 << len(adjacency)) - 1
    reached = [1 << node for node in adjacency]
    pending = list(adjacency) if len(adjacency) > 1 else []
    pass_count = 0
    while pending:
        previous = reached.copy()
        for node in pending:
            for other in adjacency[node]:
                reached[node] |= previous[other]
        pending = [node for node in pending if reached[node] != all_nodes]
        pass_count += 1
    return pass_count


def _compute_distances(neighbours: Mapping[Node, list[Node]], source: Node) -> dict[Node, int]:
    """Return the distance from `source` to each node that it reaches, in increasing order."""
    distances = {source: 0}
    queue = [source]
    for node in queue:
        for other in neighbours[node]:
            if other not in distances:
                distances[other] = distances[node] + 1
                queue.append(other)
    return distances
