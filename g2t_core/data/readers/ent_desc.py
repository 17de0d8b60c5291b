"""Reads ENT-DESC, where a split is three line-aligned files, any of which may be zipped."""

import io
import logging
import re
import reprlib
import zipfile
import zlib
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import IO

from g2t_core.data.readers.config import ReadConfig
from g2t_core.data.readers.text_io import add_error_location, iter_numbered_lines
from g2t_core.data.records import build_graph, parse_references
from g2t_core.errors import UserError
from g2t_core.graph import Example

_FILE_NAME = re.compile(r"(train|dev|test)[-_.](triples|entity|surface\.pp)\.txt(\.zip)?")
log = logging.getLogger(__name__)


def is_graph_file(path: Path) -> bool:
    """Return whether `path` represents a split: its triples file, or else its entity file."""
    files = find_companion_files(path)
    return len(files) > 1 and path == files.get("triples", files.get("entity"))


def find_companion_files(path: Path) -> dict[str, Path]:
    """Return the files of the split that `path` belongs to, including itself, by kind."""
    if not (name_match := _FILE_NAME.fullmatch(path.name)):
        return {}
    # Reverse order gives an extracted file precedence over its archive.
    siblings = sorted(path.parent.glob(f"{name_match[1]}*"), reverse=True)
    return {match[2]: file for file in siblings if (match := _FILE_NAME.fullmatch(file.name))}


def read_examples(path: Path, config: ReadConfig) -> Iterator[Example]:
    """Yield one example for each line of `path` and of its companion files."""
    files = find_companion_files(path)
    if "triples" not in files:
        log.warning("%s has no triples file, so its graphs contain entities only", path)
    incomplete_count = 0
    for line_number, row in enumerate(zip_longest(*map(_iter_lines, files.values())), 1):
        if not any(text and text.strip() for text in row):
            continue
        line_by_kind = dict(zip(files, row, strict=True))
        with add_error_location(path, line_number):
            for kind, text in line_by_kind.items():
                if text is None:
                    raise UserError(f"{files[kind].name} ends here, before the split's other files")
            all_triples = [
                _split_triple(text)
                for text in _split_fields(line_by_kind.get("triples", ""), r"<\sTSP\s>")
            ]
            triples = [triple for triple in all_triples if all(triple)]
            incomplete_count += len(all_triples) - len(triples)
            graph = build_graph(triples, _split_fields(line_by_kind.get("entity", ""), "<SEP>"))
        yield Example(graph, parse_references(line_by_kind.get("surface.pp", "")))
    if incomplete_count:  # Some of the dataset's entities have no name.
        log.warning("%s: skipping %d triples that have an empty part", path, incomplete_count)


def _split_fields(line: str, separator: str) -> list[str]:
    """Return the non-blank fields of `line` between matches of the pattern `separator`."""
    return [field for field in re.split(separator, line) if field.strip()]


def _split_triple(text: str) -> list[str]:
    """Return the three parts of `head | relation | tail`, which may be empty."""
    parts = re.split(r"(?<!\S)\|(?!\S)", text, maxsplit=2)
    if len(parts) != 3:
        raise UserError(f"a triple is 'head | relation | tail', not {reprlib.repr(text.strip())}")
    return [part.strip() for part in parts]


def _iter_lines(path: Path) -> Iterator[str]:
    """Yield the lines of a text file, or of the text file in a zip archive."""
    try:
        binary_file = _open_largest_member(path) if path.suffix == ".zip" else path.open("rb")
        # A stray carriage return must not shift the lines against the other files.
        with io.TextIOWrapper(binary_file, "utf-8-sig", "surrogateescape", newline="\n") as file:
            yield from (line for _, line in iter_numbered_lines(path, file))
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UserError(f"{path}: the archive is corrupt ({error})") from None


def _open_largest_member(path: Path) -> IO[bytes]:
    """Open the largest file in the zip archive at `path`."""
    with zipfile.ZipFile(path) as archive:
        # Archives created on macOS also contain small hidden files.
        members = sorted(archive.infolist(), key=lambda member: member.file_size)
        if not members:
            raise zipfile.BadZipFile("it is empty")
        return archive.open(members[-1])
