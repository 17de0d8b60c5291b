"""Checks a trial before it starts, and runs its three stages in memory: train, decode, score."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from g2t_core import metrics
from g2t_core.data.corpus import Corpus
from g2t_core.decoding.batches import Prediction
from g2t_core.errors import UserError, validate_setting
from g2t_core.graph import Example
from g2t_core.models.pretrained import find_backbone
from g2t_core.results import TrialResult
from g2t_core.training import distributed
from g2t_core.training.decode_stage import decode_split
from g2t_core.training.divergence import DivergenceError
from g2t_core.training.evaluation import sample_indices
from g2t_core.training.progress import Progress, make_decode_callback
from g2t_core.training.score_stage import score_trial
from g2t_core.training.selection import sample_selection_rows
from g2t_core.training.train_stage import TrainedModel, run_training
from g2t_core.training.trial_config import TrialConfig

__all__ = ["DivergenceError", "Progress", "TrialResult", "check_trial", "run_trial"]


def check_trial(config: TrialConfig, corpus: Corpus) -> None:
    """Raise `UserError` now for problems that would otherwise fail the trial after training."""
    if not any(example.texts for example in corpus.get_split("train")):
        raise UserError(f"{corpus.name} has no texts to train on")
    check_scoring(config, corpus)
    if config.composition.has_backbone:
        _check_token_limits(config)


def check_scoring(config: TrialConfig, corpus: Corpus) -> None:
    """Raise `UserError` if a reference, or a program or model that a metric needs, is missing."""
    if config.eval.limit != 0:
        corpus.get_split("dev")  # Raises if the split is missing.
    for split, rows in sample_evaluation_rows(config, corpus).items():
        examples = _get_referenced_examples(corpus, split, rows)
        metrics.check_metrics(config.metrics, corpus.protocol, examples)
    if rows := sample_selection_rows(config, corpus):
        graphs = [example.graph for example in _get_referenced_examples(corpus, "dev", rows)]
        metric = metrics.METRICS[config.select.metric]
        if reason := metric.get_skip_reason(graphs):
            raise UserError(f"select.metric={config.select.metric} cannot be used: {reason}")
        metric.check(config.metrics)


def run_trial(
    config: TrialConfig,
    corpus: Corpus,
    model_directory: Path,
    *,
    on_progress: Callable[[Progress], None] = lambda progress: None,
    **training_options: Any,
) -> TrialResult:
    """Train a model, save it to `model_directory`, and evaluate it on dev and test.

    Under `torch.distributed` every rank calls this function, and only rank 0's result has scores.
    `training_options` are those of `run_training`.
    """
    trained = run_training(
        config, corpus, model_directory, on_progress=on_progress, **training_options
    )
    rows = sample_evaluation_rows(config, corpus)
    steps = trained.result.steps
    decodings = {
        split: decode_split(
            trained.generator,
            split,
            [corpus.get_split(split)[row] for row in rows[split]],
            make_decode_callback(on_progress, steps, trained.result.planned_steps or steps, split),
            get_reusable_predictions(trained, config, split, rows[split]),
        )
        for split in rows
    }
    scored_decodings = decodings if distributed.get_rank() == 0 else {}
    return score_trial(trained.result, scored_decodings, rows, corpus, config.metrics)


def sample_evaluation_rows(config: TrialConfig, corpus: Corpus) -> dict[str, list[int]]:
    """Return the indices of the graphs to evaluate, by split. Empty if `eval.limit` is 0."""
    splits = [name for name in ("dev", "test") if name in corpus.splits and config.eval.limit != 0]
    return {
        name: sample_indices(len(corpus.get_split(name)), config.eval.get_limit(name))
        for name in splits
    }


def get_reusable_predictions(
    trained: TrainedModel, config: TrialConfig, split: str, rows: list[int]
) -> list[Prediction]:
    """Return the predictions that selected the checkpoint, if decoding `rows` would repeat them."""
    has_same_graphs = split == "dev" and rows == trained.selection_rows
    has_same_settings = config.decode == config.selection_decode_config
    return trained.selection_predictions if has_same_graphs and has_same_settings else []


def _get_referenced_examples(corpus: Corpus, split: str, rows: list[int]) -> list[Example]:
    """Return the examples at `rows`. Raise `UserError` if one of them has no text."""
    examples = [corpus.get_split(split)[row] for row in rows]
    for row, example in zip(rows, examples, strict=True):
        if not example.texts:
            raise UserError(f"graph {row + 1} of {corpus.name}'s {split} split has no text")
    return examples


def _check_token_limits(config: TrialConfig) -> None:
    """Raise `UserError` if a token limit exceeds the backbone's number of positions."""
    backbone = find_backbone(config.backbone, config.backbone_revision)
    max_positions = backbone.config.get("max_position_embeddings")
    if not max_positions:
        return
    for key, limit in {
        "input.max_tokens": config.input.max_tokens,
        "input.max_target_tokens": config.input.max_target_tokens,
        "decode.max_tokens": config.decode.max_tokens,
        "select.max_tokens": config.selection_decode_config.max_tokens,
    }.items():
        validate_setting(
            limit <= max_positions, key, limit, f"at most the backbone's {max_positions}"
        )
