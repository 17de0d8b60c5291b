"""The size of decoding batches, and the recovery from running out of memory."""

import pytest
import torch

from g2t_core.decoding import batch_size, batches
from g2t_core.decoding.batch_size import choose_batch_size, estimate_graph_bytes
from g2t_core.decoding.batches import search_in_batches
from g2t_core.decoding.beam import DecodeConfig
from tests.support.model_pairs import EXAMPLES, GRAPHS, build_batch, build_model_pair

CONFIG = DecodeConfig(max_tokens=8, no_repeat_ngram=1)


@pytest.fixture(scope="module")
def pair(backbones):
    return build_model_pair(backbones["t5"], "saca_dgp", adapter_width=8, saca_width=8)


def predict(pair, graphs):
    return search_in_batches(pair.model, pair.codec, CONFIG, graphs, lambda fraction: None)[0]


def inject_memory_limit(monkeypatch, max_graph_count):
    """Make larger batches run out of memory, and return the list of attempted batch sizes."""
    sizes = []
    search_hypotheses = batches.search_hypotheses

    def run_or_fail(model, graphs, *arguments):
        sizes.append(len(graphs.sources))
        if sizes[-1] > max_graph_count:
            raise torch.OutOfMemoryError("injected")
        return search_hypotheses(model, graphs, *arguments)

    monkeypatch.setattr(batches, "search_hypotheses", run_or_fail)
    return sizes


def test_out_of_memory_halves_the_batch_and_keeps_the_texts(pair, monkeypatch, caplog):
    graphs = GRAPHS * 2
    expected = predict(pair, graphs)
    sizes = inject_memory_limit(monkeypatch, 3)
    assert predict(pair, graphs) == expected
    assert len(set(map(tuple, expected))) > 1
    assert sizes[0] == 10
    assert sizes[1] <= 5
    assert sum(size for size in sizes if size <= 3) == 10
    assert len(caplog.messages) == sum(size > 3 for size in sizes) == 2


def test_out_of_memory_with_one_graph_is_raised(pair, monkeypatch):
    sizes = inject_memory_limit(monkeypatch, 0)
    with pytest.raises(torch.OutOfMemoryError):
        predict(pair, GRAPHS)
    assert sizes[-1] == 1


def test_batch_size_follows_the_free_memory_and_the_graph_length(pair, monkeypatch):
    def choose(free_bytes, token_count):
        monkeypatch.setattr(batch_size, "get_free_bytes", lambda device: free_bytes)
        return choose_batch_size(pair.model, token_count, DecodeConfig())

    assert choose(1 << 28, 40) == 4 * choose(1 << 26, 40) > choose(1 << 28, 300)
    assert choose(0, 40) == 1
    assert choose(1 << 50, 40) * DecodeConfig.beams <= batch_size.MAX_GPU_BEAM_COUNT


@torch.inference_mode()
def test_estimate_bounds_the_caches_and_logits_of_a_search(pair, monkeypatch):
    state_by_call = []
    search = pair.model.search
    graphs, _ = build_batch(pair.codec, EXAMPLES[1:2])[2]
    monkeypatch.setattr(
        pair.model, "search", lambda batch: state_by_call.append(search(batch)) or state_by_call[0]
    )
    config = DecodeConfig(min_tokens=30, max_tokens=30)
    batches.search_hypotheses(pair.model, graphs, pair.codec, config, 1)
    (state,) = state_by_call
    caches = [*state.cache.pools.values(), *state.encoded.memory]
    actual = sum(tensor.nbytes for keys_values in caches for tensor in keys_values)
    actual += 4 * config.beams * pair.model.backbone.config.vocab_size
    assert actual < estimate_graph_bytes(pair.model, len(graphs.ids), config) < 8 * actual
