import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from unittest.mock import Mock
from urllib.parse import urlsplit

import boto3
import pytest
from botocore.exceptions import ClientError
from moto.server import ThreadedMotoServer

from g2t_core.errors import UserError
from g2t_platform.storage import StorageError, open_storage
from tests.fault_injection.proxy import FaultProxy


@pytest.fixture(scope="module")
def endpoint():
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def s3(endpoint, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    boto3.session.Session().client("s3").create_bucket(Bucket="results")
    return "s3://results"


@pytest.fixture(params=["local", "s3"])
def storage(request, tmp_path):
    if request.param == "local":
        return open_storage(tmp_path / "storage")
    return open_storage(f"{request.getfixturevalue('s3')}/{tmp_path.name}/")


def test_files_are_written_replaced_and_deleted(storage):
    assert storage.read("a/b") is None
    storage.write("a/b", b"one")
    storage.write("a/b", b"two")
    assert open_storage(storage.root).read("a/b") == b"two"
    storage.delete("a/b")
    storage.delete("a/b")
    assert storage.read("a/b") is None


def test_create_does_not_replace_an_existing_file(storage):
    assert storage.create("x", b"first")
    assert not storage.create("x", b"second")
    assert storage.read("x") == b"first"


def test_exactly_one_concurrent_create_succeeds(tmp_path):
    storage = open_storage(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        was_created = list(pool.map(lambda n: storage.create("x", bytes([n]) * 100_000), range(8)))
    assert sum(was_created) == 1
    assert storage.read("x") == bytes([was_created.index(True)]) * 100_000
    assert [path.name for path in tmp_path.iterdir()] == ["x"]


def test_prefix_matches_only_complete_path_components(storage):
    for key in ["a/2", "a/1/deep", "ab/3"]:
        storage.write(key, b"")
    assert storage.list_keys("a") == ["a/1/deep", "a/2"]
    storage.delete_directory("a")
    assert (storage.list_keys("a"), storage.list_keys("ab")) == ([], ["ab/3"])


def test_directory_upload_and_download_round_trip(storage, tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    (tmp_path / "in/sub/é.bin").write_bytes(b"\x00\xff")
    storage.upload_directory(tmp_path / "in", "model")
    storage.download_directory("model", tmp_path / "out")
    assert (tmp_path / "out/sub/é.bin").read_bytes() == b"\x00\xff"
    assert not storage.download("model/absent", tmp_path / "absent")
    assert not (tmp_path / "absent").exists()


def test_list_keys_reads_all_pages(s3, monkeypatch):
    monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "2")
    storage = open_storage(f"{s3}/paged")
    keys = [f"many/{n}" for n in range(5)]
    for key in keys:
        storage.write(key, b"")
    assert storage.list_keys("many") == keys


@pytest.mark.parametrize("key", ["../outside", "/absolute", "a//b", ""])
def test_key_outside_the_root_is_rejected(storage, key):
    with pytest.raises(UserError, match="not a valid name"):
        storage.write(key, b"")


def test_storage_error_includes_the_uri(s3, tmp_path):
    with pytest.raises(StorageError, match=r"s3://absent/x.*NoSuchBucket"):
        open_storage("s3://absent").read("x")
    (tmp_path / "file").touch()
    with pytest.raises(StorageError, match="file/x"):
        open_storage(tmp_path / "file").create("x", b"")


def test_request_is_retried_only_if_server_was_reachable(s3, endpoint, monkeypatch, capsys):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setattr("g2t_platform.storage.s3.RETRY_TIMEOUT_SECONDS", 0.5)
    with closing(FaultProxy(urlsplit(endpoint).port)) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        connected_storage = open_storage(s3)
        unconnected_storage = open_storage(s3)
        connected_storage.write("retried", b"x")
        proxy.disconnect()
        for storage, expect_retry in [(unconnected_storage, False), (connected_storage, True)]:
            with pytest.raises(StorageError, match="s3://results/retried"):
                storage.read("retried")
            assert ("Retrying" in capsys.readouterr().err) == expect_retry


def make_client_error(status):
    response = {"Error": {"Code": str(status)}, "ResponseMetadata": {"HTTPStatusCode": status}}
    return ClientError(response, "PutObject")


@pytest.fixture
def put_object(s3, monkeypatch):
    """A mock of the S3 client's `put_object`. Retries time out after 0.2 seconds."""
    monkeypatch.setattr("g2t_platform.storage.s3.RETRY_TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr("g2t_platform.storage.s3._RETRY_INTERVAL_SECONDS", 0.001)
    client = Mock()
    monkeypatch.setattr(boto3.session.Session, "client", Mock(return_value=client))
    return client.put_object


def test_retry_timeout_starts_at_the_first_failure(s3, put_object, capsys):
    def fail_twice(**_):
        if put_object.call_count == 1:
            time.sleep(0.25)
        if put_object.call_count <= 2:
            raise make_client_error(503)

    put_object.side_effect = fail_twice
    open_storage(s3, was_reachable=True).write("x", b"")
    assert put_object.call_count == 3
    assert capsys.readouterr().err.count("Retrying") == 1


def test_permanent_error_is_not_retried(s3, put_object):
    put_object.side_effect = make_client_error(403)
    with pytest.raises(StorageError, match="403"):
        open_storage(s3, was_reachable=True).write("x", b"")
    assert put_object.call_count == 1


def test_request_after_a_retry_timeout_is_not_retried(s3, put_object):
    put_object.side_effect = make_client_error(503)
    storage = open_storage(s3, was_reachable=True)
    for expect_retry in (True, False):
        put_object.reset_mock()
        with pytest.raises(StorageError, match="503"):
            storage.write("x", b"")
        assert (put_object.call_count > 1) == expect_retry


@pytest.mark.parametrize("uri", ["gs://bucket", "s3://", "s3://key:secret@bucket"])
def test_unsupported_uri_is_rejected_without_exposing_credentials(uri):
    with pytest.raises(UserError, match="must be a directory or s3") as error:
        open_storage(uri)
    assert "secret" not in str(error.value)


def test_default_storage_is_under_g2t_home(tmp_path, monkeypatch):
    monkeypatch.delenv("G2T_STORAGE", raising=False)
    monkeypatch.setenv("G2T_HOME", str(tmp_path))
    assert open_storage().root == str(tmp_path / "storage")
