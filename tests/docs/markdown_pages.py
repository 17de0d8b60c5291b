"""Finds the project's Markdown pages, and splits them into prose and code blocks."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "g2t_core/data/sample/README.md",
    *sorted((ROOT / "docs").glob("*.md")),
]
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def format_page_id(page):
    return str(page.relative_to(ROOT))


def read_prose(page):
    """Return the page's text without its code blocks."""
    return CODE_BLOCK.sub("", page.read_text("utf-8"))


def read_code_blocks(page, languages):
    """Return the content of the page's code blocks that are marked with one of `languages`."""
    blocks = CODE_BLOCK.findall(page.read_text("utf-8"))
    return [content for language, content in blocks if language in languages]
