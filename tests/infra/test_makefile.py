"""`make install` with fake interpreters, which report a chosen version and install nothing."""

import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.infra.files import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make")

FAKE_PYTHON = """#!/bin/sh
case $1 in
  --version) echo "Python 3.{minor}.0" ;;
  -c) exec "{executable}" -S -c "import sys; sys.version_info = (3, {minor}, 0); $2" ;;
  -m) mkdir -p .venv/bin && cp "$0" .venv/bin/python && cp "$0" .venv/bin/python3 &&
      printf '#!/bin/sh\\n' > .venv/bin/pip && chmod +x .venv/bin/pip ;;
esac
"""


def write_python(path, minor):
    path.write_text(FAKE_PYTHON.format(executable=sys.executable, minor=minor))
    path.chmod(0o755)


@pytest.fixture
def run_make(tmp_path):
    for name in ("infra", "bin"):
        (tmp_path / name).mkdir()
    for name in ("Makefile", "pyproject.toml", "infra/constraints.txt"):
        shutil.copy(ROOT / name, tmp_path / name)
    write_python(tmp_path / "bin/python3", minor=11)
    return lambda *arguments: subprocess.run(
        [shutil.which("make"), "install", *arguments],
        env={"PATH": f"{tmp_path / 'bin'}:/usr/bin:/bin"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )


def test_old_python_is_refused_before_venv_is_created(run_make, tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    write_python(tmp_path / "bin/python3", minor=9)
    result = run_make()
    assert result.returncode != 0
    assert f"needs Python {project['requires-python'].removeprefix('>=')} or later" in result.stderr
    assert "Python 3.9.0" in result.stderr
    assert not (tmp_path / ".venv").exists()

    write_python(tmp_path / "bin/python3.12", minor=12)
    assert run_make("PYTHON=python3.12").returncode == 0
    # A usable .venv is reused, whatever PYTHON is.
    result = run_make()
    assert (result.returncode, result.stderr) == (0, "")
    assert "pip install" not in result.stdout


@pytest.mark.parametrize("defect", ["old_python", "missing_python", "broken_pip"])
def test_unusable_venv_is_rebuilt(run_make, tmp_path, defect):
    assert run_make().returncode == 0
    bin_directory = tmp_path / ".venv/bin"
    if defect == "old_python":
        write_python(bin_directory / "python", minor=9)
        write_python(bin_directory / "python3", minor=9)
    elif defect == "missing_python":
        (bin_directory / "python").unlink()
    else:
        (bin_directory / "pip").write_text("#!/moved/.venv/bin/python\n")

    assert run_make("PYTHON=missing-python").returncode != 0
    assert (tmp_path / ".venv/.installed").exists()
    result = run_make()
    assert result.returncode == 0
    assert "Rebuilding .venv" in result.stderr
    assert "pip install" in result.stdout
    assert (bin_directory / "python").read_text() == (tmp_path / "bin/python3").read_text()
