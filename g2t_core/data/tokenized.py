"""Tokenised examples in flat arrays, cached by content and shared between processes."""

import hashlib
import zlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from g2t_core.data.codec import Codec, EncodedGraph, EncodedText
from g2t_core.errors import UserError
from g2t_core.graph import Example
from g2t_core.source_hash import compute_source_hash

_SOURCE_FIELDS = ("ids", "entity", "triple", "heads", "tails")


class TokenizedDataset:
    """Encoded graphs and texts in flat arrays.

    Graph `g` has the texts with indices in `range(text_offsets[g], text_offsets[g + 1])`.
    """

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        self.arrays = arrays
        self.text_offsets = arrays["text_offsets"]
        self.graph_of_text = np.repeat(np.arange(len(self)), np.diff(self.text_offsets))

    @classmethod
    def from_examples(cls, examples: Sequence[Example], codec: Codec) -> "TokenizedDataset":
        """Tokenise `examples`. Raise `UserError` if a target does not decode to its reference."""
        sources = []
        targets = []
        altered_texts = []
        for example in examples:
            graph = example.graph
            sources.append(codec.encode(graph))
            encoded_texts = codec.encode_texts(graph, example.texts)
            targets += encoded_texts
            for text, target in zip(example.texts, encoded_texts, strict=True):
                if not (target.truncated or codec.is_faithful(graph, target, text)):
                    altered_texts.append((text, codec.decode(graph, target.ids)))
        if altered_texts:
            text, decoded = altered_texts[0]
            raise UserError(
                f"the model's vocabulary cannot write {len(altered_texts):,} training text(s): "
                f"{text[:200]!r} would be trained as {decoded[:200]!r}\n"
                "Edit them, or use backbone=facebook/bart-base, which can write any text"
            )
        arrays = {
            "text_offsets": np.cumsum([0, *(len(example.texts) for example in examples)]),
            "source_truncated": np.array([source.truncated for source in sources], dtype=bool),
            "target_truncated": np.array([target.truncated for target in targets], dtype=bool),
            **_flatten_rows("target", [target.ids for target in targets]),
        }
        for name in _SOURCE_FIELDS:
            arrays |= _flatten_rows(name, [getattr(source, name) for source in sources])
        return cls(arrays)

    def __len__(self) -> int:
        return len(self.text_offsets) - 1

    @property
    def truncated_count(self) -> int:
        """The number of (graph, text) pairs in which the graph or the text was truncated."""
        is_source_truncated = self.arrays["source_truncated"][self.graph_of_text]
        return int((is_source_truncated | self.arrays["target_truncated"]).sum())

    def get_pair(self, text_index: int) -> tuple[EncodedGraph, EncodedText]:
        """Return the encoded graph of the text at `text_index`, and that encoded text."""
        graph_index = self.graph_of_text[text_index]
        rows = {name: self._get_row(name, graph_index) for name in _SOURCE_FIELDS}
        target_ids = self._get_row("target", text_index)
        return (
            EncodedGraph(**rows, truncated=bool(self.arrays["source_truncated"][graph_index])),
            EncodedText(target_ids, bool(self.arrays["target_truncated"][text_index])),
        )

    def _get_row(self, name: str, index: int) -> Any:
        """Return row `index` of the flattened array `name`, as a list."""
        start, end = self.arrays[f"{name}.starts"][index : index + 2]
        return self.arrays[name][start:end].tolist()


def load_tokenized_dataset(
    examples: Sequence[Example], fingerprint: str, codec: Codec, cache_directory: Path
) -> TokenizedDataset:
    """Return the tokenised `examples` from the cache, in which `fingerprint` identifies them.

    A missing or damaged cache file is rebuilt, once for all concurrent callers.
    """
    cache_key = hashlib.sha256(
        f"{fingerprint} {compute_source_hash()} {codec.describe()}".encode()
    ).hexdigest()
    path = cache_directory / f"{cache_key[:32]}.safetensors"
    cache_directory.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        with suppress(FileNotFoundError, SafetensorError, KeyError):
            arrays = load_file(path)
            if arrays.pop("checksum") == _compute_checksum(arrays):
                return TokenizedDataset(arrays)
        dataset = TokenizedDataset.from_examples(examples, codec)
        checksum = np.array([_compute_checksum(dataset.arrays)])
        save_file(dataset.arrays | {"checksum": checksum}, path)
        return dataset


def _compute_checksum(arrays: dict[str, np.ndarray]) -> int:
    """Return the CRC-32 of the contents of `arrays`."""
    return zlib.crc32(b"".join(arrays[name].tobytes() for name in sorted(arrays)))


def _flatten_rows(name: str, rows: Sequence[Sequence[int]]) -> dict[str, np.ndarray]:
    """Return `rows` concatenated under `name`, and their offsets under `name.starts`."""
    return {
        name: np.fromiter(chain.from_iterable(rows), dtype=np.int32),
        f"{name}.starts": np.cumsum([0, *map(len, rows)]),
    }
