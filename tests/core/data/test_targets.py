"""A training target decodes to its reference, and no substitute reaches the output."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

import g2t_core
from g2t_core.data.codec import InputConfig
from g2t_core.data.corpus import Corpus
from g2t_core.data.subwords import SubwordCodec
from g2t_core.data.tokenized import TokenizedDataset, load_tokenized_dataset
from g2t_core.data.transliteration import Transliterator
from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph
from g2t_core.models.building import build_model
from g2t_core.models.config import ModelConfig
from g2t_core.models.loading import load_codec
from g2t_core.models.systems import SystemConfig
from g2t_core.serialization import from_dict
from g2t_core.training.trial import run_trial
from g2t_core.training.trial_config import TrialConfig

EXAMPLES = [
    Example(Graph((triple,)), (text,))
    for triple, text in [
        (("Ada", "at most", "5"), "Ada is ≤ 5."),
        (("Bo", "at least", "5"), "Bo is ≥ 5."),
        (("Cy", "age", "7"), "Cy: 7 años, 10^6 m², ½…"),
        (("Ур", "in", "Шумер"), "Ур — город Шумера."),
        (("Łęg", "near", "Ur"), "Łęg, or Leg, is near Ur."),
        (("北京市", "in", "中国"), "中国北京市是中国的首都"),
    ]
]
COMMON_WORDS = {"a", "as", "bei", "he", "in", "is", "mg", "the"}


@pytest.mark.parametrize("system", ["finetune", "graphwriter"])
@pytest.mark.parametrize("backbone", ["t5", "t5_gated", "bart"])
def test_every_target_decodes_to_its_reference(backbones, backbone, system):
    config = SystemConfig(system, backbones[backbone], ModelConfig(graphwriter_width=8))
    _, codec = build_model(config, EXAMPLES)
    for example in EXAMPLES:
        (target,) = codec.encode_texts(example.graph, example.texts)
        assert codec.decode(example.graph, target.ids) == example.texts[0]


WORDS = st.text("abqLesS1 -.,<≤²łé北京Шμ\u0301\u200b🙂", min_size=1, max_size=8).filter(str.strip)


@given(names=st.lists(WORDS, min_size=2, max_size=2), data=st.data())
def test_random_text_about_random_names_decodes_exactly(backbones, names, data):
    graph = Graph(((names[0], "and", names[1]),))
    base_codec = load_codec(backbones["t5"])
    substitutes = base_codec.tokenizer.decode(base_codec.encode(graph).ids).split()
    pieces = data.draw(st.lists(WORDS | st.sampled_from([*names, *substitutes, " "]), max_size=8))
    text = " ".join("".join(pieces).split())
    added_tokens = base_codec.find_missing_tokens([Example(graph, (text,))])
    codec = SubwordCodec(base_codec.pretrained, base_codec.start, InputConfig(), added_tokens)
    assert codec.decode(graph, codec.encode_texts(graph, [text])[0].ids) == text


@pytest.mark.parametrize("system", ["finetune", "adapt"])
def test_model_learns_added_tokens_and_keeps_them_when_saved(backbones, tmp_path, system):
    settings = {
        "system": system,
        "backbone": backbones["t5"],
        "model": {"adapter_width": 64, "dropout": 0},
        "train": {"max_steps": 80, "batch_size": 2, "lr": 8e-3},
        "decode": {"max_tokens": 20, "length_penalty": 0},
        "eval": {"limit": 0},
        "select": {"limit": 0},
    }
    corpus = Corpus("symbols", {"train": EXAMPLES[:2]})
    run_trial(
        from_dict(TrialConfig, settings), corpus, tmp_path / "model", cache_directory=tmp_path
    )
    g2t_core.load(tmp_path / "model").save(tmp_path / "exported", include_backbone=True)
    graphs = [example.graph for example in EXAMPLES[:2]]
    for name in ("model", "exported"):
        generator = g2t_core.load(tmp_path / name)
        assert generator.generate(graphs, raw=True) == ["Ada is ≤ 5.", "Bo is ≥ 5."]
    (target,) = generator.codec.encode_texts(graphs[0], ["≤"])
    assert "≤" in AutoTokenizer.from_pretrained(tmp_path / "exported").decode(target.ids)


def test_lossy_target_is_rejected_with_count_and_example(backbones):
    with pytest.raises(UserError, match=r"(?s)write 2 training text.*'Ada is ≤ 5.'.*bart-base"):
        TokenizedDataset.from_examples(EXAMPLES[:2], load_codec(backbones["t5"]))


@pytest.mark.parametrize(
    ("name", "generated", "expected"),
    [
        ("北京市", "BeiJing is in China.", "北京市 is in China."),
        ("北京市", "Bei Jing Shi is big.", "北京市 is big."),
        ("北京市", "Bei-Jing's mayor", "北京市's mayor"),
        ("北京市", "Ada is in Bei.", "Ada is in 北京市."),
        ("北京市", "BeiJingShiChina", "北京市China"),
        ("北京市", "BeiJiingShi is big.", "北京市 is big."),
        ("Москва", "Moskv is big, and Moscow is English.", "Москва is big, and Moscow is English."),
        ("μg", "Take 5 mg.", "Take 5 μg."),
        ("μg", "Take 5 mgq, not 5 mg.", "Take 5 μg, not 5 mg."),
        ("河北", "He is big.", "He is big."),
        ("Perú", "Peru has Peruvian food.", "Perú has Peruvian food."),
        ("100²", "100 is small.", "100 is small."),
    ],
)
def test_damaged_substitute_is_restored_and_other_words_are_unchanged(name, generated, expected):
    transliterator = Transliterator([name], str.isascii, COMMON_WORDS.__contains__)
    assert transliterator.restore_text(generated) == expected


@pytest.mark.parametrize(
    "damage", [lambda data: data[:100], lambda data: b"", lambda data: data[:-30] + b"\1" * 30]
)
def test_damaged_cache_of_tokenised_data_is_rebuilt(backbones, tmp_path, damage):
    codec = load_codec(backbones["bart"])
    expected = load_tokenized_dataset(EXAMPLES, "symbols", codec, tmp_path).arrays
    (path,) = tmp_path.glob("*.safetensors")
    path.write_bytes(damage(path.read_bytes()))
    actual = load_tokenized_dataset(EXAMPLES, "symbols", codec, tmp_path).arrays
    assert {name: array.tolist() for name, array in actual.items()} == {
        name: array.tolist() for name, array in expected.items()
    }
