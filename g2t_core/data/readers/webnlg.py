"""Reads WebNLG's XML format, which DART also uses."""

import logging
import re
import reprlib
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from xml.parsers import expat

from g2t_core.data import limits
from g2t_core.data.readers.config import ReadConfig
from g2t_core.data.readers.languages import is_in_language, select_language
from g2t_core.data.readers.text_io import make_line_error
from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph, Triple

UNTAGGED_LANGUAGE = "en"
"""The language of a text without a tag, where other texts have one."""
_CHUNK_SIZE = 1 << 16
_LITERAL = re.compile(r'"([^"]+)"(?:\s*(\(.*\))|@[\w-]+|\^\^\S+)?')
_LANGUAGE_ATTRIBUTE = re.compile(rb"""lang\s*=\s*["'][^"']""")
_ANNOTATION_TAGS = frozenset(
    {"sortedtripleset", "striple", "references", "template", "lexicalization", "tree"}
)
"""The children of <lex> in the enriched release that are not part of the text."""
_CONTAINER_TAGS = frozenset(
    {"modifiedtripleset", "originaltripleset", "entitymap", "dbpedialinks", "links"}
)
"""The other children of <entry> in the published releases."""
_MAX_REPORTED_TAGS = 20
log = logging.getLogger(__name__)


def read_examples(path: Path, config: ReadConfig) -> Iterator[Example]:
    """Yield the example of each <entry>, with the texts in one language."""
    tag_counts = count_languages(path) if has_language_tags(path) else {}
    language = select_language(path, tag_counts, config.language)
    parser = _EntryParser()
    for entry_id, triples, tagged_texts in parser.parse_file(path):
        texts = [
            text
            for tag, text in tagged_texts
            if not language or is_in_language(tag or UNTAGGED_LANGUAGE, language)
        ]
        yield Example(Graph(triples), tuple(texts), entry_id)
    if parser.ignored_tags:
        log.warning("%s: ignoring the element(s) <%s>", path, ">, <".join(parser.ignored_tags))


def has_language_tags(path: Path) -> bool:
    """Return whether `path` has a non-empty `lang` attribute. Much faster than parsing it."""
    with path.open("rb") as file:
        overlap = b""
        while chunk := file.read(_CHUNK_SIZE):
            window = overlap + chunk.replace(b"\0", b"")  # In UTF-16, NULs pad ASCII characters.
            if _LANGUAGE_ATTRIBUTE.search(window):
                return True
            overlap = window[-256:]
    return False


def count_languages(path: Path) -> Counter[str]:
    """Return the number of texts in each language."""
    entries = _EntryParser().parse_file(path)
    return Counter(tag or UNTAGGED_LANGUAGE for *_, texts in entries for tag, _ in texts)


def normalize_entity_name(name: str) -> str:
    """Return a head or tail with spaces for underscores, and without the quotes of a literal.

    >>> [*map(normalize_entity_name, ["Abilene,_Texas", '"1932-07-27"', '"52.0"(minutes)'])]
    ['Abilene, Texas', '1932-07-27', '52.0 (minutes)']
    """
    if literal := _LITERAL.fullmatch(name):
        name = " ".join(filter(None, literal.groups()))
    return " ".join(name.replace("_", " ").split()) or name


@lru_cache(maxsize=1 << 13)  # WebNLG builds all its graphs from a few thousand triples.
def parse_triple(text: str) -> Triple:
    """Return the triple that is written as `head | relation | tail`."""
    parts = text.split(" | ") if text.count("|") != 2 else text.split("|")
    parts = [part.strip() for part in parts]
    if len(parts) != 3 or not all(parts):
        raise UserError(f"a triple is 'head | relation | tail', not {reprlib.repr(text)}")
    return normalize_entity_name(parts[0]), parts[1], normalize_entity_name(parts[2])


_Entry = tuple[str | None, tuple[Triple, ...], list[tuple[str, str]]]
"""An entry's id, its triples, and its (language tag, text) pairs."""


