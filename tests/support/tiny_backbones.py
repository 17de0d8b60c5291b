"""Backbones small enough to train in a test, with random weights and locally built tokenizers."""

import transformers

from benchmarks.random_backbones import build_bart_config, train_tokenizer
from g2t_core.testing.backbones import read_sample_texts, save_backbone, save_tiny_t5

__all__ = ["save_tiny_bart", "save_tiny_t5"]

transformers.logging.disable_progress_bar()


def save_tiny_bart(directory, **settings):
    """Save a tiny BART with a byte-level tokenizer to `directory`."""
    tokenizer = train_tokenizer(read_sample_texts(), 600)
    shape = {"vocab_size": len(tokenizer), "max_position_embeddings": 512, "init_std": 0.1}
    config = build_bart_config(32, layers=2, heads=4, hidden=64, **shape | settings)
    return save_backbone(directory, tokenizer, transformers.BartForConditionalGeneration, config)
