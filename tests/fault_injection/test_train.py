"""Faults in `g2t train`, whose trial runs the same code as a sweep's."""

import signal

import pytest

from tests.fault_injection.assertions import StoredState
from tests.fault_injection.proxy import CHECKPOINT

# `g2t`, killed when its fifth checkpoint is written but not yet renamed.
SELF_KILLING_G2T = """
import signal, sys
from g2t_platform.cli import main

def kill(event, arguments):
    if event == "os.rename" and "/checkpoints/00000005-" in str(arguments[1]):
        signal.raise_signal(signal.SIGKILL)

sys.addaudithook(kill)
main()
"""


def test_training_resumes_after_kill_during_local_write(
    machine, keys, state, train_reference, tmp_path
):
    state = StoredState(tmp_path / "storage", state.experiment)
    machine.variables |= state.variables

    machine.run("python", "-c", SELF_KILLING_G2T, "train", *keys, status=-signal.SIGKILL)
    assert len(list(tmp_path.rglob("*.partial"))) == 1
    progress = state.read_checkpoint_curves()
    # The disk also damages the newest complete checkpoint, so the previous one must be used.
    newest = state.list_checkpoints()[-1]
    state.storage.write(newest, state.storage.read(newest)[:-4] + b"junk")

    machine.run("g2t", "train", *keys)
    state.assert_resumed({name: curves[:-1] for name, curves in progress.items()})
    state.assert_matches_reference(train_reference, trial_count=1)
    assert not [*tmp_path.rglob("*.partial"), *machine.directory.glob("g2t-scratch-*")]


@pytest.mark.drill
def test_training_resumes_after_kill_during_each_s3_write(
    machine, keys, servers, state, train_reference
):
    def kill_during(request, proxy=servers.s3, **options):
        proxy.stall_request(request, **options)
        train = machine.start("g2t", "train", *keys)
        train.wait_until(lambda: proxy.stalled_process)
        train.kill_all()
        proxy.drop_stalled_request()

    kill_during(CHECKPOINT, skip_count=4)
    progress = state.read_checkpoint_curves()
    kill_during(r"PUT \S*/model/\S*safetensors")
    assert not state.load_results()
    kill_during(r"DELETE \S*/progress/")
    (model_key,) = (key for key in state.storage.list_keys("models") if key.endswith("/model.json"))
    model_record = state.storage.read(model_key)
    kill_during(r"PUT \S*/predictions/test-")
    kill_during(r"PUT \S*/result.json")
    assert not state.load_results()
    kill_during(r"PUT \S*/bleu/")
    (result,) = state.load_results()
    kill_during(r"POST \S*/log-batch", servers.mlflow)
    assert state.storage.read(model_key) == model_record

    machine.run("g2t", "train", *keys)
    assert state.load_results() == [result]
    state.assert_resumed(progress)
    state.assert_matches_reference(train_reference, trial_count=1)


def test_training_finishes_despite_temporary_s3_and_lasting_mlflow_outage(
    machine, keys, servers, state, train_reference
):
    servers.s3.stall_request(CHECKPOINT, skip_count=4)
    servers.mlflow.stall_request(r"POST \S*/log-batch")
    train = machine.start("g2t", "train", *keys)
    train.wait_until(lambda: servers.s3.stalled_process)
    servers.s3.disconnect()
    # More attempts than boto3 makes by itself.
    train.wait_until(lambda: servers.s3.refused_count > 4)
    servers.s3.reconnect()
    train.wait_until(lambda: servers.mlflow.stalled_process)
    servers.mlflow.disconnect()
    assert "MLflow is not up to date" in train.wait_for_exit()

    servers.mlflow.reconnect()
    machine.run("g2t", "report")
    state.assert_matches_reference(train_reference, trial_count=1)
