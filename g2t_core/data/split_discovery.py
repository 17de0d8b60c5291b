"""Finds and reads the train, dev and test splits in a user's directory."""

import logging
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from g2t_core.data.dataset_language import resolve_language, use_one_language
from g2t_core.data.overlapping_files import merge_files
from g2t_core.data.readers import FORMATS, GENERIC_SUFFIXES, ent_desc, read_examples
from g2t_core.data.readers.config import ReadConfig
from g2t_core.data.readers.table import WORKBOOK_SUFFIXES
from g2t_core.errors import UserError
from g2t_core.graph import Example

SPLIT_KEYWORDS = {
    "train": {"train", "training"},
    "dev": {"dev", "devel", "development", "val", "valid", "validation"},
    "test": {"test", "testing"},
}
_WEBNLG_GENERATION_FILE = re.compile(r"rdf-to-text-generation-.*\.xml")
_WEBNLG_OTHER_FILE = re.compile(r"semantic-parsing-.*|.*-instance-types.*\.json")
log = logging.getLogger(__name__)


def find_split_files(directory: Path) -> dict[str, list[Path]]:
    """Return the files of each split in `directory`.

    A split is the one file or subdirectory whose name contains one of its `SPLIT_KEYWORDS`.

    Raises:
        UserError: There is no split, a name is ambiguous, or a split's directory is empty.
    """
    entries = [
        entry for entry in _list_entries(directory) if entry.is_dir() or _is_data_file(entry)
    ]
    files_by_split = {}
    for split in SPLIT_KEYWORDS:
        if entry := _find_split_entry(entries, split):
            files_by_split[split] = _list_files(entry)
            if not files_by_split[split]:
                raise UserError(f"{entry}: the directory contains no files")
    if files_by_split:
        return files_by_split
    if (directory / "xml").is_dir():  # WebNLG 2 has each split as XML and as JSON.
        return find_split_files(directory / "xml")
    datasets = [entry for entry in entries if entry.is_dir() and _has_split(entry)]
    advice = "to split a single file, pass the path of that file"
    if datasets:
        advice = f"pass one of its subdirectories: {', '.join(path.name for path in datasets)}"
    raise UserError(
        f"{directory}: nothing here is named train, dev or test (such as train.csv); {advice}"
    )


def read_splits(
    files: Mapping[str, Sequence[Path]], splits: Collection[str], config: ReadConfig
) -> dict[str, tuple[Example, ...]]:
    """Return the examples of those `splits` that are in `files`.

    The language is selected on all `files`, so it does not depend on which splits are read.
    """
    config = resolve_language([path for paths in files.values() for path in paths], config)
    return {split: read_split(files[split], config) for split in splits if split in files}


def read_split(paths: Sequence[Path], config: ReadConfig) -> tuple[Example, ...]:
    """Return the examples of one split's files, in one language and without overlap."""
    paths = _exclude_other_tasks(paths)
    with use_one_language(paths, config) as resolved_config:
        return merge_files({path: tuple(read_examples(path, resolved_config)) for path in paths})


def _exclude_other_tasks(paths: Sequence[Path]) -> Sequence[Path]:
    """Return `paths` without the files of WebNLG 3.0 that are not part of its generation task."""
    if not any(_WEBNLG_GENERATION_FILE.fullmatch(path.name) for path in paths):
        return paths
    excluded = [path for path in paths if _WEBNLG_OTHER_FILE.fullmatch(path.name)]
    for path in excluded:
        log.warning("%s: skipping this file, which is not part of WebNLG's generation task", path)
    return [path for path in paths if path not in excluded]


def _find_split_entry(entries: Sequence[Path], split: str) -> Path | None:
    """Return the entry that is named after `split`, if any. Raise `UserError` if ambiguous."""
    matches = [entry for entry in entries if split in _match_splits(entry)]
    if not matches:
        return None
    # A workbook beside another file of its split is the source from which that was exported.
    matches = [
        entry for entry in matches if entry.suffix.lower() not in WORKBOOK_SUFFIXES
    ] or matches
    entry = matches[0]
    if len(matches) > 1:
        raise UserError(
            f"{entry.parent}: both {entry.name} and {matches[1].name} could be the {split} split; "
            f"keep one, or put all its files in a directory named {split}"
        )
    if len(_match_splits(entry)) > 1:
        raise UserError(f"{entry}: the name fits two splits; rename it")
    return entry


def _match_splits(path: Path) -> set[str]:
    """Return the splits that have a keyword in the name of `path`."""
    words = set(re.findall("[a-z]+", path.name.lower()))
    return {split for split, keywords in SPLIT_KEYWORDS.items() if keywords & words}


def _has_split(directory: Path) -> bool:
    """Return whether an entry of `directory` is named after a split."""
    return any(map(_match_splits, _list_entries(directory)))


def _list_files(entry: Path) -> list[Path]:
    """Return `entry` if it is a file, or else the files below it, except companion files.

    Files in unsupported formats are included, so that they cause an error and are not skipped.
    """
    if not entry.is_dir():
        return [entry]
    children = (path for path in _list_entries(entry) if not _is_companion_file(path))
    return [file for path in children for file in _list_files(path)]


def _list_entries(directory: Path) -> list[Path]:
    """Return the sorted entries of `directory`, except hidden, lock, README and licence files."""
    prefixes = (".", "~$", "readme")
    return sorted(
        path
        for path in directory.iterdir()
        if not path.name.lower().startswith(prefixes) and path.stem not in ("LICENSE", "LICENCE")
    )


def _is_data_file(path: Path) -> bool:
    """Return whether `path` has a supported format and is not a companion file."""
    is_supported = path.suffix.lower() in (*FORMATS, *GENERIC_SUFFIXES)
    return ent_desc.is_graph_file(path) or (is_supported and not _is_companion_file(path))


def _is_companion_file(path: Path) -> bool:
    """Return whether `path` is an ENT-DESC file that is read through its split's graph file."""
    return len(ent_desc.find_companion_files(path)) > 1 and not ent_desc.is_graph_file(path)
