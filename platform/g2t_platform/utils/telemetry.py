"""Disables the telemetry and other unrequested connections of Ray, MLflow and Hugging Face.

The libraries read these variables on import, so importing `g2t_platform` applies them. They are
safe on any cluster; the single-machine variables are in `g2t_platform.cluster.environment`.
"""

import os

TELEMETRY_OPT_OUTS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Ray would still send one report, saying that reports are disabled.
    "RAY_USAGE_STATS_REPORT_URL": "",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # transformers would ask a web service to convert a model that has only `.bin` weights.
    "DISABLE_SAFETENSORS_CONVERSION": "1",
}


def disable_telemetry() -> None:
    """Set each opt-out variable that is not already set, for this process and its children."""
    for name, value in TELEMETRY_OPT_OUTS.items():
        os.environ.setdefault(name, value)
