"""Relative links, anchors and repository paths in the docs resolve."""

import re

import pytest

from tests.docs.markdown_pages import PAGES, ROOT, format_page_id, read_prose

# A path in the docs starts at the repository root or inside one of these directories.
BASE_DIRECTORIES = [ROOT, ROOT / "g2t_core", ROOT / "platform", ROOT / "infra"]
SOURCE_DIRECTORIES = ("g2t_core", "g2t_platform", "platform", "tests", "benchmarks", "jobs")
REPOSITORY_PATH = re.compile(
    rf"(?:{'|'.join(SOURCE_DIRECTORIES)}|docs|infra|\.ci)/[\w./-]*|[\w/-]+\.py"
)


def list_anchors(page):
    """Return the anchors that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", read_prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def find_broken_links(page):
    broken_links = []
    for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", read_prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in list_anchors(target)):
            broken_links.append(link)
    return broken_links


def find_missing_paths(page):
    paths = filter(REPOSITORY_PATH.fullmatch, re.findall(r"`([^`]+)`", read_prose(page)))
    return [path for path in paths if not any((base / path).exists() for base in BASE_DIRECTORIES)]


@pytest.mark.parametrize("page", PAGES, ids=format_page_id)
def test_relative_links_and_anchors_resolve(page):
    assert find_broken_links(page) == []


@pytest.mark.parametrize("page", PAGES, ids=format_page_id)
def test_repository_paths_exist(page):
    assert find_missing_paths(page) == []


def test_readme_links_to_every_page():
    readme = read_prose(ROOT / "README.md")
    names = [page.name for page in PAGES if page.parent == ROOT / "docs"]
    assert [name for name in names if f"(docs/{name})" not in readme] == []


def test_checks_report_missing_files_and_anchors(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `g2t` command\n"
        "[a](#the-g2t-command) [b](page.md#other) [c](absent.md) [d](https://example.com)\n"
        "`models/saca.py` `models/absent.py` `tests/docs/` `tests/absent/` `trials/NAME/`\n"
    )
    assert find_broken_links(page) == ["page.md#other", "absent.md"]
    assert find_missing_paths(page) == ["models/absent.py", "tests/absent/"]
