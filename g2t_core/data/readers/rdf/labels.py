"""Selects one language, and separates labels and reference texts from facts."""

import logging
from collections import Counter
from collections.abc import Iterable

from g2t_core.data.readers.languages import (
    find_best_language,
    is_in_language,
    sort_tags,
    warn_skipped_languages,
)
from g2t_core.data.readers.rdf.document import Document, Literal
from g2t_core.data.readers.rdf.namespaces import LABELS, NAMES, TEXTS

_NEUTRAL_TAGS = ("mul", "", "und", "zxx")
"""Tags of strings that are valid in every language, in order of preference."""
_StringFact = tuple[str, Literal]
log = logging.getLogger(__name__)


def extract_labels(document: Document, requested_language: str | None) -> None:
    """Fill `document.labels` and `document.texts`, and remove translations from the facts."""
    tag_counts = Counter(
        value.language
        for facts in document.facts.values()
        for _, value in facts
        if isinstance(value, Literal) and value.language
    )
    selector = _LanguageSelector(document, tag_counts, requested_language)
    for subject in document.facts:
        selector.process_subject(subject)
    selector.report_counts()


class _LanguageSelector:
    """Keeps each subject's strings in the best available language, and counts the others."""

    def __init__(self, document: Document, tag_counts: Counter[str], requested: str | None) -> None:
        self._document = document
        counts = {tag: count for tag, count in tag_counts.items() if tag not in _NEUTRAL_TAGS}
        if requested and "mul" in tag_counts:
            counts.setdefault(requested.lower(), 0)
        self._language = (find_best_language(document.path, counts, requested) or "en").lower()
        is_english = is_in_language(self._language, "en")
        tags = sort_tags(counts)
        selected = [self._language, *(tag for tag in tags if is_in_language(tag, self._language))]
        selected += [self._language.partition("-")[0]]
        english = ["en", *(tag for tag in tags if is_in_language(tag, "en"))]
        self._accepted_tags = {*selected, *_NEUTRAL_TAGS}
        self._fact_ranks = _rank_tags([*selected, *_NEUTRAL_TAGS, *english, *tags])
        # A language that was chosen only for its frequency does not override a neutral name.
        self._name_ranks = (
            self._fact_ranks
            if requested or is_english
            else _rank_tags([*_NEUTRAL_TAGS, *self._fact_ranks])
        )
        # Beside a requested language other than English, an untagged string is a translation.
        self._keeps_untagged = is_english or not requested
        self._skipped_counts: Counter[str] = Counter()
        self._fallback_count = 0

    def process_subject(self, subject: str) -> None:
        """Select the label, the texts and the string values of `subject`."""
        facts = self._document.facts[subject]
        groups: dict[str, list[_StringFact]] = {}
        for predicate, value in facts:
            if isinstance(value, Literal):
                role = "label" if predicate in LABELS else "text" if predicate in TEXTS else ""
                if role or predicate in NAMES or not value.datatype:
                    groups.setdefault(role or predicate, []).append((predicate, value))
        labels = groups.pop("label", [])
        texts = groups.pop("text", [])
        names = [fact for predicate in NAMES for fact in groups.get(predicate, [])]
        for fact in (*labels, *texts):
            del facts[fact]
        label = self._select_label(subject, labels, names)
        if kept_texts := self._select_values(texts, allow_fallback=False):
            self._document.texts[subject] = [
                (predicate, value.text) for predicate, value in kept_texts
            ]
        for predicate, group in groups.items():
            is_name = predicate in NAMES
            kept = set(self._select_values(group, is_name=is_name))
            for fact in group:
                if fact not in kept or (is_name and fact[1].text == label):
                    del facts[fact]
                elif fact[1].language not in self._accepted_tags:
                    self._fallback_count += 1

    def report_counts(self) -> None:
        """Warn about skipped translations, and about strings read in another language."""
        path = self._document.path
        language = "mul" if self._language in self._skipped_counts else self._language
        warn_skipped_languages(path, language, self._skipped_counts)
        if self._fallback_count:
            message = "%s: %d name(s) or value(s) do not exist in %r and are in another language"
            log.warning(message, path, self._fallback_count, self._language)

    def _select_label(
        self, subject: str, labels: list[_StringFact], names: list[_StringFact]
    ) -> str | None:
        """Store and return the best label. A name is used if it is in a better language."""
        kept = [value for _, value in self._select_values(labels, is_name=True)]
        candidates = [value for value in kept if value.language in self._accepted_tags]
        candidates = candidates or [*kept, *(value for _, value in names)]
        if not candidates:
            return None
        label = min(candidates, key=lambda value: self._name_ranks[value.language])
        self._fallback_count += label.language not in self._accepted_tags
        self._document.skipped_counts["additional labels"] += sum(
            value.text != label.text for value in kept
        )
        self._document.labels[subject] = label.text
        return label.text

    def _select_values(
        self, group: list[_StringFact], is_name: bool = False, allow_fallback: bool = True
    ) -> list[_StringFact]:
        """Return the strings of `group` in its best language, and count the others."""
        if not group:
            return []
        ranks = self._name_ranks if is_name else self._fact_ranks
        best_tag = min((value.language for _, value in group), key=ranks.__getitem__)
        kept_tags = {best_tag} if allow_fallback or best_tag in self._accepted_tags else set()
        if self._keeps_untagged:
            kept_tags.add("")
        kept = [fact for fact in group if fact[1].language in kept_tags]
        self._skipped_counts.update(
            value.language or "und" for _, value in group if value.language not in kept_tags
        )
        return kept


def _rank_tags(tags: Iterable[str]) -> dict[str, int]:
    """Return the index of each distinct tag, in order of first occurrence."""
    return {tag: rank for rank, tag in enumerate(dict.fromkeys(tags))}
