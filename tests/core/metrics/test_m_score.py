"""Smatch, amrlib's notation, and M from a parser and from a file of parses."""

from itertools import pairwise, permutations

import penman
import pytest
import smatch
import torch
from hypothesis import given
from hypothesis import strategies as st
from penman.models.noop import model as noop_model
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast, T5Config, T5ForConditionalGeneration

from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph
from g2t_core.metrics import MetricsConfig, check_metrics, score
from g2t_core.metrics.amr_parser import deserialize_amr
from g2t_core.metrics.smatch import SmatchTriples, count_shared_triples, normalize_triples

WANT_AMR = "(w / want-01 :ARG0 (b / boy) :ARG1 (g / go-02 :ARG0 b))"
SEE_AMR = '(s / see-01 :polarity - :ARG0 (b / boy :name (n / name :op1 "Al")) :ARG1 (b2 / boy))'
EXAMPLES = [
    Example(Graph((), amr=WANT_AMR), ("The boy wants to go.",)),
    Example(Graph((), amr=SEE_AMR), ("Al sees no boy.",)),
]


def parse_triples(amr):
    return normalize_triples(penman.decode(amr, noop_model))


@st.composite
def draw_small_graph(draw, prefix):
    variables = [f"{prefix}{index}" for index in range(draw(st.integers(1, 5)))]
    variable = st.sampled_from(variables)
    labels = [(name, ":instance", draw(st.sampled_from("xy"))) for name in variables]
    edges = draw(st.sets(st.tuples(variable, st.sampled_from([":a", ":b"]), variable), max_size=9))
    return SmatchTriples(tuple(labels), tuple(sorted(edges)))


@given(draw_small_graph("v"), draw_small_graph("w"))
def test_shared_triple_count_matches_exhaustive_search(first, second):
    first_variables, second_variables = (
        [name for name, _, _ in graph.labels] for graph in (first, second)
    )
    targets = {*second.labels, *second.edges}

    def count_matches(partners):
        mapping = dict(zip(first_variables, partners, strict=True))
        return sum(
            (mapping[source], role, mapping.get(target, target)) in targets
            for source, role, target in triples
        )

    triples = first.labels + first.edges
    mappings = permutations(
        second_variables + [None] * (len(first_variables) - len(second_variables)),
        len(first_variables),
    )
    assert count_shared_triples(first, second) == max(map(count_matches, mappings))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (WANT_AMR, SEE_AMR),
        (WANT_AMR, "(b / BOY :ARG0-of (w / want-01 :ARG1 (g / go-02 :ARG0 b)))"),
        (SEE_AMR, "(s / see-01 :ARG1 (x / boy :name (n / name :op1 al)) :polarity -)"),
        ("(b / boy :mod (t / tall))", "(t / tall :domain (b / boy))"),
        ("(b / band :consist-of (m / man))", "(m / man :consist (b / band))"),
        ("(b / band :consist-of (m / man))", "(m / man :consist-of-of (b / band))"),
    ],
)
def test_triple_counts_match_smatch_package(first, second):
    smatch.match_triple_dict.clear()
    expected = smatch.get_amr_match(first, second)
    first, second = parse_triples(first), parse_triples(second)
    assert (count_shared_triples(first, second), len(first), len(second)) == expected


def test_hill_climbing_never_exceeds_exact_count_on_real_graphs(real_data):
    graphs = penman.load(real_data / "amr_little_prince/amr-bank-struct-v1.6-dev.txt", noop_model)
    amrs = [
        penman.encode(penman.Graph(graph.triples), indent=None, model=noop_model)
        for graph in graphs
    ]
    approximate_total = exact_total = 0
    for first, second in pairwise(amrs):
        smatch.match_triple_dict.clear()
        approximate_count = smatch.get_amr_match(first, second)[0]
        exact_count = count_shared_triples(parse_triples(first), parse_triples(second))
        assert exact_count >= approximate_count
        approximate_total += approximate_count
        exact_total += exact_count
    assert exact_total < 1.1 * approximate_total


@pytest.mark.parametrize(
    ("serialized", "amr"),
    [
        ("( want-01 :ARG0 ( boy ) :ARG1 ( go-02 :ARG0 boy ) )", WANT_AMR),
        ("want-01 :ARG0 ( boy ) ) ) stray :ARG1 ( go-02 :ARG0 boy :time", WANT_AMR),
        (
            '( see-01 :polarity - :ARG0 ( boy_0 :name ( name :op1 "Al" ) ) :ARG1 ( boy_1 ) )',
            SEE_AMR,
        ),
        (
            '( go-02 :mode imperative :op1 "a (b)" :quant 1.5 )',
            '(g / go-02 :mode imperative :op1 "a (b)" :quant 1.5)',
        ),
    ],
)
def test_amrlib_notation_deserializes_to_expected_graph(serialized, amr):
    actual = normalize_triples(deserialize_amr(serialized))
    expected = parse_triples(amr)
    assert count_shared_triples(actual, expected) == len(actual) == len(expected)


