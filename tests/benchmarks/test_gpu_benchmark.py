"""Runs `python -m benchmarks.gpu` on a CPU, with tiny models."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from benchmarks.gpu.__main__ import run_task
from benchmarks.gpu.checks import CheckError, compare_losses
from benchmarks.gpu.worker import Worker
from g2t_core.models.systems import SYSTEMS

ROOT = Path(__file__).parents[2]


def test_every_row_passes_without_the_platform(tmp_path):
    for name in ("g2t_platform", "ray", "mlflow", "pydantic", "omegaconf"):
        (tmp_path / f"{name}.py").write_text("raise ImportError('not installed')")
    result = subprocess.run(
        [sys.executable, "-m", "benchmarks.gpu", "--device", "cpu"],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": str(tmp_path), "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("trains, resumes and decodes | ok") == len(SYSTEMS)
    assert result.stdout.count("% of peak FLOP/s") >= 2
    assert result.stdout.count("graphs/s") == 2


def test_crashed_process_is_reported_and_replaced(capsys):
    deadline = time.monotonic() + 300
    worker = Worker(deadline)
    try:
        assert not run_task(worker, ("crash", lambda: worker.call(os._exit, 1)), deadline)
        assert run_task(worker, ("next", lambda: worker.call(str, 7)), deadline)
        assert not run_task(worker, ("late", lambda: "unused"), time.monotonic())
    finally:
        worker.stop()
    output = capsys.readouterr().out
    assert "| crash | FAILED | BrokenProcessPool" in output
    assert "| next | ok | 7 |" in output
    assert "| late | not run |" in output


@pytest.mark.parametrize("loss", [1.1, float("nan")])
def test_different_losses_fail_a_check(loss):
    with pytest.raises(CheckError):
        compare_losses([1.0, loss], [1.0, 1.0])
