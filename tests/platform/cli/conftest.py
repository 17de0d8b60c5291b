import random

import pytest

from g2t_core.metrics import compute_corpus_bleu
from g2t_core.serialization import to_dict
from tests.platform.sweeps.conftest import g2t, mlflow_runs, plan, storage, tiny  # noqa: F401
from tests.support.fake_results import describe_corpus, make_trial_record, store_trial_record


def corrupt_words(text, error_rate, rng):
    return " ".join("x" if rng.random() < error_rate else word for word in text.split())


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def store_fake_sweep(plan, storage):  # noqa: F811
    """A function that stores a sweep whose predictions are references with corrupted words.

    Its argument `get_error_rate(config, split)` returns the fraction of words to corrupt.
    """

    def store_sweep(spec, *keys, get_error_rate):
        sweep_plan = plan(spec, *keys)
        sweep_plan.sweep.record.save(storage)
        for trial in sweep_plan.trials.values():
            rng = random.Random(trial.config.seed)
            corpus = trial.corpus
            rows = list(range(1, len(corpus.get_split("test")), 2))
            texts = {}
            scores = {}
            for split in ("dev", "test"):
                examples = [corpus.get_split(split)[row] for row in rows]
                error_rate = get_error_rate(trial.config, split)
                texts[split] = [
                    corrupt_words(example.texts[0], error_rate, rng) for example in examples
                ]
                scores[split] = {"bleu": compute_corpus_bleu(texts[split], examples)}
            record = make_trial_record(
                trial.name,
                to_dict(trial.config),
                describe_corpus(corpus),
                texts,
                scores=scores,
                rows=dict.fromkeys(texts, rows),
            )
            store_trial_record(storage, record)
        return sweep_plan

    return store_sweep


@pytest.fixture
def dgp_plan(store_fake_sweep):
    """A stored sweep where λ = 0.005 is best on dev, but the other values are better on test."""

    def get_error_rate(config, split):
        if config.system == "sa_rgcn":
            return 0.4
        return 0.1 if config.dgp.lambda_ == 0.005 else {"dev": 0.6, "test": 0}[split]

    return store_fake_sweep("dgp", get_error_rate=get_error_rate)
