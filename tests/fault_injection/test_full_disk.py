"""Commands on a real file system of 8 MB that becomes full."""

import re
import shlex
import subprocess

import pytest

from tests.fault_injection.assertions import StoredState, load_weights
from tests.fault_injection.machines import UNSHARE


@pytest.fixture
def on_small_disk(machine, keys):
    """A function that runs a script with an 8 MB `disk`, and the commands `train` and `fill`."""
    (machine.directory / "disk").mkdir()
    mount = "mount -t tmpfs -o size=8m none disk"
    shell = [*UNSHARE, "--mount", "sh", "-ec"]
    if subprocess.run(
        ["env", *shell, mount], cwd=machine.directory, capture_output=True
    ).returncode:
        pytest.skip("needs Linux mount namespaces")
    prelude = f"""{mount}
        train() {{ g2t train {shlex.join(keys)} "$@"; }}
        fill() {{ fallocate -l $(($(df -k --output=avail disk | tail -1) - 60))KiB disk/filler; }}
    """
    return lambda script, **options: machine.run(*shell, prelude + script, **options)


@pytest.mark.drill
def test_full_storage_is_reported_and_keeps_results(on_small_disk, machine, state, train_reference):
    script = "train seed=2; fill; ! train; rm disk/filler; train; cp -r disk/storage copy"
    output = on_small_disk(script, G2T_STORAGE="disk/storage")
    assert re.search(r"^error: storage \S*/checkpoints/.*No space left", output, re.MULTILINE)
    assert "Traceback" not in output
    copied_state = StoredState(machine.directory / "copy", state.experiment)
    weights = {
        result.seed: load_weights(copied_state.storage, result)
        for result in copied_state.load_results()
    }
    assert weights == {seed: train_reference(seed) for seed in (1, 2)}


def test_full_temp_directory_is_reported(on_small_disk, machine):
    disk = str(machine.directory / "disk")
    output = on_small_disk("fill; train", status=1, TMPDIR=disk)
    assert output.splitlines()[-1].startswith("error: No space left")
    assert disk in output.splitlines()[-1] and "Traceback" not in output


@pytest.mark.drill
def test_full_output_disk_keeps_the_previous_model(on_small_disk):
    script = """
        train system=finetune output=disk/model; cp -r disk/model before; fill
        if train system=finetune seed=2 output=disk/model; then exit 1; fi
        if g2t export train disk/model; then exit 1; fi
        diff -r before disk/model
    """
    assert len(re.findall("^error: .*No space left", on_small_disk(script), re.MULTILINE)) == 2


@pytest.mark.drill
def test_storage_that_fills_during_sweep_is_reported(on_small_disk, keys):
    script = f"""
        (until test -e disk/storage/untracked; do sleep 1; done; cat /dev/zero > disk/filler) &
        g2t sweep dgp {shlex.join(keys)} seeds=1 retries=0
    """
    output = on_small_disk(script, status=1, G2T_STORAGE="disk/storage")
    assert re.fullmatch("error: storage .*No space left on device", output.splitlines()[-1])
    assert "Traceback" not in output
