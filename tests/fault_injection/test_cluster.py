"""Faults in a sweep that was submitted to a cluster."""

import os
import re
import shutil
import signal
import time
from contextlib import suppress

import psutil
import pytest
import torch
from safetensors.torch import load

from tests.fault_injection.assertions import load_weights
from tests.fault_injection.nodes import HEAD
from tests.fault_injection.proxy import CHECKPOINT
from tests.infra.files import ROOT
from tests.support.shell import is_alive, wait_until

pytestmark = pytest.mark.drill

# These belong to the cluster, not to a job.
RAY_SYSTEM_PROCESS = re.compile(r"ray::(IDLE|\w+Agent|_AutoscalingCoordinatorActor)")
# Added to an uploaded copy of g2t_core/training/train_stage.py.
FAULTS = """
def _build_generator(config, *arguments, sound=_build_generator):
    with open({attempts!r}, "a") as file:
        file.write(str(config.seed))
    if config.seed == 1:
        return {{}}["a bug"]
    if config.seed == 2:
        return torch.empty(2**50)
    if config.seed == 3:  # As the kernel ends a process that has used up the memory.
        __import__("signal").raise_signal(9)
    return sound(config, *arguments)
"""


@pytest.fixture
def sweep(cluster, keys, state):
    def submit(*more, **options):
        script = "jobs/sweep_dgp.py"
        return cluster.submit(script, *keys, "seeds=1", *more, **state.variables, **options)

    yield submit
    wait_until(lambda: not find_busy_processes(cluster.head))


@pytest.fixture
def assert_resumes(servers, state, train_reference):
    def check(start_again):
        servers.s3.drop_stalled_request()
        progress = state.read_checkpoint_curves()
        start_again().wait_for_exit()
        state.assert_resumed(progress)
        state.assert_matches_reference(train_reference, trial_count=1)

    return check


def find_busy_processes(node):
    """Return the drivers and the non-idle Ray workers of `node`, by command line."""
    processes = {}
    for process in node.list_processes():
        with suppress(psutil.Error):
            title = " ".join(process.cmdline()).strip()
            if title.startswith(("ray::", "python jobs/")) and not RAY_SYSTEM_PROCESS.match(title):
                processes[title] = process
    return processes


def stall_fifth_checkpoint(job, servers, **options):
    """Stall the upload of the fifth checkpoint, and return the worker that sends it."""
    servers.s3.stall_request(CHECKPOINT, skip_count=4, **options)
    return job.wait_until(lambda: servers.s3.stalled_process)


def test_killed_worker_is_replaced(sweep, servers, state, train_reference):
    job = sweep()
    worker = stall_fifth_checkpoint(job, servers)
    progress = state.read_checkpoint_curves()
    worker.kill()
    servers.s3.drop_stalled_request()
    assert "is tried again: the worker died" in job.wait_for_exit()
    state.assert_resumed(progress)
    state.assert_matches_reference(train_reference, trial_count=1)


def test_workers_exit_when_driver_is_killed(sweep, cluster, servers, assert_resumes):
    job = sweep()
    stall_fifth_checkpoint(job, servers)
    (driver,) = (
        p for title, p in find_busy_processes(cluster.head).items() if title.startswith("python")
    )
    driver.kill()
    job.wait_for_exit(status=1)
    wait_until(lambda: not find_busy_processes(cluster.head))
    assert_resumes(sweep)


def test_stopped_job_leaves_no_processes(sweep, cluster, servers, state, assert_resumes):
    job = sweep()
    stall_fifth_checkpoint(job, servers)
    job.wait_until(lambda: len(state.list_runs()) == 3)
    assert state.get_run_statuses() == {"RUNNING"}
    cluster.user.run("ray", "job", "stop", job.job)
    assert state.get_run_statuses() == {"KILLED"}
    wait_until(lambda: not find_busy_processes(cluster.head))
    assert_resumes(sweep)


def test_ctrl_c_leaves_no_processes(machine, keys, servers, state, assert_resumes):
    command = ["g2t", "sweep", "dgp", *keys, "seeds=1", "resources.threads=1"]
    # A shell's background jobs, which pytest may be, pass on that they ignore Ctrl-C.
    driver = machine.start("env", "--default-signal=INT", *command)
    stall_fifth_checkpoint(driver, servers)
    driver.wait_until(lambda: len(state.list_runs()) == 3)
    processes = driver.list_processes()
    os.killpg(driver.pid, signal.SIGINT)
    output = driver.wait_for_exit(status=130)
    assert "Run the same command again" in output and "Traceback" not in output
    assert not any(map(is_alive, processes))
    assert not list(machine.directory.glob("g2t-scratch-*"))
    assert state.get_run_statuses() == {"KILLED"}
    assert_resumes(lambda: machine.start(*command))


def test_trial_of_lost_node_resumes_on_another_node(
    second_node, sweep, servers, state, train_reference
):
    job = sweep("seeds=2")
    stall_fifth_checkpoint(
        job, servers, sender=lambda process: process in second_node.list_processes()
    )
    progress = state.read_checkpoint_curves()
    second_node.kill_all()
    servers.s3.drop_stalled_request()
    job.wait_for_exit()
    state.assert_resumed(progress)
    state.assert_matches_reference(train_reference, trial_count=2)
    # The second node used its own G2T_HOME, not the driver's.
    assert [cache.parent.name for cache in second_node.directory.glob("*/cache")] == [
        f"g2t-{second_node.directory.name}"
    ]


