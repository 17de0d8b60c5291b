"""Scoring a model's predictions again reuses their BLEU counts."""

from dataclasses import replace

import pytest
import sacrebleu

from g2t_core.metrics import bleu_from_statistics
from g2t_platform.results.bleu_cache import load_bleu_counts
from tests.support.fake_results import describe_corpus, make_trial_record, store_trial_record
from tests.support.fake_sweeps import build_chain_corpus, drop_random_words


def test_trials_of_one_model_share_counts_only_for_equal_predictions(storage):
    corpus = build_chain_corpus(6)
    examples = corpus.get_split("test")
    references = [example.texts[0] for example in examples]
    file_counts = []
    for name, seed in (("first", 1), ("same", 1), ("other", 2)):
        outputs = drop_random_words(examples, 0.2, seed)
        record = make_trial_record(name, {}, describe_corpus(corpus), {"test": outputs})
        trial = store_trial_record(storage, replace(record, model_directory="models/m/1"))
        bleu = bleu_from_statistics(load_bleu_counts(storage, trial, "test", examples), "sacrebleu")
        assert bleu == pytest.approx(sacrebleu.corpus_bleu(outputs, [references], force=True).score)
        file_counts.append(len(storage.list_keys("models/m/1/bleu")))
    assert file_counts == [1, 1, 2]
