from tests.platform.sweeps.conftest import g2t, mlflow_runs, plan, storage, tiny  # noqa: F401
