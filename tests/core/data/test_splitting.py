import pytest
from hypothesis import given
from hypothesis import strategies as st

from g2t_core.data.corpus import Corpus
from g2t_core.data.records import coerce_graph
from g2t_core.data.splitting import split_examples
from g2t_core.data.stats import compute_corpus_statistics
from g2t_core.errors import UserError
from g2t_core.graph import Example


def make_example(*tail_names, text="Two words"):
    return Example(coerce_graph([("a", "r", tail) for tail in tail_names]), (text,))


def collect_tail_sets(examples):
    return {frozenset(tail for *_, tail in example.graph.triples) for example in examples}


@given(st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=3), max_size=40))
def test_splits_keep_every_example_and_share_no_graph(graphs):
    examples = [
        make_example(*tail_names, text=str(index))
        for index, tail_names in enumerate([[7], [8], [9], *graphs])
    ]
    splits = split_examples(examples, "x")
    assert sorted(sum(splits.values(), ()), key=examples.index) == examples
    assert all(splits.values())
    assert sum(len(collect_tail_sets(split)) for split in splits.values()) == len(
        collect_tail_sets(examples)
    )


def test_split_is_80_10_10_and_independent_of_example_order():
    examples = [make_example(index) for index in range(200)]
    splits, reversed_splits = split_examples(examples, "x"), split_examples(examples[::-1], "x")
    assert [len(split) for split in splits.values()] == [160, 20, 20]
    assert all(splits[name] == reversed_splits[name][::-1] for name in splits)
    assert not collect_tail_sets(splits["dev"]) & collect_tail_sets(
        split_examples(examples[:150], "x")["test"]
    )


def test_amrs_that_differ_in_variables_and_order_are_one_graph():
    amrs = ["(a / x :p (b / y) :q 1)", "(c / x :q 1 :p (d / y))", "(a / z)"]
    with pytest.raises(UserError, match="at least 3 distinct graphs, not 2"):
        split_examples([Example(coerce_graph(amr)) for amr in amrs], "x")


def test_fingerprint_depends_only_on_content():
    a, b = make_example(1), make_example(2)
    same = Corpus("x", {"train": [a], "dev": [b]}), Corpus("y", {"dev": (b,), "train": (a,)})
    assert same[0].fingerprint == same[1].fingerprint
    others = [
        {"train": [b], "dev": [a]},
        {"train": [a, b]},
        {"train": [a], "dev": [make_example(2, text="!")]},
    ]
    assert len({same[0].fingerprint, *(Corpus("x", other).fingerprint for other in others)}) == 4


def test_statistics_count_reordered_graphs_as_in_train():
    test = [make_example(1, 2), make_example(2, 1), make_example(3, 4, 5, 6, 7, text="a b c d e")]
    corpus = Corpus("x", {"train": [make_example(1, 2)], "test": test})
    statistics = compute_corpus_statistics(corpus)["test"]
    expected = {"graphs": 3, "entities": 8, "relations": 1, "mean_triples": 3, "mean_words": 3}
    assert statistics.items() >= {**expected, "graphs_in_train": 2, "facts_in_train": 2}.items()
    assert compute_corpus_statistics(Corpus("x", {"test": test}))["test"]["graphs_in_train"] is None
