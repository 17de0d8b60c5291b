"""Reads PENMAN files in the format of the AMR releases, with or without alignments."""

import re
from collections.abc import Iterator
from pathlib import Path

from g2t_core.data import limits
from g2t_core.data.readers.config import ReadConfig
from g2t_core.data.readers.text_io import make_line_error, read_numbered_lines
from g2t_core.data.records import parse_penman, parse_references
from g2t_core.errors import UserError
from g2t_core.graph import Example
from g2t_core.graph.amr import PenmanError, count_unclosed_brackets

_TEXT_METADATA = re.compile(r"::(snt|tok)(?!\S)(.*?)(?=\s::[a-z][\w-]*(?!\S)|$)")
_ID_METADATA = re.compile(r"(?<![^\s#])::id[ \t]+(?!::)(.+?)(?=\s::[a-z]|$)")
_TOKEN_BOUNDARIES = (
    r" @(?=[^\w\s])|(?<=[^\w\s])@ ",  # An @ marks the side on which a word was split.
    r" (?=[,.;:!?%)\]]+(?!\S)|(?:n't|'(?:s|m|d|re|ve|ll))(?!\w)|</\w+>)",
    r"(?<=[(\[$]) ",
)
"""Patterns of the spaces and markers that tokenization has inserted."""


def read_examples(path: Path, config: ReadConfig) -> Iterator[Example]:
    """Yield one example for each PENMAN graph, with the sentence and the id in its metadata.

    A graph ends where its brackets close, so blank lines around or inside it have no effect.
    """
    texts: dict[str, str] = {}
    example_id = None
    block: list[str] = []
    start_line = depth = character_count = text_line = 0
    for line_number, line in read_numbered_lines(path):
        if line.lstrip().startswith("#"):
            if block and "::" in line:
                break  # The next record's metadata: this graph was never closed.
            for key, text in _TEXT_METADATA.findall(line):
                if key in texts:
                    raise make_line_error(path, text_line, f"no graph follows this ::{key}")
                texts[key] = text
                text_line = line_number
            if id_match := _ID_METADATA.search(line):
                example_id = id_match[1].strip()
            line = "\n"
        if not block and not line.strip():
            continue
        if block and line.startswith("(") and not block[-1].strip():
            break  # The next graph starts: this one was never closed.
        if not block:
            start_line = line_number
            character_count = 0
        block.append(line)
        depth += count_unclosed_brackets(line)
        character_count += len(line)
        if depth <= 0 or depth > limits.MAX_NESTING or character_count > limits.MAX_RECORD_SIZE:
            yield _parse_block(path, start_line, "".join(block), texts, example_id)
            texts = {}
            example_id = None
            block = []
    if block:
        yield _parse_block(path, start_line, "".join(block), texts, example_id)
    elif texts:
        raise make_line_error(path, text_line, "no graph follows this sentence")


def detokenize_text(tokens: str) -> str:
    """Return space-separated `tokens` as text with ordinary spacing around punctuation.

    >>> detokenize_text('He did n\\'t say " long @-@ term " ( 5 % ) .')
    'He didn\\'t say "long-term" (5%).'
    """
    text = re.sub(r'(?<!\S)" (.*?) "(?!\S)', r'"\1"', " ".join(tokens.split()))
    text = re.sub(r"(<[a-z][^<>]*>) ", r"\1", text)
    for pattern in _TOKEN_BOUNDARIES:
        text = re.sub(pattern, "", text)
    return text


def _parse_block(
    path: Path, start_line: int, block: str, texts: dict[str, str], example_id: str | None
) -> Example:
    """Return the example in a PENMAN `block`; its text is `::snt`, or else `::tok`."""
    try:
        graph = parse_penman(block)
    except UserError as error:
        line_offset = error.line if isinstance(error, PenmanError) else 0
        raise make_line_error(path, start_line + line_offset, error) from None
    text = texts.get("snt") or detokenize_text(texts.get("tok", ""))
    return Example(graph, parse_references(text), example_id)
