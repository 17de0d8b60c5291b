"""Runs experiments with `g2t_core`: configuration, sweeps, storage, reports and the CLI."""

import sys
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path


def _load_from_core_checkout() -> bool:
    """Replace this package with the copy in `g2t_core`'s checkout, if that is a different copy.

    `ray job submit --working-dir .` puts only the checkout's root on the path, which would pair
    the uploaded core with the installed platform, in the driver and in every worker.

    Returns:
        Whether the package was replaced.
    """
    core_spec = find_spec("g2t_core")
    assert core_spec and core_spec.origin
    checkout_init_file = Path(core_spec.origin).parents[1] / "platform" / __name__ / "__init__.py"
    if not checkout_init_file.exists() or checkout_init_file.samefile(__file__):
        return False
    spec = spec_from_file_location(__name__, checkout_init_file)
    assert spec and spec.loader
    sys.modules[__name__] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules[__name__])
    return True


if not _load_from_core_checkout():
    from g2t_platform.utils import telemetry

    telemetry.disable_telemetry()
