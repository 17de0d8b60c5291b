import pytest

from g2t_core.models.systems import SYSTEMS
from g2t_platform.config.keys import parse_arguments
from g2t_platform.config.profiles import PROFILES, TRIAL_SCHEMA, build_trial_config


def parse_trial_config(profile, *arguments, **context):
    """Return the `TrialConfig` that `profile` gives for `KEY=VALUE` arguments."""
    overrides = TRIAL_SCHEMA.parse_settings(parse_arguments(arguments))
    return build_trial_config(profile, overrides, **context)


def test_explicit_epochs_remove_the_max_steps_of_the_profile():
    assert parse_trial_config("quick").train.max_steps
    assert parse_trial_config("quick", "train.epochs=3").train.max_steps is None


@pytest.mark.parametrize(
    ("command", "arguments", "expected"),
    [
        ("train", "data=facts.csv", ("finetune", 400, 8, 100)),
        ("train", "data=s3://bucket/facts system=saca", ("saca", 400, 8, 100)),
        ("train", "data=facts.csv dgp.lambda=0.01", ("saca_dgp", 400, 8, 100)),
        ("train", "data=facts.csv train.max_steps=9000", ("finetune", 9000, 4, None)),
        ("train", "data=facts.csv train.epochs=3", ("finetune", None, 4, None)),
        ("train", "data=amr_bio:train=dev", ("saca_dgp", 60, 4, None)),
        ("train", "", ("saca_dgp", 60, 4, None)),
        ("sweep", "data=facts.csv", ("saca_dgp", 60, 4, None)),
    ],
)
def test_quick_profile_trains_longer_only_for_train_on_user_data(command, arguments, expected):
    config = parse_trial_config("quick", *arguments.split(), command=command)
    train = config.train
    assert (config.system, train.max_steps, train.batch_size, train.eval_every) == expected


def test_quick_profile_limits_evaluation_only_in_sweeps():
    assert parse_trial_config("quick", command="train").eval.limit is None
    assert parse_trial_config("quick", command="sweep").eval.limit
    assert parse_trial_config("quick", "eval.limit=null", command="sweep").eval.limit is None


@pytest.mark.parametrize(
    ("arguments", "backbone", "lr", "batch_size", "warmup_steps", "max_tokens"),
    [
        ("system=saca_dgp", "t5-large", 1e-4, 4, 0, 384),
        ("system=finetune data=ldc2020t02", "t5-large", 1e-4, 4, 0, 384),
        ("system=sa_rgcn data=ent_desc", "t5-base", 1e-4, 4, 0, 384),
        ("system=bdcc data=pathquestions", "bart-base", 5e-5, 32, 1100, 128),
        ("system=finetune data=pathquestions", "bart-base", 5e-5, 32, 1100, 128),
        ("system=lge data=webnlg_v2", "bart-base", 2e-5, 32, 1600, 256),
        ("system=finetune input.markers=true data=mine", "bart-base", 2e-5, 32, 1600, 256),
        ("system=bdcc data=pathquestions backbone=a/b train.lr=1", "b", 1, 32, 1100, 128),
    ],
)
def test_paper_profile_has_published_settings(
    arguments, backbone, lr, batch_size, warmup_steps, max_tokens
):
    config = parse_trial_config("paper", *arguments.split())
    train = config.train
    assert config.backbone.split("/")[1] == backbone
    assert (train.lr, train.batch_size, train.warmup_steps) == (lr, batch_size, warmup_steps)
    assert (config.input.max_tokens, config.eval.limit, train.max_steps) == (max_tokens, None, None)


def test_paper_profile_has_published_graphwriter_settings():
    config = parse_trial_config("paper", "system=graphwriter_saca_dgp")
    assert (config.data, config.train.optimizer, config.train.lr) == ("agenda", "sgd", 0.1)


@pytest.mark.parametrize("profile", PROFILES)
def test_every_system_has_valid_settings(profile):
    assert [parse_trial_config(profile, f"system={name}").system for name in SYSTEMS] == list(
        SYSTEMS
    )
