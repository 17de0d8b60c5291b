"""Serves the MLflow UI from this process."""

import logging
import os
import secrets
import warnings

from g2t_platform.tracking import store


def serve_mlflow_ui(uri: str, host: str, port: int) -> None:
    """Serve the MLflow UI for the tracking store `uri` until the process is interrupted.

    This replaces `mlflow server`, which has no option to disable its Assistant.
    """
    # `mlflow server` sets these variables for its workers. Some of them are read on import.
    os.environ |= {
        "_MLFLOW_SERVER_FILE_STORE": uri,
        "_MLFLOW_SERVER_SERVE_ARTIFACTS": "true",
        "_MLFLOW_SERVER_ARTIFACT_ROOT": "mlflow-artifacts:/",
        "_MLFLOW_SERVER_ARTIFACT_DESTINATION": str(store.get_mlflow_directory() / "artifacts"),
        "_MLFLOW_SERVER_BOOT_ID": secrets.token_hex(16),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    warnings.filterwarnings("ignore", "starlette.middleware.wsgi is deprecated")
    import uvicorn
    from flask import abort, request
    from mlflow.server import app
    from mlflow.server.assistant.api import assistant_router
    from mlflow.server.fastapi_app import create_fastapi_app

    # These routes would let any account on this machine run shell commands as the current user.
    assistant_router.routes.clear()

    # The UI asks for a presigned URL for each artifact, and then falls back to a direct download.
    logging.getLogger("mlflow.server.handlers").addFilter(
        lambda record: "Presigned download is not supported" not in record.getMessage()
    )

    @app.before_request
    def reject_experiment_creation() -> None:
        """Respond with 403 to a request that creates an experiment.

        An experiment can name any artifact directory, whose files the server would then expose.
        """
        if str(request.url_rule).endswith("/experiments/create"):
            abort(403)

    uvicorn.run(create_fastapi_app(), host=host, port=port, log_level="warning")
