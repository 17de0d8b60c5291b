from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest
import torch

from g2t_platform.results.trial_store import TrialStore
from g2t_platform.storage import open_storage
from g2t_platform.sweeps.single_trial import plan_single_trial
from g2t_platform.trials.run import run_stored_trial
from tests.fault_injection.assertions import StoredState, load_weights
from tests.fault_injection.machines import Machine
from tests.fault_injection.nodes import Cluster
from tests.fault_injection.proxy import FaultProxy
from tests.fault_injection.servers import BUCKET, generate_credentials, start_servers
from tests.platform.sweeps.conftest import tiny  # noqa: F401


@pytest.fixture(scope="session")
def servers(request, tmp_path_factory):
    """S3 and MLflow servers. `variables` route g2t through the proxies; `direct` bypass them."""
    secrets = generate_credentials()
    login = secrets | {"AWS_DEFAULT_REGION": "us-east-1"}
    with Machine(tmp_path_factory.mktemp("servers"), **login) as machine:
        s3_port, mlflow_port = start_servers(machine, request.config.getoption("real_servers"))
        with closing(FaultProxy(s3_port)) as s3, closing(FaultProxy(mlflow_port)) as mlflow:
            yield SimpleNamespace(
                s3=s3,
                mlflow=mlflow,
                secrets=secrets,
                variables=login | {"AWS_ENDPOINT_URL": s3.url, "MLFLOW_TRACKING_URI": mlflow.url},
                direct=login
                | {
                    "AWS_ENDPOINT_URL": f"http://127.0.0.1:{s3_port}",
                    "MLFLOW_TRACKING_URI": f"http://127.0.0.1:{mlflow_port}",
                },
            )


@pytest.fixture
def state(servers, tmp_path, monkeypatch):
    """The stored state of one test, under its own bucket prefix and experiment."""
    for name, value in servers.direct.items():
        monkeypatch.setenv(name, value)
    yield StoredState(f"s3://{BUCKET}/{tmp_path.name}", tmp_path.name)
    servers.s3.reconnect()
    servers.mlflow.reconnect()


@pytest.fixture
def machine(servers, state, tmp_path):
    with Machine(tmp_path / "machine", **servers.variables, **state.variables) as machine:
        yield machine


@pytest.fixture(scope="module")
def cluster(servers, tmp_path_factory):
    from huggingface_hub.constants import HF_HUB_CACHE

    # Short, because Ray's sockets are below it. The cache stands in for each node's download.
    with TemporaryDirectory(prefix="g2t-", dir="/tmp") as disk:
        directory = tmp_path_factory.mktemp("cluster")
        with Cluster(
            directory, Path(disk), **servers.variables, HF_HUB_CACHE=HF_HUB_CACHE
        ) as cluster:
            yield cluster


@pytest.fixture
def second_node(cluster):
    node = cluster.add_node()
    yield node
    node.kill_all()


@pytest.fixture(scope="session")
def keys(tiny):  # noqa: F811
    """Settings of a trial with dropout, optimiser state, a best step and 11 checkpoints."""
    steps = ["max_steps=12", "eval_every=3", "checkpoint_every=1", "log_every=1"]
    return [*tiny, "system=saca_dgp", "dgp.lambda=1e-3", *(f"train.{key}" for key in steps)]


@pytest.fixture(scope="session")
def train_reference(keys, tmp_path_factory):
    """A function that returns the weights of a seed trained without faults."""
    storage = open_storage(tmp_path_factory.mktemp("undisturbed"))

    @cache
    def train(seed):
        (trial,) = plan_single_trial([*keys, f"seed={seed}"], storage)[0].trials.values()
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        run_stored_trial(trial, storage, torch.device("cpu"), lambda progress: None)
        torch.set_num_threads(threads)
        return load_weights(storage, TrialStore(storage, trial.name).load_record())

    return train
