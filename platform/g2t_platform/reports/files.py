"""Writes a report's files to storage: `reports/SWEEP/report.html` and each table's formats."""

import re
from pathlib import Path

from g2t_platform.reports.imported_rows import add_imported_rows
from g2t_platform.reports.latex import render_latex_document
from g2t_platform.reports.markdown import render_markdown
from g2t_platform.reports.page.render import render_page
from g2t_platform.reports.report import Report, build_report
from g2t_platform.reports.table_files import render_table_files
from g2t_platform.results.sweep import Sweep
from g2t_platform.storage import Storage

PAGE_FILE_NAME = "report.html"
_OPTIONAL_TABLE_PATTERN = re.compile(r"(gains|cost|by_|published_)\w*\.(csv|tex)")


def write_report(storage: Storage, sweep: Sweep) -> str:
    """Write every file of the report, and return the main tables and the page's URI as text."""
    report = build_report(storage, add_imported_rows(storage, sweep))
    prefix = sweep.record.report_prefix
    files = {f"{prefix}/{name}": text for name, text in _render_files(report).items()}
    for key, text in files.items():
        storage.write(key, text.encode())
    # A table left by an earlier build would be mistaken for current. Other files are the user's.
    for key in set(storage.list_keys(prefix)) - set(files):
        if _OPTIONAL_TABLE_PATTERN.fullmatch(key.removeprefix(f"{prefix}/")):
            storage.delete(key)
    page_uri = storage.get_uri(f"{prefix}/{PAGE_FILE_NAME}")
    return f"{render_markdown(report.main_tables)}\n\nReport: {page_uri}"


def copy_report(storage: Storage, sweep: Sweep, parent_directory: Path) -> Path:
    """Copy the stored report to `parent_directory/SWEEP`, and return that directory.

    The subdirectory keeps the copy from replacing a `report.tex` of the user's.
    """
    output_directory = parent_directory.expanduser().resolve() / sweep.record.name
    storage.download_directory(sweep.record.report_prefix, output_directory)
    return output_directory


def _render_files(report: Report) -> dict[str, str]:
    """Return the content of each of the report's files, by file name."""
    tables = report.tables
    files = {
        PAGE_FILE_NAME: render_page(report),
        "report.md": render_markdown(tables) + "\n",
        "report.tex": render_latex_document(tables),
    }
    for table in tables:
        files |= {file.name: file.text for file in render_table_files(table)}
    return files
