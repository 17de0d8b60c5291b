"""Suggests a command that uses public data when licensed data or an AMR parser is missing."""

import json
import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from g2t_core.errors import UserError
from g2t_core.metrics.m_score import MissingParserError
from g2t_platform.config.keys import parse_arguments
from g2t_platform.datasets.loading import LicensedDataError

PUBLIC_DATASET = "webnlg_v2"


@contextmanager
def suggest_public_data(
    subcommand: Sequence[str], arguments: Sequence[str], profile: str
) -> Iterator[None]:
    """Extend an error about licensed data or an AMR parser with a command that needs neither.

    Args:
        subcommand: The arguments between `g2t` and the settings, such as `["sweep", "dgp"]`.
        arguments: The `KEY=VALUE` arguments from the command line. All but `data` are kept.
        profile: The profile that applies unless `arguments` name one. The command states it,
            because the next shell or job may have another `G2T_PROFILE`.
    """
    try:
        yield
    except (LicensedDataError, MissingParserError) as error:
        settings = {"profile": profile} | parse_arguments(arguments) | {"data": PUBLIC_DATASET}
        command = _build_command_prefix(subcommand, arguments)
        command += [f"{key}={value}" for key, value in settings.items()]
        cause = ". ".join(str(error).splitlines())
        raise UserError(f"{cause}\nTo run on public data: {shlex.join(command)}") from error


def _build_command_prefix(subcommand: Sequence[str], arguments: Sequence[str]) -> list[str]:
    """Return the command that started this process, without `arguments` and `--dry-run`."""
    job_config = os.environ.get("RAY_JOB_CONFIG_JSON_ENV_VAR")  # Ray sets it for a job's driver.
    if not job_config:
        return ["g2t", *subcommand]
    entrypoint = [argument for argument in sys.argv if argument not in (*arguments, "--dry-run")]
    # An upload does not preserve a script's executable bit.
    if not os.access(entrypoint[0], os.X_OK):
        entrypoint.insert(0, "python")
    is_uploaded = json.loads(job_config)["runtime_env"].get("working_dir")
    options = ["--working-dir", "."] if is_uploaded else []
    return ["ray", "job", "submit", *options, "--", *entrypoint]
