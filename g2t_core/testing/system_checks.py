"""The requirements on every system. Each check raises `AssertionError` if one is not met."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from g2t_core.data.corpus import Corpus
from g2t_core.decoding.generator import Generator
from g2t_core.graph import Example
from g2t_core.models.model import Losses
from g2t_core.serialization import from_dict, unflatten_dict
from g2t_core.testing.examples import EXAMPLES, GRAPHS, TEXTS, collate_examples
from g2t_core.training.train_stage import run_training
from g2t_core.training.trial_config import TrialConfig

OVERFITTING_SETTINGS = {
    "model.adapter_width": 64,
    "model.saca_width": 32,
    "model.graphwriter_width": 32,
    "model.graphwriter_layers": 1,
    "model.graphwriter_min_count": 1,
    "model.dropout": 0,
    "train.max_steps": 90,
    "train.batch_size": 5,
    "train.lr": 8e-3,
    "train.warmup_steps": 10,
    "decode.max_tokens": 40,
    "decode.length_penalty": 0,
    "select.limit": 0,
}
# The loss on the training texts is nearly zero, which would hide errors.
_UNSEEN_EXAMPLES = [Example(example.graph, (f"is his {example.texts[0]}",)) for example in EXAMPLES]


@dataclass(frozen=True)
class OverfittedSystem:
    """A system that has been trained on `EXAMPLES`."""

    generator: Generator
    """The model as training left it in memory."""
    directory: Path
    """The saved model."""


def overfit_system(
    system: str, backbone: str, directory: Path, overrides: Mapping[str, Any] | None = None
) -> OverfittedSystem:
    """Train `system` in the existing `directory`. `overrides` are settings by dotted key."""
    settings = {**OVERFITTING_SETTINGS, "backbone": backbone, **(overrides or {}), "system": system}
    config = from_dict(TrialConfig, unflatten_dict(settings))
    corpus = Corpus("five", {"train": EXAMPLES})
    trained = run_training(config, corpus, directory / "model", cache_directory=directory)
    trained.generator.model.eval()
    return OverfittedSystem(trained.generator, directory / "model")


def check_overfitting(system: OverfittedSystem) -> None:
    """Check that the model generates its training texts."""
    _assert_equal_texts(system.generator.generate(GRAPHS, raw=True), TEXTS)


def check_batch_independence(system: OverfittedSystem) -> None:
    """Check that a graph's text, loss and gates do not depend on the others in its batch."""
    generator = system.generator
    batched = _compute_losses(generator, _UNSEEN_EXAMPLES)
    unbatched = [_compute_losses(generator, [example]) for example in _UNSEEN_EXAMPLES]
    expected_nll = sum(losses.nll for losses in unbatched)
    _assert_close("the loss of a batch", batched.nll, expected_nll, 1e-4)
    if batched.gates is not None:
        expected_gates = sum(losses.gates for losses in unbatched if losses.gates is not None)
        _assert_close("the gate sum of a batch", batched.gates, expected_gates, 1e-3)
    unbatched_texts = [generator.generate([graph], raw=True)[0] for graph in GRAPHS]
    _assert_equal_texts(unbatched_texts, generator.generate(GRAPHS, raw=True))


def check_cached_decoding(system: OverfittedSystem) -> None:
    """Check that decoding step by step gives the probabilities of teacher forcing."""
    model = system.generator.model
    graphs, texts = collate_examples(system.generator.codec, _UNSEEN_EXAMPLES, model.device)[2]
    inputs = texts.packing.pad(texts.inputs)
    labels = texts.packing.pad(texts.labels)
    with torch.inference_mode():
        state = model.search(graphs)
        logits = torch.cat([state.step(tokens) for tokens in inputs.split(1, dim=1)], dim=1)
        label_log_probs = logits.log_softmax(-1).gather(2, labels[..., None])[..., 0]
        teacher_forced_nll = model(graphs, texts).nll
    cached_nll = -label_log_probs[texts.packing.mask].sum()
    _assert_close("the loss of cached decoding", cached_nll, teacher_forced_nll, 1e-3)


def check_saving(system: OverfittedSystem) -> None:
    """Check that the saved model has the loss and the texts of the trained one."""
    loaded = Generator.load(system.directory)
    _assert_close(
        "the loss after loading (only parameters are saved)",
        _compute_losses(loaded, _UNSEEN_EXAMPLES).nll,
        _compute_losses(system.generator, _UNSEEN_EXAMPLES).nll,
        1e-4,
    )
    expected_texts = system.generator.generate(GRAPHS, raw=True)
    _assert_equal_texts(loaded.generate(GRAPHS, raw=True), expected_texts)


SYSTEM_CHECKS: dict[str, Callable[[OverfittedSystem], None]] = {
    "overfits five examples": check_overfitting,
    "gives the same results in any batch": check_batch_independence,
    "decodes from its cache as under teacher forcing": check_cached_decoding,
    "is unchanged by saving and loading": check_saving,
}


def _compute_losses(generator: Generator, examples: Sequence[Example]) -> Losses:
    """Return the losses of `examples` as one batch."""
    model = generator.model
    losses: Losses = model(*collate_examples(generator.codec, examples, model.device)[2])
    return losses


def _assert_close(name: str, actual: Tensor, expected: Any, relative_tolerance: float) -> None:
    """Raise `AssertionError`, naming the quantity `name`, unless the two tensors are close."""
    message = f"{name} is {actual.tolist()}, expected {expected.tolist()}"
    torch.testing.assert_close(actual, expected, rtol=relative_tolerance, atol=0, msg=message)


def _assert_equal_texts(actual_texts: Sequence[str], expected_texts: Sequence[str]) -> None:
    """Raise `AssertionError` with the first text that differs."""
    for actual, expected in zip(actual_texts, expected_texts, strict=True):
        if actual != expected:
            raise AssertionError(f"generated {actual!r}, expected {expected!r}")
