"""Registers a model directory with MLflow, for `mlflow models serve`."""

import shlex
import warnings
from importlib.metadata import version
from pathlib import Path

import g2t_core
from g2t_core.errors import UserError
from g2t_core.models.loading import Manifest
from g2t_core.plugins.bundle import PluginBundle
from g2t_platform.cluster.environment import override_environment
from g2t_platform.exporting.signature import build_signature
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.tracking import store
from g2t_platform.utils.telemetry import TELEMETRY_OPT_OUTS
from g2t_platform.utils.temp_directories import create_temp_directory

SERVING_PACKAGES = (
    *("anyascii", "filelock", "huggingface-hub", "mlflow", "numpy", "pandas", "penman"),
    *("safetensors", "sentencepiece", "tenacity", "tokenizers", "torch", "torch-geometric"),
    "transformers",
    *("babel", "pint", "python-dateutil", "sentencex", "text2num"),
)
"""The packages that generation imports. `g2t_core` itself is stored with the model."""


def register_model(model_directory: Path, trial: TrialRecord, name: str) -> str:
    """Add `model_directory` as a new version of the registered model `name`, and return its URI.

    The source of the loaded plugins that the model needs is stored with it, for the server to run.

    Raises:
        UserError: MLflow rejects the model or the name.
    """
    config = Manifest.from_directory(model_directory).config
    plugins = PluginBundle.from_registrations(config.list_system_plugins())
    # With an input example, MLflow would load the model to infer the signature passed below.
    warnings.filterwarnings("ignore", ".*An input example was not provided")
    with store.get_lock():
        # This sets environment variables that MLflow reads on import.
        uri = store.get_tracking_uri()
    import mlflow
    from mlflow.exceptions import MlflowException

    from g2t_platform.exporting.pyfunc import DEFAULT_MODEL_CONFIG

    try:
        with store.get_lock():
            _, experiment_id = store.open_experiment()
        # MLflow's setter functions would change these settings permanently for this process.
        settings = {
            "MLFLOW_TRACKING_URI": uri,
            "MLFLOW_EXPERIMENT_ID": experiment_id,
            # Otherwise MLflow stores the unrelated uv project in the working directory.
            "MLFLOW_UV_AUTO_DETECT": "false",
        }
        with override_environment(settings), create_temp_directory() as temp_directory:
            artifacts = {"model": str(model_directory)}
            if plugins.modules:
                plugins.write_files(temp_directory / "plugins")
                artifacts["plugins"] = str(temp_directory / "plugins")
            model_info = mlflow.pyfunc.log_model(
                name="g2t",
                python_model=str(Path(__file__).with_name("pyfunc.py")),
                artifacts=artifacts,
                model_config=DEFAULT_MODEL_CONFIG | {"plugins": list(plugins.modules)},
                code_paths=list(g2t_core.__path__),
                signature=build_signature(),
                pip_requirements=[_format_requirement(package) for package in SERVING_PACKAGES],
                tags={"g2t.trial": trial.name},
            )
            model_version = mlflow.register_model(
                model_info.model_uri, name, tags={"g2t.trial": trial.name}
            )
    except MlflowException as error:
        cause = store.redact_credentials(error.message)
        raise UserError(f"MLflow did not register {name!r}: {cause}") from error
    return f"models:/{name}/{model_version.version}"


def _format_requirement(package: str) -> str:
    """Return a pip requirement that pins `package` to its installed version."""
    # A local version label, such as +cpu, is not available from a package index.
    return f"{package}=={version(package).partition('+')[0]}"


def format_serve_command(model_uri: str) -> str:
    """Return the shell command that serves `model_uri`.

    It sets the tracking URI and the telemetry opt-outs, because `mlflow` does not import g2t.
    """
    settings = {key: value for key, value in TELEMETRY_OPT_OUTS.items() if key.startswith("MLFLOW")}
    uri = store.get_tracking_uri()
    # Any other URI comes from the user's environment, and may contain a password.
    if uri.startswith("sqlite:"):
        settings["MLFLOW_TRACKING_URI"] = uri
    variables = " ".join(f"{key}={value and shlex.quote(value)}" for key, value in settings.items())
    return (
        f"{variables} mlflow models serve -m {shlex.quote(model_uri)} --env-manager local -p 5001"
    )
