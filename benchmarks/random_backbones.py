"""Backbones with random weights and a newly trained tokenizer, for machines without a hub."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

from g2t_core.errors import look_up_name

SHAPES = {  # Width, layers and heads.
    "t5-tiny": (32, 2, 4),
    "bart-tiny": (32, 2, 4),
    "t5-small": (512, 6, 8),
    "t5-base": (768, 12, 12),
    "t5-large": (1024, 24, 16),
    "bart-base": (768, 6, 12),
    "bart-large": (1024, 12, 16),
}


def train_tokenizer(texts: Iterable[str], size: int) -> Any:
    """Return a byte-level BART tokenizer with up to `size` tokens, trained on `texts`."""
    trainer = ByteLevelBPETokenizer()
    special_tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    trainer.train_from_iterator(texts, size, show_progress=False, special_tokens=special_tokens)
    bpe = json.loads(trainer.to_str())["model"]
    merges: Any = [tuple(pair) for pair in bpe["merges"]]
    return transformers.BartTokenizer(vocab=bpe["vocab"], merges=merges)


def build_bart_config(d: int, layers: int, heads: int, hidden: int, **settings: Any) -> Any:
    """Return a BART config whose encoder and decoder have the same sizes."""
    sizes = {"layers": layers, "attention_heads": heads, "ffn_dim": hidden}
    stack_sizes: dict[str, Any] = {
        f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in sizes.items()
    }
    return transformers.BartConfig(d_model=d, **stack_sizes, **settings)


def save_random_backbone(
    name: str, texts: Iterable[str], directory: Path, token_count: int = 8000, device: str = "cpu"
) -> None:
    """Save a model with the shape of the backbone `name`, and a tokenizer for `texts`.

    Args:
        token_count: The size of the tokenizer. Only a tiny model's vocabulary shrinks to it.
        device: Where the random weights are drawn.
    """
    d, layers, heads = look_up_name("backbone", name, SHAPES)
    sizes: dict[str, Any] = {"vocab_size": token_count} if name.endswith("tiny") else {}
    if name.startswith("bart"):
        config = build_bart_config(d, layers, heads, 4 * d, **sizes)
    else:
        sizes |= {"d_kv": d // heads, "d_ff": 4 * d, "num_layers": layers, "num_heads": heads}
        config = transformers.T5Config(d_model=d, **sizes)
        config.decoder_start_token_id = config.pad_token_id = 1
    torch.manual_seed(0)
    with torch.device(device):
        model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    model.save_pretrained(directory)
    train_tokenizer(texts, token_count).save_pretrained(directory)
