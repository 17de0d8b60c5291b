from tests.platform.sweeps.conftest import g2t, plan, storage, tiny  # noqa: F401
from tests.support.plugins import plugin_directory  # noqa: F401
