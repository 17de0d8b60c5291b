import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from g2t_core.errors import UserError
from g2t_core.training.trial_config import TrialConfig
from g2t_platform.config.keys import parse_arguments
from g2t_platform.config.profiles import TRIAL_SCHEMA, build_trial_config


def parse_config(*arguments):
    """Return the `TrialConfig` of `KEY=VALUE` arguments, under the quick profile."""
    return build_trial_config("quick", TRIAL_SCHEMA.parse_settings(parse_arguments(arguments)))


def test_values_are_converted_to_the_type_of_their_key():
    config = parse_config("dgp.lambda=5e-3", "input.markers=True", "metrics.names=bleu, chrf++")
    assert (config.dgp.lambda_, config.input.markers) == (0.005, True)
    assert config.metrics.names == ["bleu", "chrf++"]
    assert parse_config("train.max_steps=null").train.max_steps is None


@given(st.text(r"ab\${}:. '0", max_size=12))
@example("${oc.env:HOME}")
@example("007")
def test_string_values_are_not_interpolated_or_converted(text):
    settings = TRIAL_SCHEMA.parse_settings({"backbone": text})
    assert TRIAL_SCHEMA.build_config(TrialConfig, settings).backbone == text


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("train.max_step=3", "did you mean 'train.max_steps'"),
        ("lr=3", "did you mean train.lr"),
        ("dgp.lambda_=3", "did you mean 'dgp.lambda'"),
        ("train.batch_size=2.5", "train.batch_size must be an integer, not '2.5'"),
        ("dgp.lambda=nan", "dgp.lambda must be a number"),
        ("train.lr=???", "train.lr must be a number"),
        ("train.lr=${train.clip}", "train.lr must be a number"),
        ("train.lr=-1", "train.lr must be more than 0"),
        ("input.markers=maybe", "must be true or false"),
        ("system=sacca", "did you mean 'saca'"),
        ("saca", "expected KEY=VALUE"),
    ],
)
def test_invalid_argument_error_names_the_cause(argument, message):
    with pytest.raises(UserError, match=message):
        parse_config(argument)
