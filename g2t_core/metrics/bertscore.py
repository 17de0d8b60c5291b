"""BERTScore (Zhang et al., 2020): each token is matched to the other text's most similar one."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from g2t_core.auto_models import (
    check_model_available,
    get_device_name,
    load_pretrained,
    load_tokenizer,
)
from g2t_core.errors import UserError, validate_setting
from g2t_core.metrics.config import MetricsConfig
from g2t_core.metrics.protocols import Item, Protocol
from g2t_core.metrics.result import Scores
from g2t_core.metrics.word_overlap import compute_f_score

if TYPE_CHECKING:
    from torch import Tensor

DEFAULT_LAYERS = {
    "roberta-large": 17,
    "roberta-base": 10,
    "distilroberta-base": 5,
    "xlm-roberta-large": 17,
    "bert-base-uncased": 9,
    "bert-base-multilingual-cased": 9,
    "deberta-xlarge-mnli": 40,
    "bart-base": 6,
}
"""The layers that BERTScore's authors chose."""

_CHUNK_SIZE = 256
_BATCH_SIZE = 32

TokenEmbeddings = tuple["Tensor", "Tensor"]
"""A text's unit vectors, and a mask that is false for the model's special tokens."""


def check_bertscore(config: MetricsConfig) -> None:
    """Raise `UserError` unless the configured model, its layer and its tokenizer exist."""
    name = config.bertscore_model
    check_model_available("BERTScore", name)
    from transformers import AutoConfig

    layer = _get_layer(config)
    layer_count = load_pretrained(AutoConfig, name).num_hidden_layers
    validate_setting(
        layer <= layer_count, "metrics.bertscore_layer", layer, f"at most {layer_count} for {name}"
    )
    load_tokenizer(name)


def compute_bertscore(items: Sequence[Item], protocol: Protocol, config: MetricsConfig) -> Scores:
    """Return the mean precision, recall and F1, each maximised over an item's references."""
    from tqdm import tqdm

    tokenizer, model = _load_encoder(config)
    # Texts of similar length share a batch, and memory holds one chunk's vectors at a time.
    items = sorted(items, key=lambda item: len(item.prediction.raw))
    item_scores = []
    for start in tqdm(range(0, len(items), _CHUNK_SIZE), "BERTScore", disable=None, leave=False):
        chunk = items[start : start + _CHUNK_SIZE]
        texts = {text.raw for item in chunk for text in (item.prediction, *item.references)}
        sorted_texts = sorted(texts, key=lambda text: (len(text), text))
        embeddings = _embed_texts(sorted_texts, tokenizer, model)
        for item in chunk:
            prediction = embeddings[item.prediction.raw]
            reference_scores = [
                _match_tokens(prediction, embeddings[text.raw]) for text in item.references
            ]
            item_scores.append(np.max(reference_scores, axis=0))
    precision, recall, f1 = (100 * np.mean(item_scores, axis=0)).tolist()
    return Scores(
        {"bertscore_p": precision, "bertscore_r": recall, "bertscore_f1": f1},
        f"model={config.bertscore_model},layer={_get_layer(config)},idf=no,rescale=no,"
        f"space={'yes' if config.bertscore_leading_space else 'no'},"
        f"transformers={version('transformers')}",
    )


def _get_layer(config: MetricsConfig) -> int:
    """Return `metrics.bertscore_layer`, or else the model's default layer."""
    layer = config.bertscore_layer or DEFAULT_LAYERS.get(Path(config.bertscore_model).name)
    if layer is None:
        raise UserError(
            f"BERTScore has no standard layer for {config.bertscore_model}: "
            "set metrics.bertscore_layer (--bertscore-layer)"
        )
    return layer


def _load_encoder(config: MetricsConfig) -> tuple[Any, Any]:
    """Return the tokenizer, and the encoder truncated after the scored layer."""
    from transformers import AutoModel

    name = config.bertscore_model
    layer = _get_layer(config)
    model = load_pretrained(AutoModel, name, num_hidden_layers=layer, dtype="float32")
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model
    tokenizer = load_tokenizer(name, add_prefix_space=config.bertscore_leading_space)
    return tokenizer, encoder.to(get_device_name())


def _embed_texts(texts: list[str], tokenizer: Any, model: Any) -> dict[str, TokenEmbeddings]:
    """Return the token embeddings of each text, keyed by the text."""
    import torch

    special_ids = (tokenizer.cls_token_id, tokenizer.sep_token_id)
    embeddings = {}
    for start in range(0, len(texts), _BATCH_SIZE):
        batch = texts[start : start + _BATCH_SIZE]
        stripped = [text.strip() for text in batch]
        inputs = tokenizer(stripped, padding=True, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            states = model(**inputs.to(model.device)).last_hidden_state
            vectors = torch.nn.functional.normalize(states, dim=-1).cpu()
        is_unpadded = inputs.attention_mask.bool().cpu()
        for row, (text, ids) in enumerate(zip(batch, inputs.input_ids.cpu(), strict=True)):
            is_content = [
                bool(stripped[row]) and token_id not in special_ids
                for token_id in ids[is_unpadded[row]].tolist()
            ]
            content_mask = torch.tensor(is_content, dtype=torch.bool)
            embeddings[text] = vectors[row, is_unpadded[row]], content_mask
    return embeddings


def _match_tokens(
    prediction: TokenEmbeddings, reference: TokenEmbeddings
) -> tuple[float, float, float]:
    """Return the precision, recall and F1 of greedy matching; zeros if a text is empty."""
    predicted, predicted_mask = prediction
    expected, expected_mask = reference
    if not (predicted_mask.any() and expected_mask.any()):
        return 0.0, 0.0, 0.0
    similarity = predicted @ expected.T
    precision = similarity.amax(dim=1)[predicted_mask].mean().item()
    recall = similarity.amax(dim=0)[expected_mask].mean().item()
    return precision, recall, compute_f_score(precision, recall)
