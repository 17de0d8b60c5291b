"""Runs MLflow's scoring server on a model directory, in this process and without a registry."""

import socket
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import uvicorn
from mlflow.models import Model
from mlflow.pyfunc import PyFuncModel, scoring_server
from mlflow.pyfunc.model import PythonModelContext

from g2t_platform.exporting.pyfunc import DEFAULT_MODEL_CONFIG, GraphToText
from g2t_platform.exporting.signature import build_signature


def load_pyfunc_model(model_directory: Path, model_config: dict[str, Any]) -> PyFuncModel:
    """Return what MLflow would load from the registry for `model_directory`, without copying it.

    Args:
        model_config: Overrides `DEFAULT_MODEL_CONFIG`.
    """
    artifacts = {"model": str(model_directory)}
    context = PythonModelContext(artifacts, DEFAULT_MODEL_CONFIG | model_config)
    python_model = GraphToText()
    python_model.load_context(context)
    implementation = SimpleNamespace(predict=partial(python_model.predict, context))
    return PyFuncModel(Model(signature=build_signature()), implementation)


def run_scoring_server(model: PyFuncModel, listener: socket.socket) -> None:
    """Answer requests on `listener` until SIGINT or SIGTERM, and finish those in progress."""
    config = uvicorn.Config(scoring_server.init(model), log_level="warning")
    uvicorn.Server(config).run([listener])
