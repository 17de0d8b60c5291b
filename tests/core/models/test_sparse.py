"""Compares `saca_dgp_sparse` with a literal version that deletes pruned nodes from the graph."""

from contextlib import ExitStack
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch_geometric.utils import subgraph

from benchmarks.reference import encoders
from benchmarks.reference.inputs import PaddedInputs
from benchmarks.reference.model import transform_outputs
from benchmarks.reference.saca import compute_contexts
from g2t_core.errors import UserError
from g2t_core.models import saca, transformer
from g2t_core.models.config import ModelConfig
from g2t_core.models.systems import SystemConfig
from tests.support.model_pairs import (
    DEVICE,
    EXAMPLES,
    build_batch,
    build_model_pair,
    compute_gradients,
)

LAMBDA = 0.01


def build_pruning_pair(backbone, **model_settings):
    """Build a model pair whose gate weights are large enough to prune some nodes."""
    pair = build_model_pair(
        backbone, "saca_dgp_sparse", adapter_width=12, saca_width=20, **model_settings
    )
    with torch.no_grad():
        pair.model.head.gate.node[1].weight *= 8
    return pair


def compute_reference_gates(gate, nodes, states):
    """Return each gate [steps, nodes] divided by the largest of its step."""
    keys, queries = (
        F.linear(F.layer_norm(x, x.shape[1:]), layers[1].weight)
        for x, layers in ((nodes, gate.node), (states, gate.context))
    )
    gates = torch.sigmoid((queries @ keys.T).double() / keys.shape[1] ** 0.5)
    return (gates / gates.amax(1, keepdim=True)).float()


def compute_reference_loss(pair, source, target):
    """Return the loss of one example on transformers' decoder, and its pruned gate count."""
    reference = pair.reference
    head = pair.model.head
    inputs = PaddedInputs.from_sources([source], reference.pretrained.config.pad_token_id, DEVICE)
    nodes = reference.encode(inputs)[0]
    labels = torch.tensor(target.ids, device=DEVICE)
    blocks = reference.list_blocks(reference.decoder)
    captured = {}
    middle_layer = len(blocks) // 2

    def capture_gates(x):
        captured["gates"] = compute_reference_gates(head.gate, nodes, x[0])
        return x

    def mask_pruned_nodes(module, arguments, keywords):
        bias = captured["gates"].log().masked_fill(captured["gates"] < 0.01, -torch.inf)[None, None]
        bias_keyword = "position_bias" if reference.is_t5 else "attention_mask"
        return arguments, keywords | {bias_keyword: bias}

    adapters = [partial(encoders.apply_adapter, adapter) for adapter in pair.model.part.decoder]
    with ExitStack() as hooks:
        hooks.enter_context(
            transform_outputs([*blocks, blocks[middle_layer - 1]], [*adapters, capture_gates])
        )
        for block in blocks[middle_layer:]:
            attention = block.layer[1].EncDecAttention if reference.is_t5 else block.encoder_attn
            hooks.enter_context(
                attention.register_forward_pre_hook(mask_pruned_nodes, with_kwargs=True)
            )
        ids = F.pad(labels[None, :-1], (1, 0), value=pair.codec.start)
        states = reference.decoder(ids, encoder_hidden_states=nodes[None], use_cache=False)[0][0]

    loss = 0
    (edges,) = inputs.edges
    in_node = torch.tensor(
        [max(indices) >= 0 for indices in zip(source.entity, source.triple, strict=True)]
    )
    for state, gates, label in zip(states, captured["gates"], labels, strict=True):
        is_kept = gates >= 0.01
        edge_index, edge_types = subgraph(is_kept, edges[:2], edges[2], relabel_nodes=True)
        subgraph_inputs = [nodes[is_kept]], [torch.cat([edge_index, edge_types[None]])]
        context = compute_contexts(
            head, *subgraph_inputs, [state[None]], [gates[is_kept].log()[None]]
        )
        loss += F.cross_entropy(pair.model.backbone.compute_logits(state + context), label[None])
        loss += LAMBDA * 10 * gates.sqrt().sum()
        if (is_copy_source := (inputs.ids[0] == label) & in_node.to(DEVICE)).any():
            loss -= 0.1 * (gates[is_copy_source].sum() / gates.sum()).log()
    return loss, int((captured["gates"] < 0.01).sum())


@pytest.mark.parametrize("backbone", ["t5", "bart"])
@pytest.mark.parametrize("is_tiled", [False, True])
def test_loss_and_gradients_match_reference(backbones, monkeypatch, backbone, is_tiled):
    if is_tiled:
        monkeypatch.setattr(saca, "TILE_ELEMENTS", {"cpu": 32 * 100})
        monkeypatch.setattr(saca, "RECOMPUTE_THRESHOLD", 32 * 300)
        monkeypatch.setattr(transformer, "PER_GRAPH_ATTENTION_THRESHOLD", 0)
    pair = build_pruning_pair(backbones[backbone])
    sources, targets, batch = build_batch(pair.codec, EXAMPLES)
    losses = pair.model(*batch)
    token_count = len(batch[1].labels)
    results = map(partial(compute_reference_loss, pair), sources, targets)
    reference_total, pruned_count = map(sum, zip(*results, strict=True))
    assert losses.gates[1] == pruned_count
    assert 0.1 < pruned_count / losses.gates[2] < 0.8
    assert losses.guidance > 0
    loss = losses.compute_total(LAMBDA) / token_count
    reference_loss = reference_total / token_count
    torch.testing.assert_close(loss, reference_loss, atol=1e-5, rtol=1e-5)
    gradients = compute_gradients(pair.model, loss)
    reference_gradients = compute_gradients(pair.model, reference_loss)
    torch.testing.assert_close(gradients, reference_gradients, atol=3e-5, rtol=2e-3)


def test_activation_checkpointing_preserves_gradients_through_gates(backbones):
    pair = build_pruning_pair(backbones["t5"], dropout=0)
    model = pair.model.train()
    gradients = []
    for recompute in (False, True):
        model.backbone.decoder.recompute = recompute
        losses = model(*build_batch(pair.codec, EXAMPLES)[2])
        gradients.append(compute_gradients(model, losses.compute_total(LAMBDA)))
    torch.testing.assert_close(*gradients)


def test_graphwriter_rejects_sparse_head():
    with pytest.raises(UserError, match="needs a backbone"):
        SystemConfig("graphwriter", model=ModelConfig(head="saca_dgp_sparse"))
