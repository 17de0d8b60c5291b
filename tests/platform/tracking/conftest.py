import pytest

from g2t_platform.tracking import store
from tests.platform.sweeps.conftest import g2t, mlflow_runs, plan, storage, tiny  # noqa: F401


@pytest.fixture
def client():
    """An `MlflowClient` for the tests' database."""
    with store.get_lock():
        return store.open_experiment()[0]
