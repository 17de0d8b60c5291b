"""Sweeps on nodes that lack a usable GPU, shared storage, Java or free resources."""

import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

pytestmark = pytest.mark.drill

# The head's only CPU cannot hold a worker of two threads, so every worker runs on the added node.
TWO_CPUS = '{"CPU": 2}'
RESERVE_CPU = """
import time, ray
ray.init()
ray.get(ray.util.placement_group([{"CPU": 1}]).ready())
print("CPU reserved")
time.sleep(600)
"""


@pytest.fixture
def submit_sweep(cluster, keys, state):
    def submit(*arguments, **variables):
        variables = state.variables | variables
        return cluster.submit("jobs/sweep_dgp.py", *keys, "seeds=1", *arguments, **variables)

    return submit


@contextmanager
def run_node(cluster, **variables):
    node = cluster.add_node(**variables)
    try:
        yield node
    finally:
        node.kill_all()


def test_unusable_gpu_falls_back_to_cpus_unless_required(cluster, submit_sweep, state):
    # No such device exists, so neither a CPU-only nor a CUDA build of torch can use it.
    with run_node(cluster, RAY_OVERRIDE_RESOURCES='{"GPU": 1}', CUDA_VISIBLE_DEVICES="99"):
        output = submit_sweep("resources.gpu=true").wait_for_exit(status=1)
        assert "resources.gpu=true cannot be met: Ray advertises a GPU on node" in output
        output = submit_sweep().wait_for_exit()
    assert "training on CPUs" in output
    assert "waiting for resources" not in output
    state.assert_complete(trial_count=1)


def test_unshared_storage_fails_before_training(cluster, submit_sweep):
    storage = str(cluster.mount_point / "unshared")
    with run_node(cluster, RAY_OVERRIDE_RESOURCES=TWO_CPUS) as node:
        output = submit_sweep("resources.threads=2", G2T_STORAGE=storage).wait_for_exit(status=1)
    assert f"): storage {storage} is not shared with the driver; set G2T_STORAGE" in output
    assert not (node.directory / "unshared").exists()


@pytest.mark.skipif(not shutil.which("java"), reason="the driver needs Java")
def test_node_without_java_fails_before_training(cluster, submit_sweep, state, tmp_path):
    for program in ("unshare", "sh", "bash", "mount", "uname"):
        (tmp_path / program).symlink_to(shutil.which(program))
    path = f"{Path(sys.executable).parent}:{tmp_path}"
    with run_node(cluster, RAY_OVERRIDE_RESOURCES=TWO_CPUS, PATH=path):
        output = submit_sweep("resources.threads=2", "metrics.names=bleu,meteor").wait_for_exit(
            status=1
        )
    assert "): METEOR needs Java" in output
    assert not state.list_checkpoints()


def test_job_reports_the_resources_that_it_waits_for(cluster, submit_sweep, state, tmp_path):
    (tmp_path / "reserve_cpu.py").write_text(RESERVE_CPU)
    other_job = cluster.submit("reserve_cpu.py", directory=tmp_path)
    other_job.wait_until(lambda: "CPU reserved" in other_job.output)
    job = submit_sweep("resources.threads=1")
    job.wait_until(lambda: "1 trial(s) waiting for resources" in job.output)
    assert "needs 1 worker(s) with 1 CPU(s) on one node; free on" in job.output
    cluster.user.run("ray", "job", "stop", other_job.job)
    job.wait_for_exit()
    state.assert_complete(trial_count=1)
