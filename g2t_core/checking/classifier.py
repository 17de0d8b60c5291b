"""`EntailmentClassifier`: runs a natural language inference model on pairs of texts."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from g2t_core.auto_models import get_device_name, load_pretrained, load_tokenizer
from g2t_core.errors import UserError

Pair = tuple[str, str]
"""A premise and a hypothesis."""

_MAX_TOKENS = 512
_BATCH_TOKENS = 2048


def find_entailment_label(model_name: str) -> int:
    """Return the index of the model's entailment label. Raise `UserError` if it has none."""
    from transformers import AutoConfig

    labels = load_pretrained(AutoConfig, model_name).id2label
    for index, label in labels.items():
        if label.lower() == "entailment":
            return int(index)
    raise UserError(f"{model_name} is not an entailment model: it has no label 'entailment'")


class EntailmentClassifier:
    """A sequence classifier with an entailment label, and its tokenizer."""

    def __init__(self, model_name: str, device: str | None = None) -> None:
        from transformers import AutoModelForSequenceClassification

        self._label = find_entailment_label(model_name)
        self._tokenizer = load_tokenizer(model_name)
        model = load_pretrained(AutoModelForSequenceClassification, model_name, dtype="float32")
        try:
            self._model = model.to(device or get_device_name())
        except (RuntimeError, AssertionError) as error:  # The latter: PyTorch without CUDA.
            cause = str(error).partition("\n")[0]
            raise UserError(f"cannot use the device {device!r}: {cause}") from error
        position_count = getattr(model.config, "max_position_embeddings", _MAX_TOKENS)
        self.max_tokens: int = min(_MAX_TOKENS, position_count, self._tokenizer.model_max_length)
        """The longest pair that the model reads. Callers split longer ones, as nothing is cut."""

    def split_text(self, text: str, max_tokens: int) -> list[tuple[str, int]]:
        """Return `text` in similar pieces of at most `max_tokens`, each with its token count."""
        offsets = self._tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        ).offset_mapping
        if len(offsets) <= max_tokens:
            return [(text, len(offsets))]
        piece_count = -(-len(offsets) // max_tokens)
        size = -(-len(offsets) // piece_count)
        starts = [0, *(start for start, _ in offsets[size::size]), len(text)]
        return [(text[start:end].strip(), size) for start, end in pairwise(starts)]

    def compute_log_odds(self, pairs: Sequence[Pair]) -> list[float]:
        """Return the log-odds that each premise entails its hypothesis."""
        import torch

        encodings = {pair: self._tokenizer(*pair) for pair in dict.fromkeys(pairs)}
        lengths = {pair: len(encoding.input_ids) for pair, encoding in encodings.items()}
        log_odds: dict[Pair, float] = {}
        for batch in _iter_batches(lengths):
            inputs = self._tokenizer.pad([encodings[pair] for pair in batch], return_tensors="pt")
            with torch.inference_mode():
                logits = self._model(**inputs.to(self._model.device)).logits
                other_logits = torch.cat(
                    (logits[:, : self._label], logits[:, self._label + 1 :]), 1
                )
                values = logits[:, self._label] - other_logits.logsumexp(dim=1)
            log_odds.update(zip(batch, values.tolist(), strict=True))
        return [log_odds[pair] for pair in pairs]


def _iter_batches(lengths: dict[Pair, int]) -> Iterator[list[Pair]]:
    """Yield batches of pairs of similar length, with at most `_BATCH_TOKENS` after padding."""
    pairs = sorted(lengths, key=lengths.__getitem__, reverse=True)
    start = 0
    while start < len(pairs):
        size = max(_BATCH_TOKENS // lengths[pairs[start]], 1)
        yield pairs[start : start + size]
        start += size
