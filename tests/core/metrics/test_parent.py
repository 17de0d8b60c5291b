"""PARENT against worked examples and a direct implementation of its definition."""

import time
from math import prod
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.rouge.rouge import my_lcs

from g2t_core.graph import Example, Graph
from g2t_core.metrics import MetricsConfig, score

ADA_TRIPLES = (("Ada Berg", "born in", "Oslo"),)


def compute_parent_score(prediction, references, triples=ADA_TRIPLES, weight=0.5):
    config = MetricsConfig(names=["parent"], parent_lambda=weight)
    example = Example(Graph(tuple(triples)), tuple(references))
    return score([prediction], [example], config, "untokenized").values["parent"] / 100


def compute_f1(precision, recall):
    return 2 * precision * recall / (precision + recall)


def test_case_insensitive_match_with_best_reference_scores_one():
    assert compute_parent_score(
        "ada berg is from OSLO", ["no", "Ada Berg is from Oslo"]
    ) == pytest.approx(1)


def test_empty_or_unrelated_prediction_scores_zero():
    assert (
        compute_parent_score("", ["Ada Berg is from Oslo"])
        == compute_parent_score("x y", ["Ada Berg is from Oslo"])
        == 0
    )


def test_graph_fact_missing_from_reference_counts_towards_precision():
    # "oslo" is new: its n-grams have weights 1, 1/2, 1/3 and 2/4. Both recalls are 1.
    precision = (5 / 5 * 3.5 / 4 * (2 + 1 / 3) / 3 * 1.5 / 2) ** 0.25
    assert compute_parent_score("ada berg is from oslo", ["ada berg is from"]) == pytest.approx(
        compute_f1(precision, 1)
    )


@pytest.mark.parametrize("weight", [0, 0.15, 0.5, 1])
def test_wrong_fact_lowers_precision_and_both_recalls(weight):
    # Of the n-grams with "rome", only "berg is from rome" has weight: 1/4.
    precision = (4 / 5 * 3 / 4 * 2 / 3 * 1.25 / 2) ** 0.25
    # The reference's n-grams weigh 1 1 0 0 1, then 1 1/2 0 1/2, 2/3 1/3 1/3, and 1/2 1/2.
    reference_recall = (2 / 3 * 1.5 / 2 * 1 / (4 / 3) * 0.5 / 1) ** 0.25
    recall = reference_recall ** (1 - weight) * (2 / 3) ** weight
    actual = compute_parent_score("ada berg is from rome", ["ada berg is from oslo"], weight=weight)
    assert actual == pytest.approx(compute_f1(precision, recall))


def test_missing_orders_are_smoothed():
    assert compute_parent_score("oslo", ["oslo"]) == pytest.approx(
        compute_f1(1e-15**0.25, (1 / 3) ** 0.5)
    )


def compute_parent_by_definition(prediction, reference, rows):
    table_words = {word for row in rows for word in row}
    precisions, recalls = [], []
    for order in (1, 2, 3, 4):
        predicted, expected = (
            [tuple(words[start : start + order]) for start in range(len(words) - order + 1)]
            for words in (prediction, reference)
        )
        weights = {
            ngram: sum(word in table_words for word in ngram) / order
            for ngram in predicted + expected
        }
        matched_fractions = {
            ngram: min(1, expected.count(ngram) / predicted.count(ngram)) for ngram in predicted
        }
        precision = (
            fmean(
                matched_fractions[ngram] + (1 - matched_fractions[ngram]) * weights[ngram]
                for ngram in predicted
            )
            if predicted
            else 0
        )
        total_weight = sum(weights[ngram] for ngram in expected)
        matched_weight = sum(
            weights[ngram] * min(1, predicted.count(ngram) / expected.count(ngram))
            for ngram in expected
        )
        floor = 1e-5 if order > 1 else 0
        precisions.append(precision or floor)
        recalls.append((matched_weight / total_weight if total_weight else 1) or floor)
    table_recall = fmean(my_lcs(row, prediction) / len(row) for row in rows) or 1e-5
    return compute_f1(
        prod(precisions) ** 0.25, ((prod(recalls) ** 0.25 or 1e-5) * table_recall) ** 0.5
    )


TEXTS = st.lists(st.sampled_from("abcde"), min_size=1, max_size=12).map(" ".join)
NAMES = st.lists(st.sampled_from("abcz"), min_size=1, max_size=2).map(" ".join)


@given(
    TEXTS,
    st.lists(TEXTS, min_size=1, max_size=3),
    st.lists(st.tuples(NAMES, st.just("e"), NAMES), min_size=1, max_size=3),
)
def test_score_matches_direct_implementation(prediction, references, triples):
    rows = [f"{head} {tail}".split() for head, _, tail in triples]
    expected = max(
        compute_parent_by_definition(prediction.split(), text.split(), rows) for text in references
    )
    assert compute_parent_score(prediction, references, triples) == pytest.approx(expected)


def test_time_is_linear_in_triples_prediction_and_references():
    triples = [(f"the n{index}", "precedes", f"the n{index + 1}") for index in range(5000)]
    sentences = [" ".join(triple) for triple in triples]
    prediction = " ".join(sentences)
    start = time.thread_time()
    assert compute_parent_score(
        prediction, [*sentences[:1000], prediction], triples
    ) == pytest.approx(1)
    assert time.thread_time() - start < 2
