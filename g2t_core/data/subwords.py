"""The codec of pre-trained backbones: every sub-word of the linearised graph is a node.

Graph words that the tokenizer cannot write are transliterated. Any other character of a training
text that it cannot write gets an added token, so that every target decodes to its reference.
"""

import json
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Encoding, Tokenizer

from g2t_core.data.codec import Codec, EncodedGraph, EncodedText, InputConfig
from g2t_core.data.transliteration import Transliterator
from g2t_core.graph import Example, Graph
from g2t_core.graph.linearize import Piece, linearize_graph

_SPECIAL_PIECE = Piece("")
_PLACEHOLDER = "\ue000"
"""A private-use character. It is in no vocabulary, and no normaliser changes it."""


class SubwordCodec(Codec):
    """A codec that uses a backbone's tokenizer, with transliteration and added tokens."""

    def __init__(
        self, pretrained: Any, start: int, config: InputConfig, added_tokens: Sequence[str] = ()
    ) -> None:
        """Wrap the transformers tokenizer `pretrained`, and add the tokens that it lacks to it.

        Args:
            start: The id that the model's decoder starts from.
            added_tokens: Single characters, from `find_missing_tokens`.
        """
        self.pretrained = pretrained
        self.config = config
        self.added_tokens = list(added_tokens)
        self.tokenizer = _copy_tokenizer(pretrained, excluded_tokens=self.added_tokens)
        *leading_ids, self.end = self.tokenizer.encode("").ids
        self.start = start
        self.first = leading_ids[0] if leading_ids else None
        self._is_writable = cache(self._is_preserved_by_tokenizer)
        self._is_common = lru_cache(maxsize=1 << 16)(self._is_one_token)
        self._get_transliterator = lru_cache(maxsize=1)(self._build_transliterator)

        original_size = len(pretrained)
        pretrained.add_tokens([AddedToken(char, normalized=False) for char in self.added_tokens])
        self.new_ids = range(original_size, len(pretrained))
        """The ids that this constructor added, which have no embedding yet."""
        self._added_ids = {char: pretrained.convert_tokens_to_ids(char) for char in added_tokens}
        self._added_characters = {index: char for char, index in self._added_ids.items()}
        self._to_placeholders = str.maketrans(dict.fromkeys(added_tokens, _PLACEHOLDER))
        self._special_ids = set(pretrained.all_special_ids)

    def find_missing_tokens(self, examples: Iterable[Example]) -> list[str]:
        """Return the characters that the targets of `examples` need as added tokens."""
        characters: set[str] = set()
        for example in examples:
            transliterator = self._get_transliterator(example.graph)
            for text in example.texts:
                characters.update(transliterator.transliterate_text(text))
        return sorted(char for char in characters - {" "} if not self._is_writable(char))

    def encode(self, graph: Graph) -> EncodedGraph:
        linearized = linearize_graph(graph, bool(self.config.markers))
        transliterator = self._get_transliterator(graph)
        texts = [transliterator.transliterate_label(piece.text) for piece in linearized.pieces]
        piece_by_character = [
            piece for piece, text in zip(linearized.pieces, texts, strict=True) for _ in " " + text
        ]
        tokens = self._tokenize(" ".join(texts))
        spans = zip(tokens.offsets, tokens.special_tokens_mask, strict=True)
        pieces = [
            _SPECIAL_PIECE if is_special else piece_by_character[max(end - 1, 0)]
            for (_, end), is_special in spans
        ]
        limit = self.config.max_tokens
        kept_pieces = _truncate(pieces, limit)
        # Drop truncated triples, so that the encoder spends no time on them.
        ends = linearized.ends[: 1 + max(piece.triple for piece in kept_pieces)]
        return EncodedGraph(
            ids=_truncate(tokens.ids, limit),
            entity=[piece.entity for piece in kept_pieces],
            triple=[piece.triple for piece in kept_pieces],
            heads=[head for head, _ in ends],
            tails=[tail for _, tail in ends],
            truncated=len(pieces) > limit,
        )

    def encode_texts(self, graph: Graph, texts: Sequence[str]) -> list[EncodedText]:
        transliterator = self._get_transliterator(graph)
        limit = self.config.max_target_tokens
        encoded = (self._encode_text(transliterator.transliterate_text(text)) for text in texts)
        return [EncodedText(_truncate(ids, limit), len(ids) > limit) for ids in encoded]

    def decode(self, graph: Graph, ids: Sequence[int]) -> str:
        tokens = (
            self._added_characters.get(index) or self.tokenizer.id_to_token(index)
            for index in ids
            if index not in self._special_ids
        )
        # An embedding table may have more rows than the tokenizer has tokens.
        text = self.tokenizer.decoder.decode([token for token in tokens if token is not None])
        return " ".join(self._get_transliterator(graph).restore_text(text).split())

    def describe(self) -> str:
        return f"{self.config} {self._added_ids} {self.tokenizer.to_str()}"

    def save(self, directory: Path) -> None:
        self.pretrained.save_pretrained(directory)

    def _encode_text(self, text: str) -> list[int]:
        """Return the ids of `text`, with added tokens.

        The tokenizer's own added tokens would put a space inside `años`. So each such character
        is tokenised as an unknown one, whose span then gets the right ids.
        """
        masked_text = text.translate(self._to_placeholders)
        tokens = self._tokenize(masked_text)
        if _PLACEHOLDER not in masked_text:
            return tokens.ids
        unknown_id = self.pretrained.unk_token_id
        ids = []
        for index, (start, end) in zip(tokens.ids, tokens.offsets, strict=True):
            if index == unknown_id:
                ids += [self._added_ids.get(char, index) for char in f" {text}"[start:end].strip()]
            else:
                ids.append(index)
        return ids

    def _tokenize(self, text: str) -> Encoding:
        """Tokenise `text` with a leading space."""
        # With the space, BART spells a name that starts the text as it does anywhere else.
        return self.tokenizer.encode(" " + text)

    def _build_transliterator(self, graph: Graph) -> Transliterator:
        """Return the transliterator for all labels of `graph`."""
        labels = (*graph.names, graph.title, *(relation for _, relation, _ in graph.triples))
        return Transliterator(labels, self._is_writable, self._is_common)

    def _is_preserved_by_tokenizer(self, char: str) -> bool:
        """Return whether `char` is unchanged by encoding and decoding inside a word."""
        probe = f"a{char}a"
        return bool(self.tokenizer.decode(self._tokenize(probe).ids).strip() == probe)

    def _is_one_token(self, word: str) -> bool:
        """Return whether `word` is a single token, which marks it as a common word."""
        return self._tokenize(word).special_tokens_mask.count(0) == 1


def _copy_tokenizer(pretrained: Any, excluded_tokens: Sequence[str]) -> Tokenizer:
    """Return the backend of `pretrained` as it was before `excluded_tokens` were added."""
    settings = json.loads(pretrained.backend_tokenizer.to_str())
    settings["added_tokens"] = [
        token for token in settings["added_tokens"] if token["content"] not in excluded_tokens
    ]
    tokenizer = Tokenizer.from_str(json.dumps(settings))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # A `</s>` in a user's text stays text.
    return tokenizer


def _truncate(tokens: list[Any], limit: int) -> list[Any]:
    """Return at most `limit` tokens, keeping the end-of-sequence token."""
    return tokens if len(tokens) <= limit else [*tokens[: limit - 1], tokens[-1]]
