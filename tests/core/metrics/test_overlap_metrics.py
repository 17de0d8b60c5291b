"""BLEU, chrF++, ROUGE-L and Distinct against the packages that define them."""

from itertools import zip_longest

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.rouge.rouge import Rouge, my_lcs

from g2t_core.graph import Example, Graph
from g2t_core.metrics import (
    MetricsConfig,
    bleu_from_statistics,
    bleu_statistics,
    compute_corpus_bleu,
    score,
)
from g2t_core.metrics.word_overlap import compute_lcs_length, compute_lcs_lengths

WORDS = st.sampled_from(["the", "the", "The", "cat", "sat.", "1,5", "(é)"])
TEXTS = st.lists(WORDS, min_size=1, max_size=14).map(" ".join)
CORPORA = st.lists(
    st.tuples(TEXTS | st.just(""), st.lists(TEXTS, min_size=1, max_size=4)), min_size=2, max_size=8
)


def unzip_corpus(corpus):
    return [prediction for prediction, _ in corpus], [
        Example(Graph(()), tuple(texts)) for _, texts in corpus
    ]


def compute_scores(corpus, protocol, *names):
    return score(*unzip_corpus(corpus), MetricsConfig(names=list(names)), protocol).values


@given(CORPORA)
def test_default_protocol_matches_sacrebleu(corpus):
    predictions, examples = unzip_corpus(corpus)
    references = list(zip_longest(*(example.texts for example in examples)))
    bleu = sacrebleu.corpus_bleu(predictions, references).score
    chrf = sacrebleu.corpus_chrf(predictions, references, word_order=2).score
    expected = {"bleu": bleu, "chrf++": chrf, "sacrebleu": bleu}
    assert compute_scores(corpus, "sacrebleu", "bleu", "chrf++") == pytest.approx(expected)
    assert compute_scores(corpus, "coco", "bleu")["sacrebleu"] == pytest.approx(bleu)
    assert compute_corpus_bleu(predictions, examples) == pytest.approx(bleu)


@given(CORPORA)
def test_untokenized_bleu_and_rouge_match_pycocoevalcap(corpus):
    corpus = [*corpus, ("a b c d", ["a b c d"])]  # COCO turns a count of 0 into 1e-15.
    references = {index: texts for index, (_, texts) in enumerate(corpus)}
    predictions = {index: [prediction] for index, (prediction, _) in enumerate(corpus)}
    actual = compute_scores(corpus, "untokenized", "bleu", "rouge_l")
    bleu = Bleu(4).compute_score(references, predictions, verbose=0)[0][3]
    assert actual["bleu"] == pytest.approx(100 * bleu)
    assert actual["rouge_l"] == pytest.approx(
        100 * Rouge().compute_score(references, predictions)[0]
    )


@given(st.lists(WORDS, max_size=90), st.lists(WORDS, max_size=90))
def test_lcs_length_matches_dynamic_programming(first, second):
    assert compute_lcs_length(first, second) == my_lcs(first, second)


@given(st.lists(st.lists(WORDS, max_size=9), max_size=9), st.lists(WORDS, min_size=30, max_size=90))
def test_lcs_lengths_match_dynamic_programming(queries, sequence):
    sequence = sorted(sequence[:-6]) + sequence[-6:]  # In a random order, every query matches.
    assert compute_lcs_lengths(queries, sequence) == [my_lcs(query, sequence) for query in queries]


@given(CORPORA, st.sampled_from(["sacrebleu", "coco", "webnlg2017", "untokenized"]), st.data())
def test_bleu_from_resampled_statistics_equals_bleu_of_resampled_corpus(corpus, protocol, data):
    rows = data.draw(st.lists(st.integers(0, len(corpus) - 1), min_size=1))
    statistics = bleu_statistics(*unzip_corpus(corpus), protocol)
    expected = compute_scores([corpus[row] for row in rows], protocol, "bleu")["bleu"]
    assert bleu_from_statistics(statistics[rows], protocol) == pytest.approx(expected)


def test_distinct_counts_across_predictions_but_no_bigram_spans_two():
    actual = compute_scores(
        [("a b a", ["x"]), ("a b", ["x"]), ("", ["x"])], "untokenized", "distinct"
    )
    assert actual["distinct_1"] == pytest.approx(100 * 2 / 5)
    assert actual["distinct_2"] == pytest.approx(100 * 2 / 3)


def test_webnlg2017_uses_first_three_references():
    reference = "Ada's home is Oslo."
    third = compute_scores(
        [("ada ' s home is oslo .", ["x", "y", reference])], "webnlg2017", "bleu"
    )
    fourth = compute_scores(
        [("ada ' s home is oslo .", ["x", "y", "z", reference])], "webnlg2017", "bleu"
    )
    assert (third["bleu"], fourth["bleu"]) == pytest.approx((100, 0))


def test_webnlg2017_averages_chrf_over_sentences():
    corpus = [("a long and wholly right text", ["a long and wholly right text"]), ("x", ["y"])]
    assert compute_scores(corpus, "webnlg2017", "chrf++")["chrf++"] == pytest.approx(50)


def test_pathquestions_pools_the_references_of_equal_graphs():
    same, other = Graph((("a", "r", "b"),)), Graph((("a", "r", "b"),) * 2)
    examples = [
        Example(same, ("who is a 's r ?",)),
        Example(other, ("what is a 's r 's r ?",)),
        Example(same, ("name it",)),
    ]
    predictions = ["unused", "what is a 's r 's r ?", "who is a 's r ?"]
    scores = score(predictions, examples, MetricsConfig(), "pathquestions")
    assert (scores.values["bleu"], scores.values["rouge_l"]) == pytest.approx((100, 100))
    assert "|items:2|" in scores.signature