def test_two_node_trial_resumes_after_one_worker_is_killed(
    second_node, sweep, cluster, servers, state
):
    sweep("resources.workers=2", "label=undisturbed").wait_for_exit()
    job = sweep("resources.workers=2")
    rank_zero = stall_fifth_checkpoint(job, servers)
    progress = state.read_checkpoint_curves()
    (other_node,) = (
        node for node in (cluster.head, second_node) if rank_zero not in node.list_processes()
    )
    (other,) = (
        p for title, p in find_busy_processes(other_node).items() if "RayTrainWorker" in title
    )
    other.kill()
    servers.s3.drop_stalled_request()
    job.wait_for_exit()
    state.assert_resumed(progress)
    state.assert_complete(trial_count=2)
    one, two = (load_weights(state.storage, result) for result in state.load_results())
    assert one == two


def test_concurrent_runs_of_one_sweep_store_one_result(
    second_node, sweep, cluster, servers, state, train_reference
):
    # Two homes, as on two machines, so that no lock is shared.
    jobs = [sweep(G2T_HOME=str(cluster.mount_point / name)) for name in ("mine", "yours")]
    stall_fifth_checkpoint(jobs[0], servers)
    # The second run finishes before the stalled one, and deletes its checkpoints.
    wait_until(state.load_results)
    servers.s3.drop_stalled_request()
    first_output, second_output = (job.wait_for_exit() for job in jobs)
    assert "[1/1]" in first_output and "[1/1]" in second_output
    state.assert_matches_reference(train_reference, trial_count=1)


def test_sweep_finishes_despite_s3_and_mlflow_outages(
    sweep, machine, servers, state, train_reference
):
    servers.mlflow.disconnect()
    job = sweep("retries=0")
    stall_fifth_checkpoint(job, servers)
    assert servers.mlflow.refused_count and not state.list_runs()
    servers.mlflow.reconnect()
    job.wait_until(state.list_runs)

    servers.mlflow.disconnect()
    servers.s3.disconnect()
    time.sleep(30)
    servers.s3.reconnect()
    assert "MLflow is not up to date" in job.wait_for_exit()
    servers.mlflow.reconnect()
    machine.run("g2t", "report")
    state.assert_matches_reference(train_reference, trial_count=1)


def test_exceptions_and_out_of_memory_fail_only_their_trials(sweep, state, tmp_path):
    upload, attempts = tmp_path / "upload", tmp_path / "attempts"
    for name in ("g2t_core", "platform", "jobs"):
        shutil.copytree(ROOT / name, upload / name, ignore=shutil.ignore_patterns("*.pyc"))
    with (upload / "g2t_core/training/train_stage.py").open("a") as file:
        file.write(FAULTS.format(attempts=str(attempts)))

    output = sweep(
        "seeds=4", "retries=1", "resources.group_size=1", directory=upload
    ).wait_for_exit(status=1)
    assert sorted(attempts.read_text()) == sorted("1122334")
    assert [result.seed for result in state.load_results()] == [4]
    assert "1 of 4" in output
    causes = {1: "KeyError: 'a bug'", 2: "can't allocate memory", 3: "out of memory"}
    runs = {run.data.params.get("seed"): run for run in state.list_runs()}
    for seed, cause in causes.items():
        assert any(f"Failed: saca_dgp-s{seed}-" in x and cause in x for x in output.splitlines())
        assert runs[str(seed)].info.status == "FAILED"
        assert cause in runs[str(seed)].data.tags["g2t.problem"]
    assert runs["4"].info.status == "FINISHED"


def test_killed_group_resumes_in_smaller_groups(sweep, servers, state, train_reference):
    job = sweep("seeds=4", "resources.group_size=4")
    servers.s3.stall_request(CHECKPOINT, skip_count=18)
    worker = job.wait_until(lambda: servers.s3.stalled_process)
    worker.kill()
    progress = state.read_checkpoint_curves()
    servers.s3.drop_stalled_request()
    output = job.wait_for_exit()
    assert "in groups of up to 4 trials" in output
    assert "4 trials are tried again in groups of 2: the worker died" in output
    assert len(progress) == 4
    state.assert_resumed(progress)
    state.assert_complete(trial_count=4)
    for result in state.load_results():
        assert result.provenance.hardware.group_size == 2
        (weights,), (expected,) = load_weights(state.storage, result), train_reference(result.seed)
        torch.testing.assert_close(load(weights), load(expected), atol=1e-4, rtol=0)


# This is the last test, because the cluster keeps the announced size of 0.
def test_request_beyond_cluster_capacity_is_refused(sweep, cluster, state):
    assert "0 GPUs on 1 node(s) can never place" in sweep("resources.gpu=true").wait_for_exit(
        status=1
    )
    announce = ["python", ROOT / "infra/announce_size.py"]
    cluster.user.run(*announce, 2, 6, 1, RAY_ADDRESS=f"{HEAD}:6379")
    try:
        output = sweep("resources.workers=3").wait_for_exit(status=1)
    finally:
        cluster.user.run(*announce, 0, 0, 0, RAY_ADDRESS=f"{HEAD}:6379")
    assert "12 cores and 2 GPUs on 2 node(s) can never place" in output
    assert "RUNNING" not in state.get_run_statuses()
