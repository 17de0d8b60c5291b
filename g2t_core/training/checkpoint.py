"""Saves and loads the training state as one safetensors file.

Data order, dropout and the learning rate are functions of the step, so they need no state. Frozen
weights are omitted.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from g2t_core.models.model import Model
from g2t_core.serialization import check_format_version, from_dict, to_dict
from g2t_core.training.gradients import SUM_NAMES
from g2t_core.training.update import Updater

FORMAT_VERSION = 2


@dataclass
class History:
    """The progress of a training run. The field names are keys in the checkpoint's metadata."""

    step: int = 0
    curves: list[dict[str, float]] = field(default_factory=list)
    seconds: float = 0.0
    best_step: int | None = None
    best_score: float | None = None
    best_predictions: list[tuple[str, bool]] = field(default_factory=list)
    """The fields of each `Prediction` for dev at `best_step`."""
    evaluations_since_best: int = 0


@dataclass
class TrainingState:
    """The state of the training loop, apart from the model and the optimiser."""

    history: History
    unlogged: Tensor
    """The totals of `SUM_NAMES` since the last point of the curves."""
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    @classmethod
    def create_initial(cls, device: torch.device) -> "TrainingState":
        """Return the state before the first step."""
        return cls(History(), torch.zeros(len(SUM_NAMES), device=device))


def copy_trainable_weights(model: Model) -> dict[str, Tensor]:
    """Return a CPU copy of every trainable parameter, by name."""
    return {
        name: weight.detach().to("cpu", copy=True)
        for name, weight in model.get_trainable_parameters().items()
    }


def save_checkpoint(path: Path, state: TrainingState, updater: Updater) -> None:
    """Write `state`, the trainable weights and the optimiser's state to `path`.

    The best weights are omitted if they are the current ones.
    """
    tensors = {"unlogged/": state.unlogged}
    for name, weight in updater.model.get_trainable_parameters().items():
        tensors[f"weight/{name}"] = weight.detach()
        for prefix, value in updater.optimizer.state.get(weight, {}).items():
            tensors[f"{prefix}/{name}"] = value
    if state.history.best_step != state.history.step:
        tensors |= {f"best/{name}": weight for name, weight in state.best_weights.items()}
    metadata = {"format": str(FORMAT_VERSION), "history": json.dumps(to_dict(state.history))}
    save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, path, metadata)


def load_checkpoint(path: Path, updater: Updater) -> TrainingState:
    """Restore the model and optimiser of `updater` from `path`, and return the loop's state.

    Raises:
        UserError: The checkpoint has a newer format version.
    """
    groups: dict[str, dict[str, Tensor]] = {}
    with safe_open(path, "pt") as reader:
        metadata = reader.metadata()
        check_format_version(path, int(metadata["format"]), FORMAT_VERSION)
        for key in reader.keys():  # noqa: SIM118 (not a mapping)
            prefix, name = key.split("/")
            groups.setdefault(prefix, {})[name] = reader.get_tensor(key).clone()
    model = updater.model
    history = from_dict(History, json.loads(metadata["history"]))
    model.load_state_dict(groups.pop("weight"), strict=False)
    if history.best_step == history.step:
        best_weights = copy_trainable_weights(model)
    else:
        best_weights = groups.pop("best", {})
    state = TrainingState(history, groups.pop("unlogged")[""].to(model.device), best_weights)
    optimizer_state = {
        index: {prefix: group[name] for prefix, group in groups.items() if name in group}
        for index, name in enumerate(model.get_trainable_parameters())
    }
    updater.optimizer.load_state_dict(updater.optimizer.state_dict() | {"state": optimizer_state})
    return state
