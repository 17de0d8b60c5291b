"""SACA and DGP with one joint graph per decoding step, all steps in one PyG batch."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.utils import scatter, softmax

from benchmarks.reference.inputs import DEFAULT, REVERSE


def apply_linear(layer: Any, x: Tensor) -> Tensor:
    """Apply the weights of `layer` with `F.linear`."""
    return F.linear(x, layer.weight, layer.bias)


def apply_saca(
    head: Any, nodes: Sequence[Tensor], edges: Sequence[Tensor], states: Sequence[Tensor]
) -> tuple[Tensor, Tensor]:
    """Return the context vector of every step of every graph, and the sum of all gates."""
    log_gates = [
        _compute_log_gates(head.gate, h, h_d) for h, h_d in zip(nodes, states, strict=True)
    ]
    penalty = torch.zeros((), device=nodes[0].device)
    if head.gate:
        penalty = torch.stack([graph_gates.exp().sum() for graph_gates in log_gates]).sum()
    return compute_contexts(head, nodes, edges, states, log_gates), penalty


def _compute_log_gates(gate: Any, h: Tensor, h_d: Tensor) -> Tensor:
    """Return log g [steps, nodes] (Eq. 7), or zeros if there is no `gate`."""
    if not gate:
        return h.new_zeros(len(h_d), len(h))
    hidden = apply_linear(gate.node, h) + apply_linear(gate.context, h_d)[:, None]
    return F.logsigmoid(apply_linear(gate.score, hidden.tanh())[..., 0])


def compute_contexts(
    head: Any,
    nodes: Sequence[Tensor],
    edges: Sequence[Tensor],
    states: Sequence[Tensor],
    log_gates: Sequence[Tensor],
) -> Tensor:
    """Return the context vectors of all `states`, by graph attention on the joint graphs.

    Each argument after `head` has one element per graph.
    """
    features = []
    joint_edges = []
    contexts = []
    start = 0
    for h, graph_edges, h_d in zip(nodes, edges, states, strict=True):
        n = len(h)
        step_count = len(h_d)
        node_indices = torch.arange(n, device=h.device)
        context = graph_edges.new_full((n,), n)
        from_context = torch.stack([context, node_indices, torch.full_like(node_indices, DEFAULT)])
        to_context = torch.stack([node_indices, context, torch.full_like(node_indices, REVERSE)])
        joint = torch.cat([graph_edges, from_context, to_context], dim=1)[:, None].repeat(
            1, step_count, 1
        )
        offsets = start + (n + 1) * torch.arange(step_count, device=h.device)
        joint[:2] += offsets[:, None]
        joint_edges.append(joint.flatten(1))
        contexts.append(offsets + n)
        start += (n + 1) * step_count
        copies = apply_linear(head.from_node, h).expand(step_count, -1, -1)
        features.append(torch.cat([copies, apply_linear(head.from_context, h_d)[:, None]], 1))
    x = torch.cat([graph_features.flatten(0, 1) for graph_features in features])
    gate = torch.cat([F.pad(graph_gates, (0, 1)).flatten() for graph_gates in log_gates])
    u, v, relation = torch.cat(joint_edges, dim=1)
    for layer in head.layers:
        # The last layer has no relation embeddings. Arbitrary ones show that they cancel.
        embeddings = getattr(layer, "relations", x.detach()[:2])
        keys = apply_linear(layer.key, x).index_select(0, u) + F.embedding(relation, embeddings)
        queries = apply_linear(layer.query, x).index_select(0, v)
        scores = (queries * keys).sum(-1) / x.shape[1] ** 0.5
        alpha = softmax(scores + gate[u], v, num_nodes=len(x))  # Eqs. 5 and 8
        messages = alpha[:, None] * apply_linear(layer.value, x).index_select(0, u)
        x = F.elu(scatter(messages, v, dim_size=len(x)))  # Eq. 6
    return apply_linear(head.output, x[torch.cat(contexts)])
