"""Compares the models with transformers, PyTorch Geometric and the papers' literal equations."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from g2t_core.graph import Example, Graph
from g2t_core.models import saca, transformer
from tests.support.model_pairs import (
    EXAMPLES,
    assert_models_agree,
    build_batch,
    build_model_pair,
    compute_gradients,
)

ADAPTERS = ["adapt", "sa_rgcn", "saca", "saca_dgp", "saca_dgp_ffn"]
FUSIONS = ["lge", "ge", "concat", "uga", "uta", "bdcc"]
SMALL_WIDTHS = {"adapter_width": 12, "saca_width": 20}


@pytest.mark.parametrize("backbone", ["t5", "bart"])
@pytest.mark.parametrize("system", ["finetune", *ADAPTERS, *FUSIONS])
def test_outputs_and_gradients_match_reference(backbones, backbone, system):
    gradients = assert_models_agree(build_model_pair(backbones[backbone], system, **SMALL_WIDTHS))
    added = [name for name in gradients if not name.startswith("backbone.")]
    # A key's bias shifts all scores of a softmax equally, so its gradient is zero.
    assert [
        name for name in added if not gradients[name].any() and not name.endswith("key.bias")
    ] == []


@pytest.mark.parametrize("system", ["finetune", "saca_dgp"])
def test_gated_t5_matches_reference(backbones, system):
    assert_models_agree(build_model_pair(backbones["t5_gated"], system, **SMALL_WIDTHS))


@pytest.mark.parametrize("system", ["saca", "saca_dgp"])
@pytest.mark.parametrize("depth", [1, 3, 4])
def test_saca_matches_reference_at_any_depth(backbones, system, depth):
    assert_models_agree(
        build_model_pair(backbones["t5"], system, saca_layers=depth, **SMALL_WIDTHS)
    )


@pytest.mark.parametrize("tile_elements", [1, 32 * 100, 32 * 1000])
def test_saca_matches_reference_at_any_tile_size(backbones, monkeypatch, tile_elements):
    monkeypatch.setattr(saca, "TILE_ELEMENTS", {"cpu": tile_elements})
    monkeypatch.setattr(saca, "RECOMPUTE_THRESHOLD", 32 * 300)
    assert_models_agree(build_model_pair(backbones["t5"], "saca_dgp", **SMALL_WIDTHS))


@pytest.mark.parametrize("backbone", ["t5", "bart"])
@pytest.mark.parametrize("threshold", [0, 1 << 30])
@pytest.mark.parametrize("training", [False, True])
def test_per_graph_and_batched_attention_match_reference(
    backbones, monkeypatch, backbone, threshold, training
):
    monkeypatch.setattr(transformer, "PER_GRAPH_ATTENTION_THRESHOLD", threshold)
    # This rate selects the dropout code path, but is too small to drop anything.
    pair = build_model_pair(backbones[backbone], "bdcc", dropout=1e-9)
    pair.model.train(training)
    assert_models_agree(pair)


def test_underflowing_gates_match_reference(backbones):
    pair = build_model_pair(backbones["t5"], "saca_dgp", **SMALL_WIDTHS)
    with torch.no_grad():
        pair.model.head.gate.score.weight *= 200
    _, _, batch = build_batch(pair.codec, EXAMPLES[:1])
    assert pair.model.teacher_force(*batch)[1].exp().min() == 0
    assert_models_agree(pair)


@pytest.mark.parametrize("backbone", ["t5", "bart"])
@pytest.mark.parametrize("system", ["lge", "ge", "bdcc"])
def test_fusion_with_saca_head_matches_reference(backbones, backbone, system):
    pair = build_model_pair(backbones[backbone], system, head="saca_dgp", **SMALL_WIDTHS)
    assert assert_models_agree(pair)["head.gate.score.weight"].any()


@pytest.mark.parametrize("max_tokens", [9, 30, 45])
def test_truncated_graphs_match_reference(backbones, max_tokens):
    assert_models_agree(
        build_model_pair(
            backbones["t5"], "bdcc", max_tokens=max_tokens, head="saca", **SMALL_WIDTHS
        )
    )


def test_activation_checkpointing_preserves_gradients_under_dropout(backbones):
    pair = build_model_pair(backbones["t5"], "saca_dgp", **SMALL_WIDTHS)
    model = pair.model.train()
    gradients = []
    for recompute in (False, True):
        model.backbone.encoder.recompute = model.backbone.decoder.recompute = recompute
        torch.manual_seed(1)
        gradients.append(compute_gradients(model, model(*build_batch(pair.codec, EXAMPLES)[2]).nll))
    torch.testing.assert_close(*gradients)


entity_names = st.sampled_from(["Al", "Bea Cox", "7", "Ærø"])
triple_lists = st.lists(
    st.tuples(entity_names, st.sampled_from(["is", "lives in"]), entity_names),
    min_size=1,
    max_size=4,
)


@settings(max_examples=12)
@given(st.lists(triple_lists, min_size=1, max_size=3))
def test_random_graphs_match_reference(backbones, batch):
    examples = [Example(Graph(tuple(triples)), (" ".join(triples[0]),)) for triples in batch]
    assert_models_agree(
        build_model_pair(backbones["bart"], "bdcc", head="saca_dgp", **SMALL_WIDTHS), examples
    )
