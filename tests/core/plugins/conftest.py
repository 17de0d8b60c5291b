from tests.support.plugins import plugin_directory  # noqa: F401
