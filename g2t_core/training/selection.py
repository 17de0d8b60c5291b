"""Scores a model on dev during training, to select its checkpoint."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from g2t_core.data.corpus import Corpus
from g2t_core.decoding.batches import Prediction, ProgressCallback
from g2t_core.decoding.generator import Generator
from g2t_core.errors import UserError
from g2t_core.graph import Example
from g2t_core.metrics.protocols import PROTOCOLS
from g2t_core.metrics.registry import METRICS
from g2t_core.results import SelectionScore
from g2t_core.serialization import to_dict
from g2t_core.training.evaluation import predict_distributed, sample_indices
from g2t_core.training.trial_config import TrialConfig


def sample_selection_rows(config: TrialConfig, corpus: Corpus) -> list[int]:
    """Return the indices of the dev graphs that select checkpoints. Empty without dev texts."""
    dev_examples = corpus.splits.get("dev", ())
    if not any(example.texts for example in dev_examples):
        return []
    return sample_indices(len(dev_examples), config.selection_limit)


@dataclass(frozen=True, eq=False)
class Validator:
    """Decodes and scores the dev `examples` with the `select.*` settings of `config`."""

    generator: Generator
    config: TrialConfig
    examples: Sequence[Example]
    protocol: str

    def build_generator(self) -> Generator:
        """Return a generator for the same model, with the `select.*` decoding settings."""
        settings = to_dict(self.config.selection_decode_config)
        return replace(self.generator, manifest=replace(self.generator.manifest, decode=settings))

    def score_predictions(self, predictions: Sequence[Prediction]) -> SelectionScore:
        """Return the score of `predictions` for `examples`."""
        return self.build_score(self._compute_value(predictions))

    def build_score(self, value: float) -> SelectionScore:
        """Return `value` with a description of how it was measured."""
        name = self.config.select.metric
        metric = METRICS[name]
        return SelectionScore(
            metric.main_score or name,
            value,
            self.protocol,
            len(self.examples),
            metric.higher_is_better,
        )

    def _compute_value(self, predictions: Sequence[Prediction]) -> float:
        """Return the main score of `select.metric`. Raise `UserError` if it is not finite."""
        name = self.config.select.metric
        metric = METRICS[name]
        protocol = PROTOCOLS[self.protocol]
        items = protocol.build_items([prediction.text for prediction in predictions], self.examples)
        scores = metric.compute(items, protocol, self.config.metrics)
        value = scores.values[metric.main_score or name]
        if not math.isfinite(value):
            raise UserError(f"select.metric={name} gave {value}, which cannot select a checkpoint")
        return value


def validate_group(
    validators: Sequence[Validator], on_progress: ProgressCallback
) -> list[tuple[SelectionScore, list[Prediction]]]:
    """Return the score and the predictions of each model's current weights.

    The validators sample one dev split, so those with equally many examples have the same ones.
    """
    predictions: dict[Validator, list[Prediction]] = {}
    for size in sorted({len(validator.examples) for validator in validators}):
        members = [validator for validator in validators if len(validator.examples) == size]
        generators = [member.build_generator() for member in members]
        decoded = predict_distributed(generators, members[0].examples, on_progress)
        predictions.update(zip(members, decoded, strict=True))
    return [
        (validator.score_predictions(predictions[validator]), predictions[validator])
        for validator in validators
    ]
