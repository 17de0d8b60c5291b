import os
from pathlib import Path

import pytest
from hypothesis import settings

# This import also disables the telemetry of Ray, MLflow and the hub,
# before any test imports them.
from g2t_platform.cluster import start_private_cluster

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")

# Without this, boto3 asks a cloud metadata address for credentials.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

USER_VARIABLES = (
    "G2T_PROFILE",
    "G2T_STORAGE",
    "MLFLOW_TRACKING_URI",
    "RAY_ADDRESS",
    "RAY_API_SERVER_ADDRESS",
    "RAY_AUTH_TOKEN",
)


def pytest_addoption(parser):
    parser.addoption(
        "--real-servers",
        action="store_true",
        help="run the drills against SeaweedFS and MLflow on Postgres, not moto and SQLite",
    )


@pytest.fixture(scope="session", autouse=True)
def isolated_state(tmp_path_factory):
    """Isolate every test from the user's results, MLflow and Ray."""
    directory = tmp_path_factory.mktemp("state")
    with pytest.MonkeyPatch.context() as patch:
        for name in USER_VARIABLES:
            patch.delenv(name, raising=False)
        patch.setenv("G2T_HOME", str(directory / "home"))
        patch.setenv("RAY_TMPDIR", str(directory))
        patch.setenv("RAY_AUTH_TOKEN_PATH", str(directory / "token"))
        if os.environ.get("G2T_DATA"):
            patch.setenv("G2T_DATA", str(Path(os.environ["G2T_DATA"]).resolve()))
        yield


@pytest.fixture(scope="session")
def ray_cluster():
    """One private Ray cluster, which `connect_to_ray` joins here and in child processes.

    Each connection passes its current `G2T_*` and `MLFLOW_*` variables to its workers.
    """
    with start_private_cluster() as address:
        yield address


@pytest.fixture(scope="session")
def real_data():
    """The directory of real datasets, with one subdirectory per name."""
    if not os.environ.get("G2T_DATA"):
        pytest.skip("needs real datasets: set G2T_DATA")
    return Path(os.environ["G2T_DATA"]).resolve()
