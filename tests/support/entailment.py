"""An entailment model with random weights."""

import torch
from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

from g2t_core.testing.backbones import read_sample_texts

MAX_TOKENS = 128


def save_tiny_classifier(directory, labels=("contradiction", "entailment", "neutral")):
    """Save a BERT classifier that raises an error for an input of more than `MAX_TOKENS`."""
    tokenizer = BertTokenizer().train_new_from_iterator(read_sample_texts(), 600)
    tokenizer.save_pretrained(directory)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=MAX_TOKENS,
        initializer_range=0.5,
        id2label=dict(enumerate(labels)),
    )
    BertForSequenceClassification(config).save_pretrained(directory)
    return str(directory)
