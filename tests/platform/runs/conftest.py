"""A sweep of tiny models, which is trained once and copied into each test's storage."""

import json
import shutil
from pathlib import Path

import pytest
import torch

from g2t_platform.evaluation.plan import make_evaluation_plan
from g2t_platform.reports.files import write_report
from g2t_platform.results.evaluation_split import store_evaluation_splits
from g2t_platform.results.sweep import Sweep
from g2t_platform.selection.runs import select_rows
from g2t_platform.storage import open_storage
from g2t_platform.sweeps.plan import make_plan
from g2t_platform.sweeps.spec import load_spec
from g2t_platform.trials.run import run_stored_trial
from tests.platform.sweeps.conftest import g2t, mlflow_runs, storage, tiny  # noqa: F401
from tests.platform.test_storage import endpoint, s3  # noqa: F401

SPEC = """
seeds: [1, 2]
grid:
  system: [finetune, adapt]
candidates:
  train.lr: [0.001, 0.01]
"""


def run_without_ray(plan, target_storage):
    """Run the trials of `plan` in this process, write its report and return the sweep."""
    plan.sweep.record.save(target_storage)
    store_evaluation_splits(target_storage, [trial.corpus for trial in plan.trials.values()])
    sweep = plan.sweep
    while names := sweep.list_trials_with_status("pending"):
        run_stored_trial(plan.trials[names[0]], target_storage, torch.device("cpu"), lambda _: None)
        sweep = Sweep.load(target_storage, sweep.record)
    write_report(target_storage, sweep)
    return sweep


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def skip_mlflow(request, monkeypatch):
    """Skip the slow MLflow update after a deletion, unless the test inspects MLflow."""
    if "mlflow_runs" not in request.fixturenames:

        def remove_marker(target_storage, plan):
            target_storage.delete_directory("untracked")

        monkeypatch.setattr("g2t_platform.runs.deletion._update_mlflow", remove_marker)


@pytest.fixture(scope="session")
def sweep_arguments(tmp_path_factory, tiny):  # noqa: F811
    """The arguments of `g2t sweep` for the sweep `rates`."""
    path = tmp_path_factory.mktemp("spec") / "rates.yaml"
    path.write_text(SPEC)
    return [str(path), *tiny, "metrics.names=bleu,chrf++", "metrics.protocol=webnlg2017"]


@pytest.fixture(scope="session")
def trained_storage(tmp_path_factory, sweep_arguments):
    source = open_storage(tmp_path_factory.mktemp("trained"))
    spec = load_spec(sweep_arguments[0], sweep_arguments[1:])
    return source, run_without_ray(make_plan(spec, source), source)


@pytest.fixture
def sweep(trained_storage, storage):  # noqa: F811
    """The finished sweep `rates`, in the test's own storage."""
    source, trained_sweep = trained_storage
    shutil.copytree(source.root, storage.root)
    return Sweep.load(storage, trained_sweep.record.load(storage, trained_sweep.record.name))


@pytest.fixture
def evaluate(storage):  # noqa: F811
    """A function that does what `g2t evaluate RUN KEY=VALUE ...` does, without MLflow."""

    def run_evaluation(run, *settings):
        plan = make_evaluation_plan(storage, run, select_rows(storage, run, None), settings)
        return run_without_ray(plan, storage)

    return run_evaluation


@pytest.fixture
def read_json(g2t):  # noqa: F811
    """A function that runs a command with `--json`, and returns the parsed output."""

    def run_command(*arguments):
        result = g2t(*arguments, "--json")
        assert not result.error
        return json.loads(result.out)

    return run_command


def get_file_sizes(directory):
    """Return the size of each file under `directory`, by relative path."""
    paths = filter(Path.is_file, Path(directory).rglob("*"))
    return {str(path.relative_to(directory)): path.stat().st_size for path in paths}


def list_rejected_candidates(sweep):
    return [
        candidate
        for row in sweep.record.rows
        for candidate in row.candidates
        if candidate is not sweep.get_best_candidate(row)
    ]
