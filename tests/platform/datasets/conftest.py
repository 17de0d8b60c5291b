import pytest


@pytest.fixture(autouse=True)
def loopback_only_downloads(monkeypatch):
    """Fail any test that tries to download from a host other than loopback."""
    from g2t_platform.datasets import download

    urlopen = download.urlopen

    def open_loopback_url(url, **options):
        assert url.startswith("http://127.0.0.1:"), f"tried to download {url}"
        return urlopen(url, **options)

    monkeypatch.setattr(download, "urlopen", open_loopback_url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def data_root(tmp_path, monkeypatch):
    """An empty `G2T_DATA`."""
    monkeypatch.setenv("G2T_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("G2T_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def write_files():
    """A function that writes `contents`, a mapping from file name to text, to a directory."""

    def write_text_files(directory, contents):
        for name, content in contents.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(content, encoding="utf-8")
        return directory

    return write_text_files
