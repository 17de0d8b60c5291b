import os
import subprocess
import sys


def run_after_import(code, **variables):
    """Run `code` in a new interpreter after importing g2t_platform; return the output's words."""
    # Use a minimal environment, because MLflow also disables telemetry under pytest and in CI.
    environment = {"PATH": os.environ["PATH"], **variables}
    command = [sys.executable, "-c", f"import os, sys, g2t_platform\n{code}"]
    return subprocess.check_output(command, env=environment, text=True).split()


def test_libraries_report_telemetry_disabled():
    code = """
from huggingface_hub.constants import HF_HUB_DISABLE_TELEMETRY
from mlflow.telemetry.utils import is_telemetry_disabled
from ray._common.usage.usage_lib import usage_stats_enabled
print(HF_HUB_DISABLE_TELEMETRY, is_telemetry_disabled(), not usage_stats_enabled())
"""
    assert run_after_import(code) == ["True"] * 3


def test_variable_set_by_user_is_not_overridden():
    code = "print(os.environ['HF_HUB_DISABLE_TELEMETRY'])"
    assert run_after_import(code, HF_HUB_DISABLE_TELEMETRY="0") == ["0"]


def test_import_does_not_set_loopback_or_instance_metadata_variables():
    names = run_after_import("print(*os.environ)")
    assert not {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "AWS_EC2_METADATA_DISABLED"} & set(names)
