"""The peers of `python -m benchmarks.sweep`, without Ray."""

from types import SimpleNamespace

import pytest
import torch

from benchmarks.sweep import stock
from benchmarks.sweep.__main__ import get_losses
from benchmarks.sweep.checkout import THIS_CHECKOUT, SweepRun, open_checkout
from g2t_core.errors import UserError
from g2t_core.serialization import from_dict, to_dict
from g2t_core.training.trial import run_trial
from g2t_core.training.trial_config import TrialConfig
from g2t_platform import datasets
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import find_sweep
from g2t_platform.storage import open_storage
from g2t_platform.utils.paths import get_home_directory
from tests.support.tiny_backbones import save_tiny_t5


def test_stock_trial_repeats_the_losses_and_texts_of_g2t(tmp_path, monkeypatch):
    settings = {
        "backbone": str(save_tiny_t5(tmp_path / "t5")),
        "model": {"dropout": 0.0, "adapter_width": 8, "saca_width": 8},
        "train": {"max_steps": 4, "lr": 1e-2, "log_every": 1, "eval_every": 2},
        "select": {"limit": 2, "max_tokens": 6},
        "decode": {"max_tokens": 6, "no_repeat_ngram": 1},
        "eval": {"limit": 3},
    }
    config = from_dict(TrialConfig, settings)
    corpus = datasets.load_corpus("sample")
    home = get_home_directory()
    result = run_trial(
        config, corpus, tmp_path / "model", cache_directory=home, device=torch.device("cpu")
    )
    scored_texts = []
    monkeypatch.setattr(stock, "score", lambda texts, *_: scored_texts.append(texts))
    record = SimpleNamespace(name="trial", config=to_dict(config), result=result)

    losses = stock.repeat_trial(record, torch.get_num_threads())

    assert losses == pytest.approx([point["loss"] for point in result.curves], rel=1e-4)
    assert [len(texts) for texts in scored_texts] == [2, 2, 3, 3]
    assert scored_texts[2:] == [result.predictions["dev"], result.predictions["test"]]


def test_every_trial_of_a_stored_sweep_has_its_own_losses():
    storage = open_storage(str(THIS_CHECKOUT / "tests/fixtures/format_1/storage"))
    sweep = Sweep.load(storage, find_sweep(storage, "dgp"))
    trials = list(sweep.results.values())
    assert len(get_losses(SweepRun(1.0, trials))) == len(trials) == 5


def test_checkout_is_a_directory_or_a_revision():
    with open_checkout(str(THIS_CHECKOUT)) as directory:
        assert directory == THIS_CHECKOUT
    with pytest.raises(UserError, match="neither a checkout"), open_checkout("no-such-revision"):
        pass