@given(st.lists(st.sampled_from(["(", ")", ":ARG0", ":mod-of", "boy", "go", "-", '"', "7"])))
def test_any_token_sequence_deserializes_to_a_graph(tokens):
    actual = normalize_triples(deserialize_amr(" ".join(tokens)))
    assert count_shared_triples(actual, actual) == len(actual)


def compute_m(predictions, **settings):
    config = MetricsConfig(names=["m"], **settings)
    return score(predictions, EXAMPLES, config, "sacrebleu").values["m"]


def test_m_from_parses_pools_triples_over_the_corpus(tmp_path):
    path = tmp_path / "parses.txt"
    path.write_text(f"# ::snt one\n(x / want-01\n  :ARG0 (y / girl))\n\n# ::snt two\n{SEE_AMR}\n")
    # The inputs have 7 and 10 triples, the parses 4 and 10, of which 3 and 10 match.
    assert compute_m(["one", "two"], amr_parses=str(path)) == pytest.approx(100 * 2 * 13 / 31)
    assert compute_m(["one", ""], amr_parses=str(path)) == pytest.approx(100 * 2 * 3 / 21)
    path.write_text(f"()\n\n{SEE_AMR}\n")
    assert compute_m(["one", "two"], amr_parses=str(path)) == pytest.approx(100 * 2 * 10 / 27)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (WANT_AMR, "1 readable graphs for 2 predictions"),
        (f"{WANT_AMR}\n\n(a / b / c)", "line 3: not PENMAN"),
        ("(a / b :c " * 5000, "nested too deeply"),
    ],
    ids=["short", "malformed", "deep"],
)
def test_invalid_parse_file_is_rejected(tmp_path, content, message):
    (tmp_path / "parses.txt").write_text(content)
    with pytest.raises(UserError, match=message):
        compute_m(["one", "two"], amr_parses=str(tmp_path / "parses.txt"))


def test_check_metrics_rejects_m_without_parser():
    with pytest.raises(UserError, match="M needs an AMR parser"):
        check_metrics(MetricsConfig(names=["m"]), "sacrebleu", EXAMPLES)
    with pytest.raises(UserError, match="yet to be generated"):
        check_metrics(MetricsConfig(names=["m"], amr_parses="parses.txt"), "sacrebleu", EXAMPLES)


def test_m_from_parser_trained_on_two_sentences_matches_expected_score(tmp_path):
    parses = {
        "the boy wants to go": "( want-01 :ARG0 ( boy ) :ARG1 ( go-02 :ARG0 boy ) )",
        "no boy sees": "( see-01 :polarity - :ARG0 ( boy ) )",
    }
    words = ["<pad>", "</s>", *sorted(set(" ".join([*parses, *parses.values()]).split()))]
    backend = Tokenizer(
        models.WordLevel({word: index for index, word in enumerate(words)}, "<pad>")
    )
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token="<pad>", eos_token="</s>"
    )
    tokenizer.save_pretrained(tmp_path / "tokenizer")
    torch.manual_seed(0)
    # As in amrlib's models, the config names a tokenizer in another directory.
    task = {"model_name_or_path": str(tmp_path / "tokenizer"), "max_in_len": 9, "max_out_len": 30}
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4}
    config = T5Config(vocab_size=len(words), dropout_rate=0.0, decoder_start_token_id=0, **sizes)
    config.task_specific_params = {"parse_amr": task}
    model = T5ForConditionalGeneration(config)
    inputs = tokenizer([*parses], padding=True, return_tensors="pt")
    targets = tokenizer(
        [f"{graph} </s>" for graph in parses.values()], padding=True, return_tensors="pt"
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=5e-3)
    for _ in range(120):
        optimizer.zero_grad()
        model(inputs.input_ids, inputs.attention_mask, labels=targets.input_ids).loss.backward()
        optimizer.step()
    model.save_pretrained(tmp_path / "parser")

    # The second parse has 5 of its input's 10 triples and no others.
    actual = compute_m([*parses], amr_parser=str(tmp_path / "parser"))
    assert actual == pytest.approx(100 * 2 * (7 + 5) / (7 + 7 + 5 + 10))
