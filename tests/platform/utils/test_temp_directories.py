import os
import subprocess
import sys
import tempfile

from g2t_platform.utils.temp_directories import create_temp_directory

WORKER_SCRIPT = """
from g2t_platform.utils.temp_directories import create_temp_directory
with create_temp_directory() as directory:
    print((directory / "checkpoint").write_text("weights"), flush=True)
    input()
"""


def test_directory_is_deleted_only_after_its_process_dies(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "g2t-unrelated").mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    variables = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", WORKER_SCRIPT], env=variables, **pipes) as worker:
        worker.stdout.readline()
        (checkpoint,) = tmp_path.glob("*/checkpoint")
        with create_temp_directory() as outer_directory, create_temp_directory():
            assert checkpoint.exists() and outer_directory.exists()
        worker.kill()
    with create_temp_directory():
        assert not checkpoint.exists()
    assert [path.name for path in tmp_path.iterdir()] == ["g2t-unrelated"]
