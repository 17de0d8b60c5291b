"""Opens MLflow's tracking store: `MLFLOW_TRACKING_URI`, or a SQLite database under `G2T_HOME`."""

import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from filelock import FileLock

from g2t_platform.cluster.environment import resolve_environment_paths
from g2t_platform.utils.paths import get_home_directory

if TYPE_CHECKING:
    from mlflow import MlflowClient

_ENVIRONMENT_DEFAULTS = {
    # By default each call to a server that is down takes four minutes to fail.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    # This output would be interleaved with the results table and the progress bar.
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


def get_mlflow_directory() -> Path:
    """Return the directory of the embedded database, its artifacts and the lock file."""
    return get_home_directory() / "mlflow"


def get_lock() -> FileLock:
    """Return the file lock to hold while writing to MLflow, which has no atomic get-or-create."""
    get_mlflow_directory().mkdir(parents=True, exist_ok=True)
    return FileLock(get_mlflow_directory() / "lock")


def get_tracking_uri() -> str:
    """Return `MLFLOW_TRACKING_URI`, or the URI of the embedded database, created on first use.

    This also sets the defaults of MLflow's environment variables. The caller must hold
    `get_lock()`.
    """
    for name, value in _ENVIRONMENT_DEFAULTS.items():
        os.environ.setdefault(name, value)
    if uri := resolve_environment_paths(os.environ).get("MLFLOW_TRACKING_URI"):
        return uri
    database = get_mlflow_directory() / "mlflow.db"
    if not database.exists():
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        # An interrupted migration corrupts the database, so it is created elsewhere and renamed.
        with TemporaryDirectory(dir=get_mlflow_directory()) as temp_directory:
            new_database = Path(temp_directory, database.name)
            SqlAlchemyStore(_format_sqlite_uri(new_database), _get_artifact_uri()).engine.dispose()
            new_database.rename(database)
    return _format_sqlite_uri(database)


def is_server_uri(uri: str) -> bool:
    """Return whether `uri` is the address of an HTTP tracking server."""
    return uri.startswith(("http://", "https://"))


def open_experiment() -> tuple["MlflowClient", str]:
    """Return a client and the ID of the experiment, which is created or restored if necessary.

    The experiment is `MLFLOW_EXPERIMENT_NAME`, or `g2t`. The caller must hold `get_lock()`.
    """
    uri = get_tracking_uri()
    from mlflow import MlflowClient

    client = MlflowClient(uri)
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or "g2t"
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        # Without a server, artifacts would by default be stored under the current directory.
        is_local = not (is_server_uri(uri) or uri.startswith("databricks"))
        artifact_uri = _get_artifact_uri() if is_local else None
        # This tag makes the UI open on the table of runs rather than on traces.
        tags = {"mlflow.experimentKind": "custom_model_development"}
        return client, client.create_experiment(name, artifact_uri, tags)
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    return client, experiment.experiment_id


def redact_credentials(message: str) -> str:
    """Return the first line of `message`, truncated, without URL credentials or query strings.

    >>> redact_credentials("no answer from https://me:pw@host/api?token=x today")
    'no answer from https://host/api today'
    """
    return re.sub(r"(?<=://)\S*@|\?\S+", "", message.splitlines()[0])[:160]


def _get_artifact_uri() -> str:
    """Return the URI of the directory that holds artifacts if there is no tracking server."""
    return (get_mlflow_directory() / "artifacts").as_uri()


def _format_sqlite_uri(database: Path) -> str:
    """Return the SQLAlchemy URI of the SQLite file `database`."""
    return f"sqlite:///{database}"
