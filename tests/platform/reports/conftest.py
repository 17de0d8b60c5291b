import csv
import io
import json
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from g2t_platform.reports.files import write_report
from g2t_platform.storage import open_storage
from tests.support.fake_sweeps import save_sweep


@dataclass
class WrittenReport:
    """A report's terminal output and the directory of its files."""

    printed: str
    directory: Path

    def read_text(self, file_name):
        """Return the content of a file, with its line endings unchanged."""
        return (self.directory / file_name).read_bytes().decode()

    def read_rows(self, table_name):
        """Return the rows of a table's CSV file."""
        return list(csv.DictReader(io.StringIO(self.read_text(f"{table_name}.csv"))))

    def read_example_data(self):
        """Return the data of the page's first example browser."""
        pattern = r'<script type="application/json">(.*?)</script>'
        return json.loads(re.search(pattern, self.read_text("report.html"))[1])


@pytest.fixture
def storage(tmp_path, monkeypatch):
    monkeypatch.setenv("G2T_STORAGE", str(tmp_path / "storage"))
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", tmp_path.name)
    return open_storage()


@pytest.fixture
def report(storage):
    """A function that stores a sweep of the given rows and writes its report."""

    def write_sweep_report(*rows, arguments=()):
        sweep = save_sweep(storage, list(rows), arguments)
        printed = write_report(storage, sweep)
        return WrittenReport(printed, Path(storage.root, sweep.record.report_prefix))

    return write_sweep_report
