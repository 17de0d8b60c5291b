"""Selects one language in a file whose texts or labels are in several."""

import logging
from collections.abc import Mapping
from pathlib import Path

from g2t_core.errors import UserError

log = logging.getLogger(__name__)


def is_in_language(tag: str, language: str) -> bool:
    """Return whether `tag` is `language` or one of its regional variants.

    >>> is_in_language("en-GB", "en"), is_in_language("en", "en-GB")
    (True, False)
    """
    return f"{tag}-".lower().startswith(f"{language}-".lower())


def select_language(path: Path, tag_counts: Mapping[str, int], requested: str | None) -> str | None:
    """Return the language to read: `requested`, else English, else the most frequent one.

    `tag_counts` has the number of values with each language tag. If values in other languages
    will be skipped, a warning says so. Returns None for a file without language tags.

    Raises:
        UserError: The file has language tags, and none matches `requested`.
    """
    language = find_best_language(path, tag_counts, requested)
    if language:
        skipped_counts = {
            tag: count for tag, count in tag_counts.items() if not is_in_language(tag, language)
        }
        warn_skipped_languages(path, language, skipped_counts)
    return language


def find_best_language(
    path: Path, tag_counts: Mapping[str, int], requested: str | None
) -> str | None:
    """Return the language that `select_language` selects, without its warning."""
    if not tag_counts:
        return None
    tags = sort_tags(tag_counts)
    language = requested or ("en" if any(is_in_language(tag, "en") for tag in tags) else tags[0])
    if not any(is_in_language(tag, language) for tag in tags):
        raise UserError(f"{path} has no value in language {language!r}, only in {_join_tags(tags)}")
    return language


def warn_skipped_languages(path: Path, language: str, skipped_counts: Mapping[str, int]) -> None:
    """Log how many values were skipped in favour of `language`, if any were."""
    if skipped_counts:
        log.warning(
            "%s: reading language %r and skipping %d value(s) in %s; "
            "--language or read.language selects another",
            path,
            language,
            sum(skipped_counts.values()),
            _join_tags(sort_tags(skipped_counts)),
        )


def sort_tags(tag_counts: Mapping[str, int]) -> list[str]:
    """Return the language tags by descending count, and alphabetically for equal counts."""
    return sorted(tag_counts, key=lambda tag: (-tag_counts[tag], tag))


def _join_tags(tags: list[str]) -> str:
    """Return the first eight `tags` as a comma-separated list."""
    return ", ".join(tags[:8]) + (", ..." if len(tags) > 8 else "")
