"""A marker that skips a test if Java is not installed."""

import shutil

import pytest

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="needs Java")
