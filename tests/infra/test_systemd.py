import shutil
import subprocess
import sys

import pytest

from tests.infra.files import INFRA

pytestmark = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")


@pytest.fixture
def units(tmp_path):
    python = tmp_path / "g2t/.venv/bin/python"
    python.parent.mkdir(parents=True)
    python.symlink_to(sys.executable)
    return shutil.copytree(INFRA / "systemd", tmp_path / "units")


def list_systemd_warnings(units):
    """Return the output of `systemd-analyze`. An unknown key does not change its exit status."""
    result = subprocess.run(
        [shutil.which("systemd-analyze"), "--user", "verify", *units.iterdir()],
        env={"HOME": str(units.parent), "XDG_RUNTIME_DIR": str(units.parent)},
        capture_output=True,
        text=True,
    )
    return [line for line in result.stderr.splitlines() if result.returncode or "g2t-" in line]


def test_systemd_accepts_the_units(units):
    assert list_systemd_warnings(units) == []
    assert "Environment=G2T_PROFILE=paper" in (units / "g2t-reproduce.service").read_text()


def test_misspelt_key_fails(units):
    unit = units / "g2t-reproduce.service"
    unit.write_text(unit.read_text().replace("Restart=", "Restrat="))
    assert "Restrat" in "".join(list_systemd_warnings(units))
