from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from g2t_core.data.batch import GraphBatch
from g2t_core.data.codec import EncodedGraph, InputConfig
from g2t_core.data.records import coerce_graph
from g2t_core.data.tokenized import TokenizedDataset, load_tokenized_dataset
from g2t_core.data.words import UNKNOWN, Vocabulary, WordCodec
from g2t_core.graph import Example, Graph
from g2t_core.graph.levi import build_levi_graph
from g2t_core.graph.linearize import linearize_graph
from g2t_core.models.loading import load_codec
from tests.support.model_pairs import CPU, EXAMPLES, GRAPHS


@pytest.fixture(scope="module", params=["t5", "bart"])
def codec(request, backbones):
    return load_codec(backbones[request.param])


def decode_node(codec, source, node_indices, node_index):
    ids = [
        token for token, index in zip(source.ids, node_indices, strict=True) if index == node_index
    ]
    return codec.tokenizer.decode(ids).strip()


def test_tokens_have_entity_and_triple_indices_of_their_nodes(codec):
    graph = Graph((("Ada Voss", "birthPlace", "(New) Ur, 1904"), ("Ada Voss", "job", "x")))
    source = codec.encode(graph)
    assert decode_node(codec, source, source.entity, 0) == "Ada Voss Ada Voss"
    assert decode_node(codec, source, source.entity, 1) == "(New) Ur, 1904"
    assert [decode_node(codec, source, source.triple, index) for index in (0, 1)] == [
        "birth place",
        "job",
    ]
    assert (source.ids[-1], source.entity[-1], source.triple[-1]) == (codec.end, -1, -1)


def test_every_mention_of_amr_variable_is_linked():
    linearized = linearize_graph(GRAPHS[3])
    assert str(linearized) == "want :ARG0 boy :ARG1 go :ARG0 boy"
    node_indices = zip(*((piece.entity, piece.triple) for piece in linearized.pieces), strict=True)
    source = EncodedGraph(range(7), *node_indices, *zip(*linearized.ends, strict=True))
    default, reverse = GraphBatch.from_sources([source], CPU).adjacency[0]
    edges = {f"{u}>{v}" for v, u in default.nonzero().tolist()}
    assert edges == {"0>1", "1>2", "1>6", "0>3", "3>4", "4>5", "5>2", "5>6"}
    assert reverse.equal(default.T)


def test_amr_constants_are_separate_and_wiki_is_unlinked():
    levi = build_levi_graph(
        coerce_graph('(c / city :wiki "Ur_(x)" :quant 2 :mod~e.1 2 :ARG0-of (g / go-02~e.3))')
    )
    words = [levi.labels[node] for node in levi.mentions]
    assert words == ["city", ":wiki", "Ur_(x)", ":quant", "2", ":mod", "2", ":ARG0-of", "go"]
    assert [levi.labels[tail] for _, _, tail in levi.links] == ["2", "2", "go"]
    assert len({tail for _, _, tail in levi.links}) == 3


NAMES = ["Łódź", "İzmir", "Agustín", "東京", "a<b>{c}", "</s>", "x²", "e\u0301cole", "Αθήνα", "🙂"]


@pytest.mark.parametrize("name", NAMES)
def test_name_round_trips_through_codec(codec, name):
    graph = Graph(((name, "near", "Lodz"),))
    text = f"{name}'s port is near Lodz ({name})."
    assert codec.decode(graph, codec.encode(graph).ids) == f"{name} near Lodz"
    (target,) = codec.encode_texts(graph, [text])
    assert codec.decode(graph, target.ids) == text
    assert target.ids.count(codec.end) == 1


@given(
    st.lists(
        st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1), min_size=2, max_size=2
    )
)
def test_any_two_names_round_trip_without_collision(codec, names):
    graph = Graph(((names[0], "and", names[1]),))
    assert codec.decode(graph, codec.encode(graph).ids) == " and ".join(names)


def test_substitute_is_never_a_common_word(backbones):
    codec = load_codec(backbones["t5"])
    graph = Graph((("İn", "kind", "town"),))
    (target,) = codec.encode_texts(graph, ["In 1900 İn was in ruins."])
    assert codec.decode(graph, target.ids) == "In 1900 İn was in ruins."


def test_tokenized_dataset_matches_codec_and_is_built_once(codec, tmp_path, monkeypatch):
    from_examples = Mock(wraps=TokenizedDataset.from_examples)
    monkeypatch.setattr(TokenizedDataset, "from_examples", from_examples)
    with ThreadPoolExecutor(4) as pool:
        copies = list(
            pool.map(lambda _: load_tokenized_dataset(EXAMPLES, "five", codec, tmp_path), range(4))
        )
    assert from_examples.call_count == 1
    expected = [
        (codec.encode(example.graph), *codec.encode_texts(example.graph, example.texts))
        for example in EXAMPLES
    ]
    assert all([data.get_pair(text) for text in range(5)] == expected for data in copies)
    assert len(load_tokenized_dataset(EXAMPLES[:2], "two", codec, tmp_path)) == 2


def test_graphwriter_copies_whole_entities():
    train_example = Example(
        Graph((("New York", "in", "USA"),)), ("new york (big) is in the USA's east.",)
    )
    codec = WordCodec(Vocabulary.from_examples([train_example], min_count=1), InputConfig())
    (target,) = codec.encode_texts(train_example.graph, train_example.texts)
    assert UNKNOWN not in target.ids
    assert "york" not in codec.vocabulary.outputs
    other = Graph((("Łódź Hills", "in", "Poland"),))
    assert codec.decode(other, target.ids) == "Łódź Hills (big) is in the Poland's east."


@pytest.mark.parametrize("limit", range(8, 22))
def test_graphwriter_truncates_to_a_consistent_graph(limit):
    graph = Graph(
        tuple((f"a {index}", "to", f"a {index + 1}") for index in range(6)), title="a title"
    )
    source = WordCodec(Vocabulary.from_examples([], 1), InputConfig(max_tokens=limit)).encode(graph)
    assert len(source.ids) <= limit
    assert source.truncated
    assert {*source.heads, *source.tails} <= set(source.entity)
    assert [triple for triple in source.triple if triple >= 0] == list(range(len(source.heads)))
