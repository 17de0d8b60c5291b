"""The `Codec` interface, which converts graphs and texts to and from a model's token ids."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from g2t_core.errors import validate_setting
from g2t_core.graph import Graph


@dataclass
class InputConfig:
    """The `input.*` configuration keys: the graph format and the length limits."""

    markers: bool | None = None
    """Put `[head]`, `[relation]` and `[tail]` in the input. None uses the system's default."""
    max_tokens: int = 384
    """The maximum number of tokens in a graph. Training and evaluation truncate longer graphs."""
    max_target_tokens: int = 384
    """The maximum number of tokens in a training text. Longer texts are truncated."""

    def __post_init__(self) -> None:
        """Raise `UserError` if a length limit is too small."""
        validate_setting(self.max_tokens >= 8, "input.max_tokens", self.max_tokens, "at least 8")
        limit = self.max_target_tokens
        validate_setting(limit >= 3, "input.max_target_tokens", limit, "at least 3")


@dataclass(frozen=True, slots=True)
class EncodedGraph:
    """A graph's token ids, with each token's entity index and triple index (-1 for none).

    These indices, with `heads` and `tails`, determine the edges between the tokens.
    """

    ids: Sequence[int]
    entity: Sequence[int]
    triple: Sequence[int]
    heads: Sequence[int]
    """The head entity of each triple; `tails` likewise."""
    tails: Sequence[int]
    truncated: bool = False


@dataclass(frozen=True, slots=True)
class EncodedText:
    """The label ids of one target text."""

    ids: Sequence[int]
    truncated: bool = False


class Codec(ABC):
    """Encodes graphs and target texts as token ids, and decodes generated ids."""

    start: int
    """The decoder's first input."""
    first: int | None = None
    """The token that every target starts with, if there is one."""
    end: int
    """The end-of-sequence token."""
    added_tokens: Sequence[str] = ()
    """Characters that were added to a backbone's vocabulary. They are saved with the model."""

    @abstractmethod
    def encode(self, graph: Graph) -> EncodedGraph:
        """Return the encoder's input for `graph`, truncated to `input.max_tokens`."""

    @abstractmethod
    def encode_texts(self, graph: Graph, texts: Sequence[str]) -> list[EncodedText]:
        """Return the labels for each text of `graph`, truncated to `input.max_target_tokens`."""

    @abstractmethod
    def decode(self, graph: Graph, ids: Sequence[int]) -> str:
        """Return the `ids` that were generated for `graph` as one line of text."""

    def is_faithful(self, graph: Graph, target: EncodedText, text: str) -> bool:
        """Return whether `target`, which is not truncated, decodes to its reference `text`."""
        return self.decode(graph, target.ids) == " ".join(text.split())

    @abstractmethod
    def describe(self) -> str:
        """Return all settings that determine the ids, as a cache key for tokenised data."""

    @abstractmethod
    def save(self, directory: Path) -> None:
        """Write the tokenizer or vocabulary files to `directory`."""
