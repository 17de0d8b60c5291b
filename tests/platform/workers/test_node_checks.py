import pickle
import shutil
import socket

import pytest
import ray

from g2t_core.errors import UserError
from g2t_core.metrics import MetricsConfig
from g2t_core.training.trial import check_scoring
from g2t_core.training.trial_config import TrialConfig
from g2t_platform import datasets
from g2t_platform.storage import StorageError, open_storage
from g2t_platform.workers.node_checks import (
    add_node_name_to_errors,
    check_storage,
    write_storage_marker,
)


def test_shared_storage_passes_and_the_marker_is_deleted(storage):
    with write_storage_marker(storage) as marker_key:
        check_storage(open_storage(storage.root), marker_key)
    assert storage.list_keys("drivers") == []


def test_copy_of_the_storage_from_an_earlier_run_is_not_shared(storage, tmp_path):
    with write_storage_marker(storage):
        copy = open_storage(shutil.copytree(storage.root, tmp_path / "copy"))
    with (
        write_storage_marker(storage) as marker_key,
        pytest.raises(UserError, match="not shared with the driver; set G2T_STORAGE") as raised,
    ):
        check_storage(copy, marker_key)
    assert not isinstance(raised.value, StorageError), "a StorageError would be retried"
    assert copy.list_keys("trials") == []


def test_unwritable_storage_is_a_storage_error(storage, monkeypatch):
    def refuse_write(key, data):
        raise StorageError("read-only")

    with (
        write_storage_marker(storage) as marker_key,
        pytest.raises(StorageError, match="read and write access to G2T_STORAGE"),
    ):
        monkeypatch.setattr(storage, "write", refuse_write)
        check_storage(storage, marker_key)


def test_missing_java_matters_only_if_the_trial_is_scored(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    config = TrialConfig(metrics=MetricsConfig(names=["meteor"]))
    corpus = datasets.load_corpus("sample")
    with pytest.raises(UserError, match="METEOR needs Java"):
        check_scoring(config, corpus)
    config.eval.limit = 0
    check_scoring(config, corpus)


def test_error_names_the_node_and_keeps_its_type_when_pickled(monkeypatch):
    monkeypatch.setattr(ray.util, "get_node_ip_address", lambda: "127.0.0.3")
    with pytest.raises(StorageError) as raised, add_node_name_to_errors():
        raise StorageError("disk full")
    unpickled = pickle.loads(pickle.dumps(raised.value))
    assert type(unpickled) is StorageError
    assert str(unpickled) == f"on node {socket.gethostname()} (127.0.0.3): disk full"
