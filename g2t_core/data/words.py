"""GraphWriter's codec: words from the training set, and whole entities copied from the graph.

An id past the output vocabulary copies an entity: `len(outputs) + entity index`.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from g2t_core.data.codec import Codec, EncodedGraph, EncodedText, InputConfig
from g2t_core.graph import Example, Graph
from g2t_core.graph.linearize import NO_INDEX, linearize_graph

UNKNOWN, START, END = range(3)
_SPECIAL_TOKENS = ["<unk>", "<s>", "</s>"]
_WORD = r"\w+(?:[-'’.]\w+)*"
VOCABULARY_FILE = "vocabulary.json"


@dataclass(frozen=True)
class Vocabulary:
    """GraphWriter's input words, relations and output tokens. A token's id is its index."""

    inputs: list[str]
    relations: list[str]
    outputs: list[str]

    @classmethod
    def from_examples(
        cls, examples: Sequence[Example], min_count: int, min_output_count: int = 1
    ) -> "Vocabulary":
        """Build the vocabulary of the training `examples`.

        Input words need `min_count` occurrences, and output tokens `min_output_count`.
        """
        inputs, relations, outputs = Counter[str](), Counter[str](), Counter[str]()
        for example in examples:
            pieces = linearize_graph(example.graph).pieces
            names = [piece.text for piece in pieces if piece.entity != NO_INDEX]
            for piece in pieces:
                if piece.triple == NO_INDEX:
                    inputs.update(_split_words(piece.text))
                else:
                    relations[piece.text] += 1
            for text in example.texts:
                tokens = _iter_target_tokens(text, names)
                outputs.update(token for token in tokens if isinstance(token, str))
        return cls(
            inputs=_list_frequent_tokens(inputs, min_count),
            relations=_list_frequent_tokens(relations, 1),
            outputs=_list_frequent_tokens(outputs, min_output_count),
        )

    @classmethod
    def load(cls, directory: Path) -> "Vocabulary":
        """Read the vocabulary that `WordCodec.save` wrote to `directory`."""
        return cls(**json.loads((directory / VOCABULARY_FILE).read_text("utf-8")))


class WordCodec(Codec):
    """A word-level codec whose targets copy entities from the graph."""

    start = START
    end = END

    def __init__(self, vocabulary: Vocabulary, config: InputConfig) -> None:
        self.vocabulary = vocabulary
        self.config = config
        self._inputs, self._relations, self._outputs = (
            {word: index for index, word in enumerate(words)}
            for words in asdict(vocabulary).values()
        )

    def encode(self, graph: Graph) -> EncodedGraph:
        return self._encode_graph(graph)[0]

    def encode_texts(self, graph: Graph, texts: Sequence[str]) -> list[EncodedText]:
        _, names = self._encode_graph(graph)
        limit = self.config.max_target_tokens
        targets = []
        for text in texts:
            ids = [
                self._outputs.get(token, UNKNOWN)
                if isinstance(token, str)
                else len(self._outputs) + token
                for token in _iter_target_tokens(text, names)
            ]
            targets.append(EncodedText([*ids[: limit - 1], END], len(ids) >= limit))
        return targets

    def decode(self, graph: Graph, ids: Sequence[int]) -> str:
        words = self.vocabulary.outputs
        _, names = self._encode_graph(graph)
        text = ""
        is_after_word = False
        for index in ids:
            if index == END:
                continue
            token = words[index] if index < len(words) else names[index - len(words)]
            is_word = index >= len(words) or bool(re.match(r"\w", token))
            text += f" {token}" if is_word and is_after_word else token
            is_after_word = is_word
        return " ".join(text.split())

    def is_faithful(self, graph: Graph, target: EncodedText, text: str) -> bool:
        """Return whether `target` decodes to `text`, ignoring case and spacing.

        Those may differ because a copied entity is spelled as in the graph.

        A target with a rare word passes, since only `graphwriter_min_output_count` leaves one out.
        """
        actual, expected = (
            "".join(version.casefold().split())
            for version in (self.decode(graph, target.ids), text)
        )
        return actual == expected or UNKNOWN in target.ids

    def describe(self) -> str:
        return f"{self.config} {self.vocabulary}"

    def save(self, directory: Path) -> None:
        (directory / VOCABULARY_FILE).write_text(json.dumps(asdict(self.vocabulary)), "utf-8")

    def _encode_graph(self, graph: Graph) -> tuple[EncodedGraph, list[str]]:
        """Return the encoded `graph`, and the names of the entities that a target can copy.

        The tokens are `END`, the title's words, each entity's words once, and one per relation.
        """
        linearized = linearize_graph(graph)
        limit = self.config.max_tokens
        tokens = [(END, NO_INDEX, NO_INDEX)]  # (id, entity index, triple index)
        entity_indices: dict[int, int] = {}  # Renumbers the entities in order of first mention.
        names: list[str] = []
        relation_positions: dict[int, int] = {}
        for piece in linearized.pieces:
            if piece.triple != NO_INDEX:
                relation_positions[piece.triple] = len(tokens)
                tokens.append((self._relations.get(piece.text, UNKNOWN), NO_INDEX, NO_INDEX))
            elif piece.entity not in entity_indices and len(tokens) <= limit:
                if piece.entity != NO_INDEX:
                    entity_indices[piece.entity] = len(names)
                    names.append(piece.text)
                entity_index = entity_indices.get(piece.entity, NO_INDEX)
                word_ids = [self._inputs.get(word, UNKNOWN) for word in _split_words(piece.text)]
                tokens += [(word_id, entity_index, NO_INDEX) for word_id in word_ids or [UNKNOWN]]
        names = names[: 1 + max(entity for _, entity, _ in tokens[:limit])]
        # A triple is kept only if its relation and both of its entities are within the limit.
        heads: list[int] = []
        tails: list[int] = []
        for triple, position in relation_positions.items():
            head, tail = (entity_indices.get(end, len(names)) for end in linearized.ends[triple])
            if position < limit and max(head, tail) < len(names):
                tokens[position] = (tokens[position][0], NO_INDEX, len(heads))
                heads.append(head)
                tails.append(tail)
            else:
                tokens[position] = (UNKNOWN, NO_INDEX, NO_INDEX)
        ids, entities, triples = map(list, zip(*tokens[:limit], strict=True))
        return EncodedGraph(ids, entities, triples, heads, tails, len(tokens) > limit), names


def _list_frequent_tokens(counts: Counter[str], min_count: int) -> list[str]:
    """Return the special tokens, then the sorted tokens that occur at least `min_count` times."""
    return _SPECIAL_TOKENS + sorted(token for token in counts if counts[token] >= min_count)


def _split_words(text: str) -> list[str]:
    """Return the words and symbols of `text` in lower case."""
    return re.findall(rf"{_WORD}|\S", text.lower())


def _iter_target_tokens(text: str, names: Iterable[str]) -> Iterator[str | int]:
    """Yield words, punctuation with its adjacent spaces, and indices of mentioned `names`.

    >>> list(_iter_target_tokens("Ada (of New York) flies.", ["York", "new york"]))
    ['Ada', ' (', 'of', 1, ') ', 'flies', '.']
    """
    entity_indices = {
        " ".join(name.lower().split()): index for index, name in reversed(list(enumerate(names)))
    }
    mentions = "|".join(map(re.escape, sorted(filter(None, entity_indices), key=len, reverse=True)))
    pattern = rf"(?<!\w)({mentions or '(?!)'})(?!\w)|({_WORD})|\S"
    text = " ".join(text.split())
    for match in re.finditer(pattern, text, re.IGNORECASE):
        if match[1] or match[2]:
            yield entity_indices.get(match[0].lower(), match[0])
        else:
            prefix = " " if text.endswith(" ", 0, match.start()) else ""
            suffix = " " if text.startswith(" ", match.end()) else ""
            yield prefix + match[0] + suffix
