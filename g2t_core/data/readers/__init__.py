"""Reads graph files in any supported format.

Each format has a module with `read_examples(path, config)`, which is imported on demand.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from g2t_core.data.readers import ent_desc
from g2t_core.data.readers.config import DEFAULT_READ_CONFIG, ReadConfig
from g2t_core.data.readers.predicates import filter_examples
from g2t_core.data.readers.text_io import open_text_file
from g2t_core.data.records import coerce_graph, from_record, to_record
from g2t_core.errors import UserError
from g2t_core.graph import Example

__all__ = [
    "FORMATS",
    "coerce_graph",
    "from_record",
    "read_examples",
    "resolve_columns",
    "to_record",
]

FORMATS = {
    ".csv": "table",
    ".tsv": "table",
    ".xlsx": "table",
    ".xlsm": "table",
    ".jsonl": "json_files",
    ".ndjson": "json_files",
    ".json": "json_files",
    ".ttl": "rdf",
    ".nt": "rdf",
    ".n3": "rdf",
    ".jsonld": "rdf",
    ".rdf": "rdf",
    ".owl": "rdf",
    ".amr": "amr",
    ".penman": "amr",
    ".xml": "webnlg",
}
"""The name of the reader module for each file suffix."""
GENERIC_SUFFIXES = (".txt", "")
"""Suffixes for which the format is detected from the first line that is not a comment."""
_SUFFIX_BY_PATTERN = {
    r"\(": ".amr",
    r"[{\[]": ".json",
    r"<\?xml|<!|<benchmark": ".xml",
    r"<|_:|@?(prefix|base)\s": ".ttl",
    r"": ".csv",
}
_RDF_MARKERS = {
    "json_files": (r'"@(context|graph|id)"\s*:', r'"(triples|tripleset|kbs|relations|amr)"\s*:'),
    "webnlg": (r"/1999/02/22-rdf-syntax-ns#", r"<(benchmark|entries|mtriple|otriple)[\s>]"),
}
"""For readers that share a suffix with RDF: a pattern that marks RDF, and one that overrides it."""


def read_examples(path: Path, config: ReadConfig = DEFAULT_READ_CONFIG) -> Iterator[Example]:
    """Yield the examples of a file in any supported format, in order.

    Raises:
        UserError: The file is unreadable, malformed or has no graphs.
    """
    try:
        reader_name = _detect_reader(path)
        examples = import_module(f"{__name__}.{reader_name}").read_examples(path, config)
        if reader_name != "rdf":  # The RDF reader filters by IRI, before it builds graphs.
            examples = filter_examples(path, examples, config)
        first_example = next(examples, None)
        if first_example is None:
            raise UserError(f"{path}: the file contains no graphs")
        yield first_example
        yield from examples
    except OSError as error:
        raise UserError(f"{error.filename or path}: {error.strerror or error}") from None


def resolve_columns(path: Path, config: ReadConfig) -> ReadConfig:
    """Return `config` with the columns of the training file at `path`, if that is a table."""
    with suppress(UserError, OSError):  # Reading the file reports it.
        if _detect_reader(path) == "table":
            from g2t_core.data.readers.table import record_columns

            return record_columns(path, config)
    return config


def _detect_reader(path: Path) -> str:
    """Return the name of the module that reads `path`."""
    path.stat()  # Raises OSError with the cause if `path` is missing or inaccessible.
    if not path.is_file():
        file_type = "directory" if path.is_dir() else "pipe"
        raise UserError(f"{path}: expected a file, not a {file_type}")
    if ent_desc.is_graph_file(path):
        return "ent_desc"
    suffix = path.suffix.lower()
    if suffix in GENERIC_SUFFIXES:
        with open_text_file(path) as file:
            leading_text = re.sub(r"\A(\s*#.*)*\s*", "", file.read(1 << 20))
        suffix = next(
            candidate
            for pattern, candidate in _SUFFIX_BY_PATTERN.items()
            if re.match(pattern, leading_text, re.IGNORECASE)
        )
    if suffix not in FORMATS:
        raise UserError(f"{path}: {suffix} files cannot be read; save it as {', '.join(FORMATS)}")
    return "rdf" if _is_rdf_file(path, FORMATS[suffix]) else FORMATS[suffix]


def _is_rdf_file(path: Path, reader_name: str) -> bool:
    """Return whether a JSON or XML file is JSON-LD or RDF/XML, judging by its start."""
    if reader_name not in _RDF_MARKERS:
        return False
    rdf_marker, other_marker = _RDF_MARKERS[reader_name]
    with open_text_file(path) as file:
        leading_text = file.read(1 << 16)
    has_rdf_marker = bool(re.search(rdf_marker, leading_text))
    return has_rdf_marker and not re.search(other_marker, leading_text, re.IGNORECASE)
