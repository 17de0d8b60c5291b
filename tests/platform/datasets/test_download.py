import io
import multiprocessing
import tarfile
import zipfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import boto3
import pytest
from moto.server import ThreadedMotoServer

from g2t_core.data.catalogue import DATASETS, Dataset, Download, SplitSpec
from g2t_core.data.corpus import SPLITS, compute_fingerprint
from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph
from g2t_platform.datasets.loading import fetch_dataset, list_available_splits, load_corpus
from g2t_platform.storage import StorageError, open_storage
from g2t_platform.storage.local import LocalStorage

EXAMPLES = {
    split: tuple(Example(Graph(((split, "part", part),)), ("Hi.",)) for part in "12")
    for split in SPLITS
}
FILES = {
    f"{split}/{part}.csv": f"head,relation,tail,text\n{split},part,{part},Hi.\n"
    for split in SPLITS
    for part in "12"
}
ARCHIVE_MEMBERS = {f"repo-abc/v2/{name}": content for name, content in FILES.items()}


def build_zip(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def build_tar(members, symlink=None):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content.encode()))
        if symlink:
            entry = tarfile.TarInfo(symlink[0])
            entry.type, entry.linkname = tarfile.SYMTYPE, symlink[1]
            archive.addfile(entry)
    return file.getvalue()


class DatasetHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        dataset_server = self.server
        dataset_server.request_count += 1
        body = dataset_server.files.get(self.path, dataset_server.body)
        self.send_response(dataset_server.status)
        self.send_header("Content-Length", str(len(body) + dataset_server.missing_byte_count))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def dataset_server(data_root, monkeypatch):
    """A loopback HTTP server that serves the dataset `toy`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), DatasetHandler) as server:
        server.body = build_zip(ARCHIVE_MEMBERS)
        server.files = {}
        server.status = 200
        server.missing_byte_count = 0
        server.request_count = 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        splits = {
            split: SplitSpec((f"{split}/*.csv",), 2, compute_fingerprint(EXAMPLES[split]))
            for split in SPLITS
        }
        toy = Dataset("", "", splits, (Download(f"{server.url}/toy", "v2"),), "coco")
        monkeypatch.setitem(DATASETS, "toy", toy)
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def list_file_names(directory):
    return {
        path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file()
    }


@pytest.mark.parametrize("build_archive", [build_zip, build_tar])
def test_load_downloads_once_and_stores_only_dataset_files(
    dataset_server, data_root, build_archive
):
    dataset_server.body = build_archive(
        {**ARCHIVE_MEMBERS, "repo-abc/v1/train/9.csv": "old", "repo-abc/v2/train/._1.csv": ""}
    )
    corpus = load_corpus("toy")
    assert (corpus.splits, corpus.protocol) == (EXAMPLES, "coco")
    assert fetch_dataset("toy") == str(data_root / "toy")
    assert (list_file_names(data_root / "toy"), dataset_server.request_count) == (set(FILES), 1)


def test_unarchived_files_are_downloaded_individually(dataset_server, monkeypatch):
    dataset_server.files = {f"/{split}.csv": FILES[f"{split}/1.csv"].encode() for split in SPLITS}
    splits = {split: SplitSpec((f"{split}.csv",), 1) for split in SPLITS}
    downloads = tuple(Download(dataset_server.url + path) for path in dataset_server.files)
    monkeypatch.setitem(
        DATASETS, "toy", replace(DATASETS["toy"], splits=splits, downloads=downloads)
    )
    assert load_corpus("toy").splits == {split: EXAMPLES[split][:1] for split in SPLITS}


def set_unverified_counts(monkeypatch, graph_count):
    splits = {split: SplitSpec((f"{split}/*.csv",), graph_count) for split in SPLITS}
    monkeypatch.setitem(DATASETS, "toy", replace(DATASETS["toy"], splits=splits))


@pytest.mark.parametrize("load_function", [fetch_dataset, load_corpus])
@pytest.mark.parametrize("graph_count", [1, 3])
def test_unverified_count_warns_and_keeps_the_download(
    dataset_server, data_root, monkeypatch, caplog, load_function, graph_count
):
    set_unverified_counts(monkeypatch, graph_count)
    load_function("toy")
    assert list_file_names(data_root / "toy") == set(FILES)
    expected = f"has 2 graphs where the published one has {graph_count}; that count is unverified"
    assert caplog.text.count(expected) == len(SPLITS)


def test_unverified_split_is_rejected_when_empty(dataset_server, data_root, monkeypatch):
    set_unverified_counts(monkeypatch, 2)
    dataset_server.body = build_zip({"a.txt": "a"})
    with pytest.raises(UserError, match="train split lacks texts"):
        fetch_dataset("toy")
    assert not data_root.exists()


@pytest.mark.parametrize("status", [200, 503])
@pytest.mark.parametrize(
    ("name", "file_name"),
    [("amr_bio", "amr-release-{}-bio.txt"), ("amr_little_prince", "amr-bank-struct-v1.6-{}.txt")],
)
def test_failed_amr_download_names_the_files_and_directory(
    dataset_server, data_root, monkeypatch, name, file_name, status
):
    file_names = [file_name.format(split) for split in ("training", "dev", "test")]
    downloads = tuple(Download(f"{dataset_server.url}/{file}") for file in file_names)
    monkeypatch.setitem(DATASETS, name, replace(DATASETS[name], downloads=downloads))
    dataset_server.status = status
    dataset_server.body = b"<html>This site has moved.</html>"
    with pytest.raises(UserError, match="use a mirror") as raised:
        fetch_dataset(name)
    expected = f"Put the files in {data_root / name}, which lacks {', '.join(file_names)}"
    assert expected in str(raised.value)


TEST_FILE = "repo-abc/v2/test/2.csv"
BAD_DOWNLOADS = {
    "not found": ({"status": 404}, "Not Found"),
    "truncated connection": ({"missing_byte_count": 10}, "the download was truncated"),
    "truncated zip": ({"body": build_zip(ARCHIVE_MEMBERS)[:-40]}, "truncated or corrupt"),
    "truncated tar": ({"body": build_tar(ARCHIVE_MEMBERS)[:-80]}, "truncated or corrupt"),
    "sign-in page": ({"body": b"<html>Sign in</html>"}, "truncated or corrupt"),
    "other archive": (
        {"body": build_zip({"a.txt": "a"})},
        "has 0 graphs where the published one has 2",
    ),
    "other content": (
        {"body": build_zip({**ARCHIVE_MEMBERS, TEST_FILE: FILES["dev/2.csv"]})},
        "test split has other graphs or texts",
    ),
    "not data": (
        {"body": build_zip({**ARCHIVE_MEMBERS, TEST_FILE: "404"})},
        "not valid data: test/2.csv, line 1",
    ),
    "zip path traversal": (
        {"body": build_zip({"v2/train/../../../x.csv": "", **ARCHIVE_MEMBERS})},
        "outside its root",
    ),
    "tar path traversal": (
        {"body": build_tar({"v2/train/../../../x.csv": "", **ARCHIVE_MEMBERS})},
        "outside its root",
    ),
}


@pytest.mark.parametrize("fault", BAD_DOWNLOADS)
def test_bad_download_stores_nothing_and_gives_manual_instructions(
    dataset_server, data_root, tmp_path, fault
):
    server_attributes, message = BAD_DOWNLOADS[fault]
    vars(dataset_server).update(server_attributes)
    with pytest.raises(
        UserError, match=f"{message}.*\nPut .* in {data_root}/toy, which lacks train/"
    ):
        load_corpus("toy")
    assert list_file_names(tmp_path) <= {"home/fetch-toy.lock"}


def test_archive_absolute_paths_are_rejected_and_symlinks_ignored(
    dataset_server, data_root, tmp_path, write_files
):
    dataset_server.body = build_tar({str(tmp_path / "v2/train/x.csv"): "", **ARCHIVE_MEMBERS})
    with pytest.raises(UserError, match="outside its root"):
        fetch_dataset("toy")
    assert not (tmp_path / "v2").exists()
    private = write_files(tmp_path, {"private.csv": FILES["dev/1.csv"]}) / "private.csv"
    dataset_server.body = build_tar(
        ARCHIVE_MEMBERS, symlink=("repo-abc/v2/train/3.csv", str(private))
    )
    assert load_corpus("toy").splits == EXAMPLES


def test_archive_exceeding_extracted_size_limit_is_rejected(dataset_server, monkeypatch):
    monkeypatch.setattr("g2t_platform.datasets.download.MAX_BYTES", 10_000)
    dataset_server.body = build_zip({**ARCHIVE_MEMBERS, TEST_FILE: "0" * 100_000})
    with pytest.raises(UserError, match=r"extracted size .* exceeds the limit"):
        fetch_dataset("toy")


def test_available_splits_load_without_download(dataset_server, data_root, write_files):
    write_files(data_root / "toy", {name: FILES[name] for name in FILES if name.startswith("dev")})
    dataset_server.status = 503
    assert (
        load_corpus("toy", ["dev"]).splits
        == load_corpus("toy", download=False).splits
        == {"dev": EXAMPLES["dev"]}
    )
    assert load_corpus("toy:train=dev,test=dev").splits == dict.fromkeys(SPLITS, EXAMPLES["dev"])
    assert dataset_server.request_count == 0
    with pytest.raises(UserError, match=r"or use data=toy:train=dev,test=dev$"):
        load_corpus("toy")


def test_fetch_does_not_replace_existing_files(dataset_server, data_root, write_files):
    write_files(data_root / "toy", {"dev/1.csv": FILES["test/1.csv"]})
    with pytest.raises(UserError, match="dev has other graphs or texts"):
        fetch_dataset("toy")
    assert (data_root / "toy/dev/1.csv").read_text() == FILES["test/1.csv"]


def test_partially_stored_split_is_not_available(dataset_server, data_root, monkeypatch):
    monkeypatch.setenv("G2T_DATA", "")
    upload = LocalStorage.upload

    def upload_until_disk_is_full(storage, source, key):
        if key == "toy/dev/2.csv":
            raise StorageError("disk full")
        upload(storage, source, key)

    with monkeypatch.context() as patch, pytest.raises(StorageError):
        patch.setattr(LocalStorage, "upload", upload_until_disk_is_full)
        fetch_dataset("toy")
    assert list_available_splits("toy") == ["train"]
    assert load_corpus("toy").splits == EXAMPLES


def test_fetch_falls_back_to_g2t_home_when_g2t_data_is_not_writable(
    dataset_server, data_root, tmp_path
):
    data_root.write_text("A file blocks directory creation, even for the superuser.")
    assert load_corpus("toy").splits == load_corpus("toy").splits == EXAMPLES
    assert (list_file_names(tmp_path / "home/data/toy"), dataset_server.request_count) == (
        set(FILES),
        1,
    )


def test_concurrent_processes_share_one_download(dataset_server):
    with ProcessPoolExecutor(4, multiprocessing.get_context("fork")) as pool:
        assert [corpus.splits for corpus in pool.map(load_corpus, ["toy"] * 4)] == [EXAMPLES] * 4
    assert dataset_server.request_count == 1


@pytest.fixture
def bucket(monkeypatch):
    """The storage of an empty bucket on a loopback S3 server."""
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "test")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    boto3.session.Session().client("s3").create_bucket(Bucket="datasets")
    yield open_storage("s3://datasets")
    server.stop()


def test_s3_data_is_shared_between_machines_and_never_stale(
    dataset_server, bucket, monkeypatch, tmp_path
):
    monkeypatch.setenv("G2T_DATA", "s3://datasets")
    assert fetch_dataset("toy") == "s3://datasets/toy"
    monkeypatch.setenv("G2T_HOME", str(tmp_path / "another machine"))
    assert load_corpus("toy").splits == load_corpus("s3://datasets/toy/").splits == EXAMPLES
    assert dataset_server.request_count == 1
    bucket.write("toy/dev/2.csv", b"oops")
    for data in ("toy", "s3://datasets/toy/dev/2.csv"):
        with pytest.raises(UserError, match=r"^s3://datasets/toy/dev/2\.csv, line 1"):
            load_corpus(data)
