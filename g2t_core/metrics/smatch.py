"""Smatch (Cai and Knight, 2013): the triples two AMRs share under the best variable mapping.

The usual program uses hill climbing from random mappings, so its score varies and can be too low.
Here the best mapping is the optimum of an integer program.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import penman


@dataclass(frozen=True, slots=True)
class SmatchTriples:
    """An AMR's triples, in Smatch's normal form."""

    labels: tuple[tuple[str, str, str], ...] = ()
    """(variable, role, concept or constant)"""
    edges: tuple[tuple[str, str, str], ...] = ()
    """(variable, role, variable)"""

    def __len__(self) -> int:
        return len(self.labels) + len(self.edges)


_NOT_INVERSES = (":consist-of", ":prep-on-behalf-of", ":prep-out-of")


def normalize_triples(amr: penman.Graph) -> SmatchTriples:
    """Return the triples of `amr` in lower case, unquoted, and with inverse roles reversed.

    >>> normalize_triples(penman.decode('(b / Boy :name "Al" :ARG0-of (r / run-02))')).edges
    (('r', ':arg0', 'b'),)
    """
    if amr.top is None:
        return SmatchTriples()
    variables = amr.variables()
    labels, edges = {(amr.top, "top", "")}, set()
    for source, role, target in amr.triples:
        role = role.lower()
        if role == ":instance" or target not in variables:
            labels.add((source, role, str(target).strip('"').lower()))
            continue
        target = str(target)
        while role.endswith("-of") and role not in _NOT_INVERSES:
            source, role, target = target, role.removesuffix("-of"), source
        if role == ":mod":
            source, role, target = target, ":domain", source
        edges.add((source, role, target))
    return SmatchTriples(tuple(sorted(labels)), tuple(sorted(edges)))


def count_shared_triples(first: SmatchTriples, second: SmatchTriples) -> int:
    """Return the number of matching triples under the best one-to-one mapping of variables.

    >>> first, second = (normalize_triples(penman.decode(amr)) for amr in (
    ...     "(w / want-01 :ARG0 (b / boy))", "(x / want-01 :ARG0 (y / girl))"))
    >>> count_shared_triples(first, second), len(first)
    (3, 4)
    """
    # The binary unknowns are pairs of variables, which score their number of equal labels, and
    # pairs of edges, which score 1.
    variables_by_label = defaultdict(list)
    for variable, role, value in second.labels:
        variables_by_label[role, value].append(variable)
    objective: Counter[tuple] = Counter(
        (variable, other)
        for variable, role, value in first.labels
        for other in variables_by_label[role, value]
    )
    # An edge has at most one partner that ends at a given variable, and only if that variable
    # is mapped to its own endpoint.
    edge_pairs_by_endpoint = defaultdict(list)
    for edge in first.edges:
        for partner in second.edges:
            if edge[1] == partner[1]:
                objective[edge, partner] = 1
                for end in (0, 2):
                    ends = edge[end], partner[end]
                    objective[ends] += 0  # Adds the unknown if it is new.
                    edge_pairs_by_endpoint[ends, (0, edge, end)].append((edge, partner))
                    edge_pairs_by_endpoint[ends, (1, partner, end)].append((edge, partner))
    # Each variable has at most one partner.
    pairs_by_variable = defaultdict(list)
    for pair in objective:
        if isinstance(pair[0], str):
            for side in (0, 1):
                pairs_by_variable[side, pair[side]].append(pair)
    constraints = [(dict.fromkeys(pairs, 1), 1) for pairs in pairs_by_variable.values()]
    constraints += [
        (dict.fromkeys(pairs, 1) | {ends: -1}, 0)
        for (ends, _), pairs in edge_pairs_by_endpoint.items()
    ]
    return _maximize_objective(objective, constraints) if objective else 0


def _maximize_objective(
    objective: dict[tuple, int], constraints: list[tuple[dict[tuple, int], int]]
) -> int:
    """Return the maximum of a linear `objective` over binary unknowns.

    Each constraint is the coefficients of a weighted sum of unknowns, and its upper bound.
    """
    from scipy.optimize import milp
    from scipy.sparse import coo_array

    column_indices = {unknown: index for index, unknown in enumerate(objective)}
    rows, columns, coefficients = np.array(
        [
            (row, column_indices[unknown], coefficient)
            for row, (terms, _) in enumerate(constraints)
            for unknown, coefficient in terms.items()
        ],
        dtype=np.int32,
    ).T
    upper_bounds = [upper_bound for _, upper_bound in constraints]
    solution = milp(
        [-value for value in objective.values()],
        integrality=1,
        bounds=(0, 1),
        constraints=(coo_array((coefficients, (rows, columns))), -np.inf, upper_bounds),
    )
    return round(-solution.fun)
