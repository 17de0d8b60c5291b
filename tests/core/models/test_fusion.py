"""The initialisation of the fusion models, and their sensitivity to the graph's edges."""

from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

from g2t_core.data.batch import GraphBatch
from g2t_core.graph import Graph
from g2t_core.models.building import build_model
from g2t_core.models.config import ModelConfig
from g2t_core.models.systems import SystemConfig
from g2t_core.training.train_config import TrainConfig
from g2t_core.training.update import Updater
from tests.support.model_pairs import CPU, EXAMPLES, build_batch, build_model_pair

TEXT_BRANCH_SYSTEMS = ["lge", "concat", "uga", "uta", "bdcc"]


def build_seeded_model(backbone, system, **settings):
    torch.manual_seed(0)
    return build_model(SystemConfig(system, backbone, ModelConfig(**settings)), EXAMPLES)


def encode_graph(model, source):
    return model.eval().part(model.backbone, GraphBatch.from_sources([source], model.device))


def compute_distance_from_backbone(model, codec):
    graphs, _ = build_batch(codec, EXAMPLES, CPU)[2]
    backbone_states = model.backbone.encode(graphs)
    return (model.part(model.backbone, graphs) - backbone_states).norm() / backbone_states.norm()


@pytest.mark.parametrize("backbone", ["t5", "bart"])
@pytest.mark.parametrize("system", TEXT_BRANCH_SYSTEMS)
def test_pass_through_output_is_close_to_backbone_output(backbones, backbone, system):
    # Each of the two layer norms costs a channel, and a tiny backbone has only 32.
    assert compute_distance_from_backbone(*build_seeded_model(backbones[backbone], system)) < 0.3


@pytest.mark.parametrize("system", TEXT_BRANCH_SYSTEMS)
def test_pass_through_is_preserved_at_high_learning_rate(backbones, system):
    model, codec = build_seeded_model(backbones["t5"], system)
    sources, targets, _ = build_batch(codec, EXAMPLES)
    updater = Updater(model, codec.start, TrainConfig(lr=2e-2), lambda_=0, seed=0)
    for step in range(3):
        updater(list(zip(sources, targets, strict=True)), step, lr=2e-2)
    assert compute_distance_from_backbone(model.eval(), codec) < 0.35


def test_pass_through_preserves_relative_state_norms(backbones):
    """The states of pre-trained BART differ in norm from token to token."""
    model, codec = build_seeded_model(backbones["bart"], "bdcc")
    graphs, _ = build_batch(codec, EXAMPLES, CPU)[2]
    h_t = model.backbone.encode(graphs) * torch.linspace(0.3, 1, len(graphs.ids))[:, None]
    fused = model.part.fuse(torch.randn_like(h_t), h_t, graphs.packing)
    assert fused[:20].norm() < 0.6 * fused[-20:].norm()


@pytest.mark.parametrize("system", TEXT_BRANCH_SYSTEMS[1:])
def test_random_start_output_is_far_from_backbone_output(backbones, system):
    assert (
        compute_distance_from_backbone(
            *build_seeded_model(backbones["bart"], system, fusion_start="random")
        )
        > 1
    )


@pytest.mark.parametrize("system", TEXT_BRANCH_SYSTEMS[1:])
def test_training_makes_graph_branch_sensitive_to_edges(backbones, system):
    model, codec = build_seeded_model(backbones["bart"], system)
    model.part.text_encoder.requires_grad_(False)  # It also uses edges; only the GAT may learn.
    source = codec.encode(Graph((("Al", "likes", "Bo"), ("Cy", "hates", "Di"))))
    rewired = replace(source, tails=source.tails[::-1])
    torch.testing.assert_close(encode_graph(model, source), encode_graph(model, rewired))
    initial_attention = model.part.graph_encoder.layers[0].att.clone()

    sources, targets, _ = build_batch(codec, EXAMPLES)
    updater = Updater(model, codec.start, TrainConfig(), lambda_=0, seed=0)
    for step in range(5):
        updater(list(zip(sources, targets, strict=True)), step, lr=1e-2)

    assert not torch.equal(initial_attention, model.part.graph_encoder.layers[0].att)
    assert F.l1_loss(encode_graph(model, source), encode_graph(model, rewired)) > 1e-4


@pytest.mark.parametrize("system", ["lge", "ge", "sa_rgcn"])
@pytest.mark.parametrize(
    "triples",
    [
        [("Al", "likes", "Bo"), ("Al", "likes", "Al")],
        [("Al", "likes", "Bo"), ("Al", "likes", "Bo")],
        [("Al", "likes", "Bo"), ("Al", "hates", "Bo")],
    ],
    ids=["self loop", "repeat", "parallel"],
)
@pytest.mark.parametrize("dropped_triple", [0, 1])
def test_removing_edges_of_any_triple_changes_entity_state(
    backbones, system, triples, dropped_triple
):
    """The token ids stay the same, so only the edges can cause the change."""
    pair = build_model_pair(backbones["bart"], system)
    source = pair.codec.encode(Graph(tuple(triples)))
    without_edges = replace(
        source, triple=[-1 if t == dropped_triple else t for t in source.triple]
    )
    head = source.entity.index(0)
    assert (
        F.l1_loss(
            encode_graph(pair.model, source)[head], encode_graph(pair.model, without_edges)[head]
        )
        > 1e-4
    )
