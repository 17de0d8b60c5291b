"""Runs the checks of systems and metrics on all that plugins have registered."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import transformers

from g2t_core.plugins.bundle import describe_plugin_error
from g2t_core.plugins.registry import Registration
from g2t_core.serialization import from_dict, unflatten_dict
from g2t_core.testing.backbones import save_tiny_t5
from g2t_core.testing.metric_checks import METRIC_CHECKS
from g2t_core.testing.system_checks import SYSTEM_CHECKS, overfit_system
from g2t_core.training.trial_config import TrialConfig


@dataclass(frozen=True)
class CheckResult:
    """The outcome of one check of one system or metric."""

    name: str
    requirement: str
    failure: str = ""
    """Empty if the check passed."""

    def __str__(self) -> str:
        if self.failure:
            return f"FAILED  {self.name} {self.requirement}: {self.failure}"
        return f"passed  {self.name} {self.requirement}"


def iter_check_results(
    registrations: Iterable[Registration], directory: Path, overrides: Mapping[str, Any]
) -> Iterator[CheckResult]:
    """Check each of `registrations`, and yield each result when it is known.

    Args:
        directory: An empty directory for the backbone and the trained models.
        overrides: Settings by dotted key, for the training and for the metrics.

    Raises:
        UserError: One of `overrides` is invalid.
    """
    transformers.logging.disable_progress_bar()
    backbone = str(save_tiny_t5(directory / "tiny-t5"))
    for registration in registrations:
        name = registration.name
        selection = {"system": name} if registration.kind == "system" else {"metrics.names": [name]}
        config = from_dict(TrialConfig, unflatten_dict({**overrides, **selection}))
        if registration.kind == "system":
            yield from _check_system(name, backbone, directory / name, overrides)
        else:
            for requirement, check in METRIC_CHECKS.items():
                yield _run_check(name, requirement, partial(check, name, config.metrics))


def _check_system(
    name: str, backbone: str, directory: Path, overrides: Mapping[str, Any]
) -> Iterator[CheckResult]:
    """Train the system `name` in the new `directory`, and yield the result of each check."""
    directory.mkdir()
    try:
        system = overfit_system(name, backbone, directory, overrides)
    except Exception as error:
        yield CheckResult(name, "trains", describe_plugin_error(error))
        return
    for requirement, check in SYSTEM_CHECKS.items():
        yield _run_check(name, requirement, partial(check, system))


def _run_check(name: str, requirement: str, check: Callable[[], None]) -> CheckResult:
    """Call `check`, and return any exception as a failure."""
    try:
        check()
    except Exception as error:
        failure = describe_plugin_error(error).removeprefix("AssertionError: ")
        return CheckResult(name, requirement, failure)
    return CheckResult(name, requirement)
