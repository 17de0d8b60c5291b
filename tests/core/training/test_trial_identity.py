"""A trial's identity keeps the settings that its parts declare, whatever their names."""

import pytest

from g2t_core.data.corpus import Corpus
from g2t_core.models.saca import Saca
from g2t_core.models.systems import HEADS
from g2t_core.serialization import from_dict
from g2t_core.training.stage_inputs import describe_training
from g2t_core.training.trial_config import TrialConfig

OTHER_ENCODER_KEYS = {"model.gat_heads", "model.fusion_start", "model.graphwriter_width"}


class DeclaringHead(Saca):
    setting_keys = ("dgp.lambda", "model.saca_width")


class UndeclaredHead(Saca):
    """Has no `setting_keys` of its own, so it may read any key."""


@pytest.fixture
def get_identity(backbones, monkeypatch):
    """Return a function that gives the identity of `sa_rgcn` with a newly registered head."""

    def get_identity_with_head(head_class, lambda_=0.5):
        monkeypatch.setitem(HEADS, "custom", head_class)
        settings = {
            "system": "sa_rgcn",
            "backbone": backbones["t5"],
            "model": {"head": "custom"},
            "dgp": {"lambda": lambda_},
        }
        return describe_training(from_dict(TrialConfig, settings), Corpus("empty", {})).settings

    return get_identity_with_head


@pytest.mark.parametrize("head_class", [DeclaringHead, UndeclaredHead])
def test_identity_keeps_lambda_for_head_without_dgp_in_its_name(get_identity, head_class):
    assert get_identity(head_class, 0.5)["dgp.lambda"] == 0.5
    assert get_identity(head_class, 0.5) != get_identity(head_class, 0.25)


def test_identity_omits_keys_that_only_other_parts_read(get_identity):
    keys = get_identity(DeclaringHead).keys()
    assert keys >= {"model.adapter_width", "model.saca_width"}
    assert keys.isdisjoint({*OTHER_ENCODER_KEYS, "model.saca_layers"})


def test_identity_keeps_all_part_keys_for_head_that_declares_none(get_identity):
    assert get_identity(UndeclaredHead).keys() >= {*OTHER_ENCODER_KEYS, "model.saca_layers"}


def test_identity_omits_lambda_for_head_that_does_not_declare_it(get_identity):
    assert "dgp.lambda" not in get_identity(Saca)