class _EntryParser:
    """Collects entries from expat's events. Unlike ElementTree, expat reports line numbers."""

    def __init__(self) -> None:
        self.ignored_tags: dict[str, None] = {}
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start_element
        self._parser.EndElementHandler = self._end_element
        self._parser.EntityDeclHandler = self._parser.SkippedEntityHandler = self._reject_entity
        self._line = 1
        self._entry_line = 0
        self._entry_id: str | None = None
        self._previous_entry_end = 0
        self._open_tags = [""]
        self._file_language_tag = self._entry_language_tag = self._language_tag = ""
        self._triples: list[Triple] = []
        self._texts: list[tuple[str, str]] = []
        self._characters: list[str] = []
        self._completed_entries: list[_Entry] = []

    def parse_file(self, path: Path) -> Iterator[_Entry]:
        """Yield the entries of `path`, reading it in chunks."""
        with path.open("rb") as file:
            while True:
                chunk = file.read(_CHUNK_SIZE)
                try:
                    self._parser.Parse(chunk, not chunk)
                    limits.check_size(file.tell() - self._previous_entry_end)
                except expat.ExpatError as error:
                    cause = f"bad XML: {expat.ErrorString(error.code)}"
                    raise make_line_error(path, error.lineno, cause) from None
                except (UserError, LookupError, ValueError) as error:  # Or an unknown encoding.
                    raise make_line_error(path, self._line, error) from None
                yield from self._completed_entries
                self._completed_entries.clear()
                if not chunk:
                    return

    def _reject_entity(self, entity: str, *_: object) -> None:
        """Raise `UserError` for the declaration or use of a custom XML entity."""
        self._line = self._parser.CurrentLineNumber
        raise UserError(f"XML entities are not expanded; write out {entity!r}")

    def _start_element(self, tag: str, attributes: Mapping[str, str]) -> None:
        """Handle a start tag: begin an entry, or start or stop collecting character data."""
        parent = self._open_tags[-1]
        limits.check_nesting(len(self._open_tags))
        self._open_tags.append(tag)
        self._line = self._parser.CurrentLineNumber
        if tag == "entry":
            if self._entry_line:
                raise UserError(f"the <entry> of line {self._entry_line} is not closed")
            self._entry_line = self._line
            self._entry_id = attributes.get("eid") or attributes.get("id")
            self._entry_language_tag = _get_language_tag(attributes) or self._file_language_tag
        # The enriched test files have <otriple> in <modifiedtripleset>.
        elif tag in ("mtriple", "lex") or parent == "modifiedtripleset":
            if not self._entry_line:
                raise UserError(f"<{tag}> is outside any <entry>")
            if tag == "lex":
                self._language_tag = _get_language_tag(attributes) or self._entry_language_tag
            self._characters.clear()
            self._parser.CharacterDataHandler = self._characters.append
        elif parent == "lex":
            if tag == "text":  # The enriched release has the text here.
                self._characters.clear()
                self._parser.CharacterDataHandler = self._characters.append
            elif tag in _ANNOTATION_TAGS:
                self._parser.CharacterDataHandler = None
        elif not parent:
            self._file_language_tag = _get_language_tag(attributes)
        elif (
            parent == "entry"
            and tag not in _CONTAINER_TAGS
            and len(self.ignored_tags) < _MAX_REPORTED_TAGS
        ):
            self.ignored_tags[tag] = None

    def _end_element(self, tag: str) -> None:
        """Handle an end tag: store the completed text, triple or entry."""
        self._open_tags.pop()
        parent = self._open_tags[-1]
        if tag == "lex" or (tag == "text" and parent == "lex"):
            if text := self._pop_characters():
                self._texts.append((self._language_tag, text))
        elif tag == "mtriple" or parent == "modifiedtripleset":
            self._triples.append(parse_triple(self._pop_characters()))
            limits.check_count(len(self._triples))
        elif parent == "lex" and tag in _ANNOTATION_TAGS:
            self._parser.CharacterDataHandler = self._characters.append
        elif tag == "entry":
            self._line = self._entry_line
            self._entry_line = 0
            if not self._triples:
                raise UserError("the <entry> has no <mtriple>")
            self._completed_entries.append((self._entry_id, tuple(self._triples), self._texts))
            self._triples = []
            self._texts = []
            self._previous_entry_end = self._parser.CurrentByteIndex

    def _pop_characters(self) -> str:
        """Stop collecting character data, and return it with normalized whitespace."""
        self._parser.CharacterDataHandler = None
        text = " ".join("".join(self._characters).split())
        self._characters.clear()
        return text


def _get_language_tag(attributes: Mapping[str, str]) -> str:
    """Return the `lang` or `xml:lang` attribute in lower case, or ''."""
    return (attributes.get("lang") or attributes.get("xml:lang", "")).strip().lower()
