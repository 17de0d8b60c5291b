"""Fixtures for tests that plan or run trials. Other test directories import them."""

from types import SimpleNamespace

import pytest

from g2t_platform.cli import main
from g2t_platform.storage import open_storage
from g2t_platform.sweeps.plan import make_plan
from g2t_platform.sweeps.spec import load_spec
from g2t_platform.tracking import store
from tests.support.tiny_backbones import save_tiny_t5


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """`KEY=VALUE` arguments for a very short trial on a tiny random T5."""
    return [
        f"backbone={save_tiny_t5(tmp_path_factory.mktemp('t5'))}",
        "model.adapter_width=8",
        "model.saca_width=8",
        "train.max_steps=4",
        "eval.limit=4",
        "decode.max_tokens=8",
        "select.limit=4",
        "select.max_tokens=8",
        "decode.beams=2",
    ]


@pytest.fixture(autouse=True)
def storage(tmp_path, monkeypatch):
    """Empty storage and a new MLflow experiment. The database is shared: it is slow to create."""
    monkeypatch.setenv("G2T_STORAGE", str(tmp_path / "storage"))
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", tmp_path.name)
    return open_storage()


@pytest.fixture
def g2t(capsys):
    """A function that runs the CLI in-process and returns its `error`, `out` and `err`."""

    def run_command(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(error=exit_info.value.code or None, out=out, err=err)

    return run_command


@pytest.fixture
def plan(tiny, storage):
    """A function that plans a sweep of tiny trials, with further `KEY=VALUE` arguments."""
    return lambda spec, *arguments: make_plan(load_spec(str(spec), [*tiny, *arguments]), storage)


@pytest.fixture
def mlflow_runs():
    """A function that lists the MLflow runs of this test, optionally of one `g2t.level`."""

    def list_runs(level=None):
        with store.get_lock():
            client, experiment_id = store.open_experiment()
        runs = client.search_runs([experiment_id])
        return [run for run in runs if level in (None, run.data.tags.get("g2t.level"))]

    return list_runs
