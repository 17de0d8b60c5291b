"""Selects one language for the texts of all the XML files of a dataset."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from g2t_core.data.readers import languages, webnlg
from g2t_core.data.readers.config import ReadConfig
from g2t_core.errors import UserError


def resolve_language(paths: Sequence[Path], config: ReadConfig) -> ReadConfig:
    """Return `config` with one language for `paths`, if any of them has language tags.

    Raises:
        UserError: The files have no language in common, or one lacks the requested language.
    """
    return _resolve_from_counts(_count_languages(paths), config)


def _resolve_from_counts(
    counts_by_path: Mapping[Path, Counter[str]], config: ReadConfig
) -> ReadConfig:
    """Select the requested language, else English, else the most frequent, if all files have it."""
    if not counts_by_path:
        return config
    # Regional variants count as one language.
    totals: Counter[str] = Counter()
    for tag, count in sum(counts_by_path.values(), Counter()).items():
        totals[tag.partition("-")[0]] += count
    candidates = sorted(totals, key=lambda tag: (tag != "en", -totals[tag], tag))
    if config.language:
        candidates = [config.language]
    for path, counts in counts_by_path.items():
        common_languages = [
            language
            for language in candidates
            if any(languages.is_in_language(tag, language) for tag in counts)
        ]
        if not common_languages:
            raise UserError(
                f"{path} has texts only in {', '.join(counts)}, not in {candidates[0]}; "
                "all files of a dataset need texts in the language that is read"
            )
        candidates = common_languages
    return replace(config, language=candidates[0])


@contextmanager
def use_one_language(paths: Sequence[Path], config: ReadConfig) -> Iterator[ReadConfig]:
    """Yield the resolved `config`, and log one warning about skipped texts for all `paths`."""
    counts_by_path = _count_languages(paths)
    config = _resolve_from_counts(counts_by_path, config)
    if not counts_by_path:
        yield config
        return

    def is_other_file(record: logging.LogRecord) -> bool:
        """Return whether `record` is about a file that the combined warning does not cover."""
        return not (isinstance(record.args, tuple) and record.args[0] in counts_by_path)

    directory = Path(os.path.commonpath(list(counts_by_path)))
    languages.select_language(directory, sum(counts_by_path.values(), Counter()), config.language)
    languages.log.addFilter(is_other_file)
    try:
        yield config
    finally:
        languages.log.removeFilter(is_other_file)


def _count_languages(paths: Sequence[Path]) -> dict[Path, Counter[str]]:
    """Return each XML file's number of texts by language; empty if none has language tags."""
    xml_paths = [path for path in paths if path.suffix.lower() == ".xml"]
    counts_by_path = {}
    if any(map(webnlg.has_language_tags, xml_paths)):
        for path in xml_paths:
            with suppress(UserError):  # Reading the file reports it.
                counts_by_path[path] = webnlg.count_languages(path)
    return {path: counts for path, counts in counts_by_path.items() if counts}
