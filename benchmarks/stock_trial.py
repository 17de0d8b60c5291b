"""A trial on the stock stack, with the initial weights, batches and schedule of g2t's trial."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from benchmarks.reference.model import ReferenceModel
from benchmarks.reference.training import ReferenceTrainer, count_tokens
from g2t_core.data.corpus import Corpus
from g2t_core.data.tokenized import load_tokenized_dataset
from g2t_core.decoding.beam import DecodeConfig
from g2t_core.graph import Graph
from g2t_core.models.building import build_model
from g2t_core.models.seq2seq import Seq2Seq
from g2t_core.training.sampler import BatchSampler
from g2t_core.training.trial_config import TrialConfig
from g2t_core.training.update import compute_learning_rate


class StockTrial:
    """Trains and decodes with transformers and PyTorch Geometric."""

    def __init__(
        self, config: TrialConfig, corpus: Corpus, cache_directory: Path, device: str = "cpu"
    ) -> None:
        torch.manual_seed(config.seed)
        examples = corpus.get_split("train")
        model, self.codec = build_model(config, examples, config.backbone_revision)
        assert isinstance(model, Seq2Seq)
        # The backbone keeps the transformers model only through this bound method.
        pretrained = model.backbone.save_pretrained.__self__
        if config.model.dropout is not None:
            _set_dropout(pretrained, config.model.dropout)
        self.config = config
        self.reference = ReferenceModel(pretrained.to(device), model.to(device))
        self.trainer = ReferenceTrainer(self.reference, config.train, config.dgp.lambda_)
        fingerprint = corpus.split_fingerprints["train"]
        data = load_tokenized_dataset(examples, fingerprint, self.codec, cache_directory)
        self.sampler = BatchSampler(data, config.train, config.seed)
        self.step = 0

    def train(self, step_count: int) -> float:
        """Train for `step_count` more steps, and return their loss per token."""
        nll_sums = []
        token_count = 0
        for _ in range(step_count):
            pairs = self.sampler.get_batch(self.step)
            lr = compute_learning_rate(self.config.train, self.step, self.sampler.total_steps)
            nll_sums.append(self.trainer.run_step(pairs, lr))
            token_count += count_tokens(pairs)
            self.step += 1
        return float(torch.stack(nll_sums).sum()) / token_count

    def decode(
        self, graphs: Sequence[Graph], config: DecodeConfig, batch_size: int = 32
    ) -> list[str]:
        """Return the texts of transformers' `generate`, on batches sorted by length."""
        self.reference.train(False)
        sources = [self.codec.encode(graph) for graph in graphs]
        order = sorted(range(len(graphs)), key=lambda row: len(sources[row].ids))
        texts = [""] * len(graphs)
        for start in range(0, len(order), batch_size):
            rows = order[start : start + batch_size]
            best_ids = self.reference.generate([sources[row] for row in rows], self.codec, config)
            for row, ids in zip(rows, best_ids, strict=True):
                texts[row] = self.codec.decode(graphs[row], ids)
        return texts


def _set_dropout(pretrained: Any, rate: float) -> None:
    """Set every dropout rate of a transformers model, which holds some as plain numbers."""
    for module in pretrained.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = rate
        for name in ("dropout", "activation_dropout"):
            if isinstance(getattr(module, name, None), float):
                setattr(module, name, rate)
