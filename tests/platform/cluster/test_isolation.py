"""Traces a head, a job, two training workers and MLflow, in a network namespace with no uplink."""

import re
import subprocess
from ipaddress import ip_address

import pytest

from tests.support.shell import Shell

UNSHARE = ["unshare", "--map-root-user", "--net"]
STRACE = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=bind,connect,sendto,sendmsg"]
# A network interface and a route, so that Ray has a non-loopback address to prefer.
NETWORK_SETUP = """
ip link set lo up
ip link add veth0 type veth peer name veth1
ip address add 192.0.2.2/24 dev veth0
ip link set veth0 up
ip route add default via 192.0.2.1
"""
USER_COMMANDS = """
trap 'g2t cluster down' EXIT
g2t cluster up
ray job submit jobs/train.py
"""
JOB = """#!/usr/bin/env python
import os
from g2t_platform.cluster import connect_to_ray
from g2t_platform.cluster.rendezvous import LoopbackTorchConfig
import mlflow
from ray import train, tune
from ray.train.torch import TorchTrainer

home = os.environ["G2T_HOME"]

def run_worker():
    import ray, torch
    total = torch.ones(1)
    torch.distributed.all_reduce(total)
    assert total == 2
    assert os.environ["AWS_SECRET_ACCESS_KEY"] not in str(ray.get_runtime_context().runtime_env)

def run_trial(_):
    TorchTrainer(
        run_worker,
        torch_config=LoopbackTorchConfig(),
        scaling_config=train.ScalingConfig(num_workers=2, resources_per_worker={"CPU": 0.5}),
        run_config=train.RunConfig(storage_path=home),
    ).fit()

mlflow.MlflowClient(f"sqlite:///{home}/mlflow.db").create_run("0")
with connect_to_ray():
    trainable = tune.with_resources(run_trial, {"memory": 1e6})
    assert not tune.Tuner(trainable, run_config=tune.RunConfig(storage_path=home)).fit().errors
"""


def test_all_network_calls_use_loopback_addresses(tmp_path):
    support_check = [*UNSHARE, *STRACE, "sh", "-ec", NETWORK_SETUP]
    if subprocess.run(["env", *support_check], capture_output=True).returncode:
        pytest.skip("needs Linux network namespaces, strace and iproute2")
    shell = Shell(tmp_path)
    trace_file = tmp_path / "trace"
    shell.write_script("train.py", JOB)
    traced_command = [*STRACE, "-o", trace_file, "sh", "-ec", USER_COMMANDS]

    # strace returns only when every process has ended.
    command = [*UNSHARE, "sh", "-ec", f'{NETWORK_SETUP}exec "$@"', "sh", *traced_command]
    assert "succeeded" in shell.run_command(*command, AWS_SECRET_ACCESS_KEY="dummy-secret")

    calls = re.findall(r'(\w+)\(.*(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace_file.read_text())
    assert {"bind", "connect"} <= {call for call, _ in calls}
    hosts = {host.removeprefix("::ffff:") for _, host in calls}
    assert {host for host in hosts if not ip_address(host).is_loopback} == set()
    # Check the DNS port too, because a DNS server may have a loopback address.
    assert "htons(53)" not in trace_file.read_text()
