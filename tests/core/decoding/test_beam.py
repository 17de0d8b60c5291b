"""Compares the beam search with transformers' `generate`."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.operators import SynchronizationCounter
from g2t_core.data.batch import GraphBatch, TextBatch
from g2t_core.data.codec import EncodedText
from g2t_core.decoding.beam import DecodeConfig, _select_top_candidates, search_hypotheses
from g2t_core.models.decoder_state import SLOT_COUNT_INTERVALS
from g2t_core.models.linear import Linear
from g2t_core.training.train_config import TrainConfig
from g2t_core.training.update import Updater
from tests.support.model_pairs import EXAMPLES, build_batch, build_model_pair, search_best_ids


@pytest.fixture(scope="module", params=["t5 finetune", "bart finetune", "t5 saca_dgp", "bart bdcc"])
def undertrained_pair(request, backbones):
    """Return a partly trained pair, whose beams have similar scores and end at different steps."""
    backbone, system = request.param.split()
    pair = build_model_pair(
        backbones[backbone], system, perturb=False, adapter_width=16, saca_width=16
    )
    sources, targets, _ = build_batch(pair.codec, EXAMPLES)
    updater = Updater(pair.model, pair.codec.start, TrainConfig(), lambda_=1e-3, seed=0)
    step_count = 40 if system == "saca_dgp" else 25
    lr = 2e-2 if system == "saca_dgp" else 5e-3
    for step in range(step_count):
        updater(list(zip(sources, targets, strict=True)), step, lr)
    pair.reference.train(False)
    return pair


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"beams": 1},
        {"beams": 2, "length_penalty": 0.0},
        {"beams": 8, "length_penalty": 2.0},
        {"early_stopping": True},
        {"no_repeat_ngram": 1, "force_first": False},
        {"no_repeat_ngram": 3, "min_tokens": 20},
        {"max_tokens": 4},
    ],
    ids=str,
)
def test_beam_search_matches_transformers(undertrained_pair, settings):
    config = DecodeConfig(**{"max_tokens": 40} | settings)
    sources, _, (graphs, _) = build_batch(undertrained_pair.codec, EXAMPLES)
    actual = search_best_ids(undertrained_pair.model, graphs, undertrained_pair.codec, config)
    assert actual == undertrained_pair.reference.generate(sources, undertrained_pair.codec, config)


@torch.inference_mode()
def test_hypotheses_are_distinct_and_ranked_by_their_teacher_forced_scores(undertrained_pair):
    model, codec = undertrained_pair.model, undertrained_pair.codec
    config = DecodeConfig(max_tokens=40, force_first=False)
    sources, _, (graphs, _) = build_batch(codec, EXAMPLES)
    beams = search_hypotheses(model, graphs, codec, config, config.beams)
    graphs, _ = build_batch(codec, EXAMPLES)[2]  # A search compacts its batch in place.
    assert [beam[0] for beam in beams] == search_best_ids(model, graphs, codec, config)
    for source, beam in zip(sources, beams, strict=True):
        graph = GraphBatch.from_sources([source], model.device)
        texts = [
            TextBatch.from_targets([EncodedText(ids)], codec.start, model.device) for ids in beam
        ]
        losses = [model(graph, text).nll.item() / len(text.labels) for text in texts]
        assert len(set(map(tuple, beam))) == config.beams
        assert losses == pytest.approx(sorted(losses), abs=1e-4)


def test_fixture_graphs_finish_at_different_steps(undertrained_pair):
    graphs, _ = build_batch(undertrained_pair.codec, EXAMPLES)[2]
    texts = search_best_ids(
        undertrained_pair.model, graphs, undertrained_pair.codec, DecodeConfig(max_tokens=40)
    )
    assert len(set(map(len, texts))) > 1


@given(st.integers(10, 700), st.integers(1, 5), st.integers(0, 99))
def test_blockwise_top_k_equals_torch_topk(vocabulary_size, beam_count, seed):
    rng = torch.Generator().manual_seed(seed)
    log_probs = torch.randn(3, beam_count, vocabulary_size, generator=rng)
    scores = torch.randn(3, beam_count, generator=rng)
    totals, parents, tokens = _select_top_candidates(log_probs, scores, 10)
    expected = (log_probs + scores[..., None]).flatten(1).topk(10)
    assert torch.equal(totals, expected.values)
    assert torch.equal(parents * vocabulary_size + tokens, expected.indices)


@pytest.mark.parametrize("device_type, max_count_per_step", [("cpu", 2), ("cuda", 1.125)])
def test_search_rarely_waits_for_the_device(
    undertrained_pair, monkeypatch, device_type, max_count_per_step
):
    monkeypatch.setitem(SLOT_COUNT_INTERVALS, "cpu", SLOT_COUNT_INTERVALS[device_type])
    model, codec = undertrained_pair.model, undertrained_pair.codec
    config = DecodeConfig(max_tokens=40)
    sources, _, (graphs, _) = build_batch(codec, EXAMPLES)
    with torch.inference_mode():
        state = model.search(graphs)  # Encoding on a CPU reads some tensors.
    monkeypatch.setattr(model, "search", lambda graphs: state)
    with SynchronizationCounter() as counter:
        actual = search_best_ids(model, graphs, codec, config)
    assert state.position < counter.count <= math.ceil(max_count_per_step * state.position) + 1
    assert actual == undertrained_pair.reference.generate(sources, codec, config)


def test_search_under_bf16_autocast_keeps_most_texts(undertrained_pair):
    model, codec = undertrained_pair.model, undertrained_pair.codec
    config = DecodeConfig(max_tokens=40)
    graphs, _ = build_batch(codec, EXAMPLES)[2]
    expected = search_best_ids(model, graphs, codec, config)
    with torch.autocast(model.device.type, torch.bfloat16):  # What a GPU does for bf16.
        actual = search_best_ids(model, graphs, codec, config)
    assert sum(map(list.__eq__, actual, expected)) >= 3


def test_autocast_converts_a_trainable_weight_once_until_it_is_trained():
    layer = Linear(8, 8, bias=False)
    x = torch.ones(1, 8, dtype=torch.bfloat16)

    def apply_layer():
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
            return layer(x)

    first = apply_layer()
    layer.weight.data *= 2
    assert torch.equal(apply_layer(), first)
    layer.eval()
    assert torch.equal(apply_layer(), 2 * first)
