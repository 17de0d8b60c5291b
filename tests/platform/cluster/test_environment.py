import os

import pytest

from g2t_platform.cluster.environment import (
    get_worker_environment,
    override_environment,
    resolve_environment_paths,
)


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("G2T_DATA", "a/../data", "{cwd}/data"),
        ("G2T_HOME", "~/state", "{cwd}/user/state"),
        ("G2T_STORAGE", "runs", "{cwd}/runs"),
        ("G2T_STORAGE", "s3://bucket/runs", "s3://bucket/runs"),
        ("G2T_STORAGE", "", ""),
        ("G2T_PROFILE", "paper", "paper"),
        ("HF_HUB_CACHE", "models", "{cwd}/models"),
        ("HF_HUB_DISABLE_SYMLINKS_WARNING", "1", "1"),
        ("MLFLOW_TRACKING_URI", "sqlite:///runs.db", "sqlite:///{cwd}/runs.db"),
        ("MLFLOW_TRACKING_URI", "sqlite:////var/runs.db", "sqlite:////var/runs.db"),
    ],
)
def test_only_paths_are_made_absolute(name, value, expected, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    assert resolve_environment_paths({name: value}) == {name: expected.format(cwd=tmp_path)}


@pytest.mark.parametrize(
    ("name", "value", "is_passed"),
    [
        ("AWS_ENDPOINT_URL_S3", "http://store:9000", True),
        ("AWS_DEFAULT_REGION", "eu-west-1", True),
        ("MLFLOW_TRACKING_URI", "http://mlflow:5000", True),
        ("HF_HUB_OFFLINE", "1", True),
        ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1", True),
        ("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "9", True),
        ("MLFLOW_TRACKING_URI", "postgresql://me:pw@db/runs", False),
        ("MLFLOW_TRACKING_URI", "postgresql://db/runs?user=me&password=pw", False),
        ("MLFLOW_TRACKING_PASSWORD", "pw", False),
        ("MLFLOW_TRACKING_TOKEN", "pw", False),
        ("HF_TOKEN", "pw", False),
        ("AWS_SECRET_ACCESS_KEY", "pw", False),
        ("HOME", "/home/me", False),
    ],
)
def test_worker_environment_includes_settings_and_excludes_secrets(name, value, is_passed):
    assert get_worker_environment({name: value}).get(name) == (value if is_passed else None)


def test_override_environment_restores_previous_values(monkeypatch):
    monkeypatch.setenv("G2T_PROFILE", "quick")
    with override_environment({"G2T_PROFILE": "paper", "G2T_NEW": "1"}):
        assert (os.environ["G2T_PROFILE"], os.environ["G2T_NEW"]) == ("paper", "1")
    assert (os.environ["G2T_PROFILE"], os.getenv("G2T_NEW")) == ("quick", None)
