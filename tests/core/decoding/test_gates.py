"""Gate maps, and the latency and gate maps that a trial records."""

import pytest
import torch

from g2t_core.data.batch import GraphBatch
from g2t_core.data.codec import EncodedText
from g2t_core.data.corpus import Corpus
from g2t_core.decoding.gates import build_gate_map, compute_token_gates
from g2t_core.graph import Example, Graph
from g2t_core.models.building import build_model
from g2t_core.models.dgp import Gate
from g2t_core.serialization import from_dict
from g2t_core.training.trial import run_trial
from g2t_core.training.trial_config import TrialConfig

GRAPH = Graph((("Ada Lund", "friend", "Bo"), ("Bo", "job", "pilot")))
TEXT = "Ada Lund knows Bo, a pilot."
EXAMPLES = [Example(GRAPH, (TEXT,))]
SYSTEMS = [("saca_dgp", "t5"), ("saca_dgp", "bart"), ("graphwriter_saca_dgp", "t5")]


@pytest.fixture
def make_config(backbones):
    widths = {"adapter_width": 8, "saca_width": 8, "graphwriter_width": 16}
    settings = {
        "model": widths | {"graphwriter_layers": 1, "graphwriter_min_count": 1},
        "train": {"max_steps": 1},
        "decode": {"max_tokens": 4},
        "select": {"max_tokens": 4},
    }
    return lambda system, backbone="t5": from_dict(
        TrialConfig, settings | {"system": system, "backbone": backbones[backbone]}
    )


def find_gate(model):
    return next(module for module in model.modules() if isinstance(module, Gate))


@pytest.mark.parametrize(("system", "backbone"), SYSTEMS)
@torch.inference_mode()
def test_teacher_forced_gates_equal_search_gates(make_config, system, backbone):
    model, codec = build_model(make_config(system, backbone), EXAMPLES)
    source = codec.encode(GRAPH)
    ids = codec.encode_texts(GRAPH, [TEXT])[0].ids
    teacher_forced_gates = compute_token_gates(model, source, EncodedText(ids), codec.start)
    state = model.search(GraphBatch.from_sources([source], model.device))
    search_gates = []
    find_gate(model).register_forward_hook(lambda _, __, output: search_gates.append(output[0, 0]))
    for token in (codec.start, *ids[:-1]):
        state.step(torch.tensor([[token]]))
        state.reorder_beams(torch.tensor([[0]]))
    torch.testing.assert_close(teacher_forced_gates, torch.stack(search_gates))


@pytest.mark.parametrize(("system", "backbone"), SYSTEMS)
def test_closed_gate_appears_at_its_node_and_words(make_config, system, backbone):
    model, codec = build_model(make_config(system, backbone), EXAMPLES)
    ids = codec.encode_texts(GRAPH, [TEXT])[0].ids
    entities = codec.encode(GRAPH).entity
    is_graphwriter = system.startswith("graphwriter")
    bo_columns = (
        [2] if is_graphwriter else [column for column, entity in enumerate(entities) if entity == 1]
    )
    texts = [codec.decode(GRAPH, ids[: step + 1]) for step in range(len(ids))]
    first_closed_step = texts.index("Ada Lund knows") + 1
    step = 0

    def close_bo_gates(module, inputs, output):
        nonlocal step
        output = torch.full_like(output, -1.0)
        output[0, max(0, first_closed_step - step) :, bo_columns] = -30
        step += output.shape[1]
        return output

    find_gate(model).register_forward_hook(close_bo_gates)
    gate_map = build_gate_map(model, codec, GRAPH, TEXT)
    assert gate_map.nodes == ["Ada Lund", "friend", "Bo", "job", "pilot"]
    assert gate_map.is_relation == [False, True, False, True, False]
    assert gate_map.words == [
        *(["Ada Lund"] if is_graphwriter else ["Ada", "Lund"]),
        *TEXT.split()[2:],
    ]
    is_closed_word = [word in ("Bo,", "a", "pilot.") for word in gate_map.words]
    for node, shares in zip(gate_map.nodes, gate_map.shares, strict=True):
        expected = [0 if node == "Bo" and is_closed else 1 for is_closed in is_closed_word]
        assert shares == pytest.approx(expected, abs=1e-9)
    assert set(gate_map.largest) == {0.368}


def test_node_gate_is_maximum_over_its_tokens(make_config):
    model, codec = build_model(make_config("saca_dgp"), EXAMPLES)

    def open_first_gate(module, inputs, output):
        return torch.full_like(output, -30.0).index_fill(-1, torch.tensor(0), 0)

    find_gate(model).register_forward_hook(open_first_gate)
    first_node, *other_nodes = build_gate_map(model, codec, GRAPH, TEXT).shares
    assert set(first_node) == {1}
    assert max(map(max, other_nodes)) < 1e-9


def test_gate_map_of_empty_text_has_no_words(make_config):
    gate_map = build_gate_map(*build_model(make_config("saca_dgp"), EXAMPLES), GRAPH, "")
    assert (gate_map.words, gate_map.shares) == ([], [[]] * 5)


@pytest.mark.parametrize(("system", "map_count"), [("saca", 0), ("saca_dgp", 6)])
def test_trial_records_latency_and_gate_maps_of_its_predictions(
    make_config, tmp_path, system, map_count
):
    test_examples = [Example(Graph(((f"Ada {n}", "friend", "Bo"),)), (TEXT,)) for n in range(12)]
    corpus = Corpus("few", {"train": EXAMPLES, "dev": EXAMPLES * 20, "test": test_examples})
    config = make_config(system)
    config.eval.limit = 10
    result = run_trial(config, corpus, tmp_path / "model", cache_directory=tmp_path)
    assert result.latency.graphs == 1
    assert result.latency.seconds > 0
    assert len(result.gates) == map_count
    for row, gate_map in result.gates:
        assert gate_map.nodes[0] == f"Ada {row}"
        assert (
            " ".join(gate_map.words) == result.predictions["test"][result.rows["test"].index(row)]
        )
