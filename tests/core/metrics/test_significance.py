import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import BLEU, CHRF
from sacrebleu.significance import PairedTest
from scipy import stats

from g2t_core.graph import Example, Graph
from g2t_core.metrics import PROTOCOLS, MetricsConfig, score
from g2t_core.metrics.significance import (
    COMPARABLE_METRICS,
    ItemStatistics,
    apply_holm_correction,
    build_bleu_statistics,
    compute_item_statistics,
    run_paired_bootstrap,
    run_t_test,
)

WORDS = [f"{a}{b}n" for a in "bdklmprst" for b in "aeiou"]


def build_corpus(example_count):
    rng = random.Random(0)
    texts = [rng.choices(WORDS, k=rng.randint(6, 16)) for _ in range(example_count)]
    return [Example(Graph(((words[0], "r", words[3]),)), (" ".join(words),)) for words in texts]


def make_noisy_predictions(examples, error_rate, seed):
    rng = random.Random(seed)
    return [
        " ".join(
            rng.choice(WORDS) if rng.random() < error_rate else word
            for word in example.texts[0].split()
        )
        for example in examples
    ]


def build_mean_statistics(values):
    return ItemStatistics.from_item_scores(np.atleast_2d(values))


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("metric", COMPARABLE_METRICS)
def test_item_statistics_reproduce_corpus_score(metric, protocol):
    examples = build_corpus(12)
    examples += [Example(examples[0].graph, examples[1].texts + examples[2].texts)]
    runs = [make_noisy_predictions(examples, 0.2, seed) for seed in (1, 2)]
    config = MetricsConfig(names=[metric], parent_lambda=0.2)
    expected = [score(run, examples, config, protocol).values[metric] for run in runs]
    statistics = compute_item_statistics(metric, runs, examples, protocol, config)
    assert statistics.compute_seed_scores() == pytest.approx(expected)


@pytest.mark.parametrize("error_rate", [0.2, 0.225, 0.25])
def test_p_value_matches_sacrebleu_paired_randomisation(error_rate, monkeypatch):
    monkeypatch.setenv("SACREBLEU_SEED", "1")
    examples = build_corpus(200)
    a, b = make_noisy_predictions(examples, 0.2, 1), make_noisy_predictions(examples, error_rate, 2)
    metrics = {"bleu": BLEU(), "chrf++": CHRF(word_order=2)}
    references = [[example.texts[0] for example in examples]]
    _, table = PairedTest([("a", a), ("b", b)], metrics, references, "ar", 4000)()
    for metric, (first, second) in zip(metrics, list(table.values())[1:], strict=True):
        comparison = run_paired_bootstrap(
            *(
                compute_item_statistics(metric, [predictions], examples, "sacrebleu")
                for predictions in (a, b)
            )
        )
        assert comparison.difference == pytest.approx(first.score - second.score)
        assert comparison.p == pytest.approx(second.p_value, rel=0.15, abs=0.005)


def test_interval_of_mean_matches_paired_t_test():
    a, b = np.random.default_rng(0).normal(50, 10, (2, 40))
    expected = stats.ttest_rel(a, b)
    comparison = run_paired_bootstrap(build_mean_statistics(a), build_mean_statistics(b))
    assert comparison.interval == pytest.approx(expected.confidence_interval(), abs=0.15)


def measure_rejection_rate(seed_counts, seed_sd, trial_count, gain=0.0, item_count=60):
    """Return how often p < 0.05 for two simulated systems that differ only by `gain`."""
    rng = np.random.default_rng(0)

    def simulate_system(lengths, match_logits, seed_count):
        match_logits = (
            match_logits + rng.normal(0, 0.3, item_count) + rng.normal(0, seed_sd, (seed_count, 1))
        )
        totals = lengths[:, None] - np.arange(4)
        matches = rng.binomial(
            totals, (1 / (1 + np.exp(-match_logits)))[..., None] ** np.arange(1, 5)
        )
        rows = [np.column_stack([lengths, lengths, seed, totals]) for seed in matches]
        return build_bleu_statistics(rows, "sacrebleu")

    rejection_count = 0
    for _ in range(trial_count):
        lengths = rng.integers(6, 30, item_count)
        match_logits = rng.normal(1, 0.7, item_count)
        a, b = (
            simulate_system(lengths, match_logits + gain, seed_counts[0]),
            simulate_system(lengths, match_logits, seed_counts[1]),
        )
        rejection_count += run_paired_bootstrap(a, b, resample_count=100).p < 0.05
    return rejection_count / trial_count


@pytest.mark.parametrize(("seed_counts", "seed_sd"), [((1, 1), 0), ((4, 4), 0.5), ((1, 2), 0.2)])
def test_false_positive_rate_is_at_most_about_5_percent(seed_counts, seed_sd):
    assert measure_rejection_rate(seed_counts, seed_sd, trial_count=300) < 0.075


def test_true_difference_is_detected():
    assert measure_rejection_rate((4, 4), 0.05, trial_count=20, gain=0.4) > 0.9


def test_identical_outputs_do_not_differ():
    comparison = run_paired_bootstrap(
        build_mean_statistics([[1, 5, 9]] * 2), build_mean_statistics([[1, 5, 9]] * 2)
    )
    assert (comparison.difference, comparison.interval, comparison.p, comparison.t_test_p) == (
        0,
        (0, 0),
        1,
        None,
    )


@pytest.mark.parametrize("item_count", [1, 2, 4])
def test_few_differing_items_are_not_significant(item_count):
    assert (
        run_paired_bootstrap(
            build_mean_statistics([90] * item_count), build_mean_statistics([10] * item_count)
        ).p
        > 0.1
    )
    assert (
        run_paired_bootstrap(
            build_mean_statistics([90] * item_count + [10] * 99),
            build_mean_statistics([10] * (item_count + 99)),
        ).p
        > 0.1
    )


def test_swapping_systems_keeps_p_value_and_negates_interval():
    a, b = map(build_mean_statistics, np.random.default_rng(1).normal(50, 10, (2, 3, 20)))
    forward, backward = run_paired_bootstrap(a, b), run_paired_bootstrap(b, a)
    assert (backward.p, -backward.interval[1]) == pytest.approx((forward.p, forward.interval[0]))


def test_t_test_matches_scipy_welch_test():
    a, b = [48.1, 48.9, 47.2, 48.5], [47.9, 48.0, 47.7]
    assert run_t_test(a, b) == pytest.approx(stats.ttest_ind(a, b, equal_var=False).pvalue)
    assert run_t_test(a, b[:1]) is None


@given(st.lists(st.floats(0, 1), max_size=8), st.floats(0.001, 0.5))
def test_holm_correction_matches_step_down_procedure(p_values, alpha):
    rejected = []
    for p in sorted(p_values):
        if p * (len(p_values) - len(rejected)) > alpha:
            break
        rejected.append(p)
    significant = [
        p
        for p, adjusted in zip(p_values, apply_holm_correction(p_values), strict=True)
        if adjusted <= alpha
    ]
    assert sorted(significant) == rejected
