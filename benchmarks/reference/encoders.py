"""Adapters, JointGT's aggregation and the BDCC fusion, over padded states [B, N, d]."""

from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.func import functional_call
from torch_geometric.nn import GATv2Conv, RGCNConv

from benchmarks.reference.inputs import PaddedInputs
from benchmarks.reference.saca import apply_linear


@cache
def _get_cached_layer(layer_class: Any, *arguments: Any) -> nn.Module:
    """Return a library layer, to be called with other weights through `functional_call`."""
    return layer_class(*arguments)


def _apply_dropout(module: nn.Dropout, x: Tensor) -> Tensor:
    """Apply torch's dropout with the rate and mode of `module`."""
    return F.dropout(x, module.p, module.training)


def apply_adapter(module: Any, x: Tensor, edges: tuple[Tensor, Tensor] | None = None) -> Tensor:
    """Apply an FFN adapter, or a structural one through `RGCNConv` (SACA paper, Eqs. 1-3)."""
    normed = module.norm(x)
    d, m = module.up.weight.shape
    if hasattr(module, "bias"):
        assert edges is not None
        matrices = module.down.weight.view(3, m, d).mT
        weights = {"weight": matrices[:2], "root": matrices[2], "bias": module.bias}
        hidden = functional_call(
            _get_cached_layer(RGCNConv, d, m, 2), weights, (normed.flatten(0, 1), *edges)
        )
        hidden = F.elu(hidden).unflatten(0, x.shape[:2])
    else:
        hidden = F.relu(apply_linear(module.down, normed))
    return x + apply_linear(module.up, _apply_dropout(module.dropout, hidden))


def build_entity_structure(inputs: PaddedInputs) -> tuple[Tensor, Tensor, Tensor]:
    """Return the entity tokens [B, E, N], the triple tokens [B, R, N], and the attention mask.

    The mask [B, E, E, 1 + R] marks which entity attends to which, through which triple. Index 0 of
    its last axis means no triple.
    """
    sources = inputs.sources
    B, N = inputs.ids.shape
    E = 1 + max(max(0, *source.entity) for source in sources)
    R = max(1, *(len(source.heads) for source in sources))
    entities = torch.zeros(B, E, N)
    triples = torch.zeros(B, R, N)
    pairs = torch.zeros(B, E, E, 1 + R, dtype=torch.bool)
    for b, source in enumerate(sources):
        token_count = len(source.ids)
        entities[b, :, :token_count] = torch.tensor(source.entity) == torch.arange(E)[:, None]
        triples[b, :, :token_count] = torch.tensor(source.triple) == torch.arange(R)[:, None]
        pairs[b, :, entities[b].any(-1), 0] = True
        for r, (head, tail) in enumerate(zip(source.heads, source.tails, strict=True)):
            if r in source.triple and tail in source.entity:
                pairs[b, head, tail, [0, 1 + r]] = torch.tensor([False, True])
    device = inputs.ids.device
    return entities.to(device), triples.to(device), pairs.to(device)


def apply_aggregation(module: Any, x: Tensor, structure: tuple[Tensor, Tensor, Tensor]) -> Tensor:
    """Apply JointGT's aggregation, with a score for every pair of entities and every triple."""
    entity_tokens, triple_tokens, pairs = structure
    z, r = (
        membership.to(x.dtype) @ x / membership.sum(-1, True).clamp(min=1)
        for membership in (entity_tokens, triple_tokens)
    )
    q, k, v = (
        apply_linear(projection, z).unflatten(-1, (module.head_count, -1))
        for projection in (module.query, module.key, module.value)
    )
    r_k, r_v = (
        F.pad(apply_linear(projection, r), (0, 0, 1, 0)).unflatten(-1, (module.head_count, -1))
        for projection in (module.relation_key, module.relation_value)
    )
    scores = torch.einsum("bihc,bjrhc->bhijr", q, k[:, :, None] + r_k[:, None]) / q.shape[-1] ** 0.5
    alpha = scores.masked_fill(~pairs[:, None], -1e9).flatten(3).softmax(-1)
    alpha = _apply_dropout(module.dropout, alpha).view_as(scores)
    mixed = torch.einsum("bhijr,bjrhc->bihc", alpha, v[:, :, None] + r_v[:, None]).flatten(2)
    return x + entity_tokens.mT.to(x.dtype) @ apply_linear(module.output, mixed)


def apply_graph_encoder(module: Any, embeddings: Tensor, edge_index: Tensor) -> Tensor:
    """Apply the residual GATv2 layers through `GATv2Conv` (BDCC paper, Eqs. 7-10)."""
    x = module.norm(embeddings).flatten(0, 1)
    edges = edge_index.unique(dim=1)
    for layer in module.layers:
        reference_layer = _get_cached_layer(GATv2Conv, x.shape[1], layer.out_channels, layer.heads)
        x = x + F.elu(functional_call(reference_layer, dict(layer.named_parameters()), (x, edges)))
    return x.view_as(embeddings)


def apply_cross_attention(module: Any, queries: Tensor, other: Tensor, mask: Tensor) -> Tensor:
    """Attend from `queries` to `other` through `nn.MultiheadAttention`."""
    projections = module.query, module.key, module.value
    weights = {
        "in_proj_weight": torch.cat([projection.weight for projection in projections]),
        "in_proj_bias": torch.cat([projection.bias for projection in projections]),
        "out_proj.weight": module.output.weight,
        "out_proj.bias": module.output.bias,
    }
    reference_layer = _get_cached_layer(
        nn.MultiheadAttention, other.shape[-1], module.head_count, module.dropout.p
    )
    keys = other.transpose(0, 1)
    arguments = queries.transpose(0, 1), keys, keys, mask == 0, False
    output, _ = functional_call(reference_layer.train(module.training), weights, arguments)
    return output.transpose(0, 1)


def apply_fusion(module: Any, h_g: Tensor, h_t: Tensor | None, mask: Tensor) -> Tensor:
    """Combine the graph states `h_g` and the text states `h_t` (BDCC paper, Eqs. 11-19)."""
    branches = [h_g] if h_t is None else [h_g, h_t]
    if module.graph_attends:  # Eqs. 11-14
        projected = (
            apply_linear(module.project_graph, h_g),
            apply_linear(module.project_text, branches[1]),
        )
        a_1 = apply_cross_attention(module.graph_attends.attention, *projected, mask)
        branches[0] = module.graph_attends.norm(a_1 + h_g)
    if module.text_attends:  # Eqs. 15-17
        graph = apply_linear(module.project_graph, h_g)
        a_2 = apply_cross_attention(module.text_attends.attention, branches[1], graph, mask)
        branches[1] = module.text_attends.norm(a_2 + branches[1])
    concatenated = torch.cat(branches, dim=-1)  # Eqs. 18-19
    refined = apply_linear(module.down, F.gelu(apply_linear(module.up, concatenated)))
    return apply_linear(module.output, module.norm(refined))
