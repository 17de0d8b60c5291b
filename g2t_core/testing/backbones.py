"""A backbone small enough to train in a test, with random weights and a locally built tokenizer."""

import json
import string
from pathlib import Path
from typing import Any

import torch
import transformers

_SAMPLE_PATH = Path(__file__).parents[1] / "data" / "sample" / "train.jsonl"


def read_sample_texts() -> list[str]:
    """Return the ASCII training texts of the sample dataset."""
    records = map(json.loads, _SAMPLE_PATH.read_text("utf-8").splitlines())
    return [text for record in records for text in record["texts"] if text.isascii()]


def save_backbone(directory: Path, tokenizer: Any, model_class: type, config: Any) -> Path:
    """Save a seeded random model and `tokenizer` to `directory`, and return its path."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = model_class(config)
    if config.model_type == "t5":
        # With frozen embeddings, adapters could otherwise not produce large enough logits.
        model.decoder.final_layer_norm.weight.data *= 3
    model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return Path(directory)


def save_tiny_t5(directory: Path, **settings: Any) -> Path:
    """Save a tiny T5 to `directory`. Like T5's, its vocabulary lacks `<` and most letters."""
    words = sorted(
        {word for text in read_sample_texts()[:60] for word in text.split() if word.isalpha()}
    )
    words = sorted(
        {*words, "Ada", "Bo", "Cy", "Ur", "pilot", "friend", "own", "his", "boy", "goes"}
    )
    letters = string.ascii_letters + string.digits + "▁.,:;'\"()[]-/>!?%&_"
    vocab = [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0)]
    vocab += [(f"▁{word}", -2.0) for word in words] + [(letter, -5.0) for letter in letters]
    tokenizer = transformers.T5Tokenizer(vocab=vocab, extra_ids=0)
    shape: dict[str, Any] = {
        "d_model": 32,
        "d_kv": 8,
        "d_ff": 64,
        "num_layers": 2,
        "num_heads": 4,
    } | settings
    shape |= {"vocab_size": len(vocab), "decoder_start_token_id": 0}
    config = transformers.T5Config(**shape)
    return save_backbone(directory, tokenizer, transformers.T5ForConditionalGeneration, config)
