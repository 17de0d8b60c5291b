"""Evaluation protocols, which define the tokenisation and the references that are used."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from g2t_core.errors import UserError
from g2t_core.graph import Example, Graph
from g2t_core.metrics.ptb import normalize_coco_text


@dataclass(frozen=True, slots=True)
class Text:
    """A prediction or reference in each form that a metric reads."""

    raw: str
    """The input of the neural metrics."""
    normalized: str
    """The input of chrF++ and METEOR."""
    words: list[str]
    """The input of the other metrics."""


@dataclass(frozen=True, slots=True)
class Item:
    """One prediction with its references and its graph: the unit of scoring."""

    prediction: Text
    references: list[Text]
    graph: Graph
    index: int
    """The prediction's index among all predictions."""


@dataclass(frozen=True, slots=True)
class Protocol:
    """The preprocessing and metric variants with which a dataset's paper scores it."""

    normalize: Callable[[str], str] = str
    split: Callable[[str], list[str]] = str.split
    max_references: int | None = None
    """The number of references that are used for each graph. None uses all."""
    max_meteor_references: int | None = None
    merge_equal_graphs: bool = False
    """Equal graphs pool their references, and only the last one's prediction is scored."""
    bleu_smoothing: str = "none"
    chrf_by_sentence: bool = False

    def tokenize_text(self, raw: str) -> Text:
        """Return `raw` with its normalised form and its words."""
        raw = unicodedata.normalize("NFC", raw)  # Composed and decomposed accents must match.
        normalized = self.normalize(raw)
        return Text(raw, normalized, self.split(normalized))

    def build_items(self, predictions: Sequence[str], examples: Sequence[Example]) -> list[Item]:
        """Return the tokenised items. Raise `UserError` unless each example can be scored."""
        if len(predictions) != len(examples):
            raise UserError(f"{len(predictions):,} predictions for {len(examples):,} graphs")
        check_references(examples)
        items: dict[Graph | int, Item] = {}
        for index, example in enumerate(examples):
            key = example.graph if self.merge_equal_graphs else index
            references = items[key].references if key in items else []
            references += map(self.tokenize_text, example.texts[: self.max_references])
            items[key] = Item(
                self.tokenize_text(predictions[index]), references, example.graph, index
            )
        return list(items.values())


def check_references(examples: Sequence[Example]) -> None:
    """Raise `UserError` if `examples` is empty, or if an example has no reference text."""
    if not examples:
        raise UserError("there are no graphs to score")
    for number, example in enumerate(examples, start=1):
        if not example.texts:
            raise UserError(f"graph {number} has no reference text to score against")


def _separate_symbols(text: str) -> str:
    """Return `text` in lower case, with spaces around each symbol.

    Lower-casing comes last, because it turns İ into a letter and a mark.

    >>> _separate_symbols("İzmir isn't 1.5km")
    "i̇zmir isn ' t 1 . 5km"
    """
    return " ".join(re.findall(r"\w+|\S", text)).lower()


@cache
def _load_13a_tokenizer() -> Callable[[str], str]:
    """Return sacreBLEU's default tokenizer, which is imported on first use."""
    from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

    return Tokenizer13a()


def _tokenize_13a(text: str) -> list[str]:
    """Return the words of `text` as sacreBLEU's 13a tokenizer splits them."""
    return _load_13a_tokenizer()(text.rstrip()).split()


PROTOCOLS = {
    "sacrebleu": Protocol(split=_tokenize_13a, bleu_smoothing="exp"),
    "coco": Protocol(normalize_coco_text),
    "pathquestions": Protocol(merge_equal_graphs=True, max_meteor_references=1),
    "webnlg2017": Protocol(_separate_symbols, max_references=3, chrf_by_sentence=True),
    "untokenized": Protocol(),
}
