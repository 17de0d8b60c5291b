"""Builds the environment variables of Ray's processes."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from g2t_platform.utils.telemetry import TELEMETRY_OPT_OUTS

RAY_TRAIN_VARIABLES = {
    # The watcher is an extra process per trial, which only preemptible machines need.
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
    # `train.report` waits for the next health check, two seconds apart by default.
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.2",
}

_LOOPBACK_INTERFACE = "lo0" if sys.platform == "darwin" else "lo"
LOOPBACK_VARIABLES = {
    # Despite its name, this is what keeps Ray on loopback, on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",
    "GLOO_SOCKET_IFNAME": _LOOPBACK_INTERFACE,
    "NCCL_SOCKET_IFNAME": _LOOPBACK_INTERFACE,
}

_WORKER_VARIABLE_NAME = re.compile(
    r"(G2T|HF|MLFLOW|RAY_TRAIN)_.*|AWS_(ENDPOINT_URL.*|.*REGION|EC2_METADATA_.*)"
)
_PATH_VARIABLE_NAME = re.compile(
    r"G2T_(HOME|DATA|STORAGE)|HF_(HOME|.*_CACHE|.*_PATH)|AWS_.*_(FILE|BUNDLE)"
)
_SECRET_NAME = re.compile(r"(?<!IMPLICIT_)TOKEN$|SECRET|PASSW|KEY|CREDENTIAL|AUTH")
_SECRET_IN_URL = re.compile(r"://.*(@|\?.*(token|secret|passw|key|sig))", re.IGNORECASE)


def resolve_environment_paths(variables: Mapping[str, str]) -> dict[str, str]:
    """Return `variables` with paths made absolute, because trials change the working directory.

    >>> resolve_environment_paths({"G2T_DATA": "/sets/old/..", "G2T_STORAGE": "s3://runs"})
    {'G2T_DATA': '/sets', 'G2T_STORAGE': 's3://runs'}
    """
    result = dict(variables)
    for name, value in variables.items():
        if _PATH_VARIABLE_NAME.fullmatch(name) and value and "://" not in value:
            result[name] = str(Path(value).expanduser().resolve())
        elif name == "MLFLOW_TRACKING_URI" and re.match("sqlite:///[^/]", value):
            result[name] = f"sqlite:///{Path(value.removeprefix('sqlite:///')).resolve()}"
    return result


def get_worker_environment(variables: Mapping[str, str]) -> dict[str, str]:
    """Return the variables to pass to workers, given the driver's `variables`.

    Secrets are excluded, because Ray stores and displays the runtime environment.

    >>> driver = {"G2T_PROFILE": "paper", "HF_TOKEN": "hf_x", "EDITOR": "vi"}
    >>> [name for name in get_worker_environment(driver) if name in driver]
    ['G2T_PROFILE']
    """
    return (TELEMETRY_OPT_OUTS | RAY_TRAIN_VARIABLES) | {
        name: value
        for name, value in resolve_environment_paths(variables).items()
        if (_WORKER_VARIABLE_NAME.fullmatch(name) or name in TELEMETRY_OPT_OUTS)
        and not is_secret(name, value)
    }


def is_secret(name: str, value: str = "") -> bool:
    """Return whether a variable appears to hold a credential, by its name or a URL value."""
    return bool(_SECRET_NAME.search(name) or _SECRET_IN_URL.search(value))


def list_run_variables(variables: Mapping[str, str]) -> list[str]:
    """Return the names in `variables` that set a run's data, profile or result locations."""
    return [name for name in variables if re.fullmatch("G2T_.*|MLFLOW_TRACKING_URI", name)]


@contextmanager
def override_environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set `variables` in this process, and restore the previous values on exit."""
    previous_values = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in previous_values.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
