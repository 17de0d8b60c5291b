"""A researcher's whole workflow, with g2t installed from its wheel outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.infra.files import ROOT
from tests.platform.sweeps.conftest import storage, tiny  # noqa: F401  (fixtures)
from tests.support.java import needs_java

SAMPLE_DIRECTORY = ROOT / "g2t_core/data/sample"


@pytest.fixture
def site_directory(tmp_path):
    """A directory into which the wheel of this checkout has been installed."""
    build = [
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target=wheel",
        f"--directory={tmp_path}",
    ]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", wheel]
    subprocess.run([*install, "--target", tmp_path / "site"], check=True, capture_output=True)
    return tmp_path / "site"


@needs_java
def test_own_model_gets_a_latex_table_and_no_model_trains_twice(
    site_directory,
    tiny,  # noqa: F811
    storage,  # noqa: F811
    tmp_path,
):
    (project := tmp_path / "project").mkdir()
    environment = os.environ | {"PYTHONPATH": str(site_directory)}
    environment.pop("RAY_ADDRESS", None)  # The other tests' cluster runs the checkout's code.

    def run(*command):
        process = subprocess.run(
            command, cwd=project, env=environment, capture_output=True, text=True
        )
        assert process.returncode == 0, process.stderr
        return process.stdout + process.stderr

    def g2t(*arguments):
        return run(site_directory / "bin/g2t", *arguments)

    def read_model_records():
        keys = storage.list_keys("models")
        return {key: storage.read(key) for key in keys if key.endswith("/model.json")}

    location = run(sys.executable, "-c", "import g2t_core; print(g2t_core.__file__)")
    assert Path(location.strip()).is_relative_to(site_directory)
    shutil.copy(ROOT / "examples/smoothing.py", project / "my_model.py")
    sweep = ["sweep", "dgp", *tiny, "plugins=my_model.py", "system=saca_dgp,smoothing", "seeds=2"]
    sweep += ["dgp.lambda=1e-3", "train.lr=loguniform(1e-4,1e-2)", "optuna.trials=2"]
    assert "6 trial(s) to train" in g2t(*sweep)
    model_records = read_model_records()
    assert len(model_records) == 6

    records = (SAMPLE_DIRECTORY / "dev.jsonl").read_text().splitlines(keepends=True)[:3]
    (project / "second.jsonl").write_text("".join(records))
    references = "".join(json.loads(record)["texts"][0] + "\n" for record in records)
    (project / "outputs.txt").write_text(references)
    g2t("runs", "import", "outputs.txt", "--name", "references", "--data", "second.jsonl")
    output = g2t(*sweep, "metrics.names=bleu,meteor", "eval.data=null,second.jsonl")
    assert "0 trial(s) to train" in output
    assert read_model_records() == model_records

    g2t("report", "--output", "paper")
    first_table, second_table = sorted(
        (path.read_text() for path in project.glob("paper/*/results*.tex")),
        key=lambda table: "references" in table,
    )
    for table in (first_table, second_table):
        assert "METEOR" in table and "smoothing" in table and str(tmp_path) not in table
    assert "references" not in first_table
    assert r"\textbf{100.00" in second_table
