"""The `train.*` settings."""

import math
from dataclasses import dataclass

from g2t_core.errors import UserError, validate_setting

_CHOICES = {
    "optimizer": ("adamw", "sgd"),
    "references": ("all", "one", "together"),
    "precision": ("auto", "fp32", "bf16"),
}
_POSITIVE_KEYS = (
    "lr",
    "batch_size",
    "accumulate",
    "epochs",
    "clip",
    "eval_every",
    "patience",
    "log_every",
    "checkpoint_every",
)


@dataclass
class TrainConfig:
    """Optimisation, validation and logging settings. The defaults are the SACA paper's."""

    lr: float = 1e-4
    """The peak learning rate. After the warm-up, the rate falls linearly to zero."""
    batch_size: int = 4
    """The number of examples in one update, summed over all workers."""
    accumulate: int = 1
    """The number of micro-batches per batch, to save memory. The update is unchanged."""
    epochs: int = 100
    """The number of epochs, unless `max_steps` is set."""
    max_steps: int | None = None
    """The step count, overriding `epochs`. The learning rate reaches zero after the last."""
    warmup_steps: int = 0
    """The number of steps in which the learning rate rises to its peak."""
    references: str = "all"
    """An epoch visits `all` texts, or each graph with `one` of its texts, drawn at random.

    `together` visits all texts too, but those of a graph consecutively, so it is encoded once.
    """
    optimizer: str = "adamw"
    """The optimiser, `adamw` or `sgd`."""
    weight_decay: float = 0.0
    """The optimiser's weight decay."""
    momentum: float = 0.9
    """Used only by `sgd`."""
    clip: float = 1.0
    """The maximum gradient norm."""
    eval_every: int | None = None
    """Steps between evaluations on dev. None: one epoch."""
    patience: int = 5
    """Evaluations without a better dev score before training stops."""
    log_every: int = 10
    """The number of steps between points of the training curves."""
    checkpoint_every: int = 1000
    """The number of steps between checkpoints. Each evaluation on dev also saves one."""
    precision: str = "auto"
    """`auto` is bf16 on a GPU that has it, else fp32. T5 overflows in fp16."""
    recompute: bool = False
    """Whether to use activation checkpointing."""
    cuda_graphs: bool = False
    """Whether to replay the steps of adapter systems as CUDA graphs. Not yet tested on a GPU.

    Batches are padded to a few shapes, which on a GPU changes the dropout masks.
    """

    def __post_init__(self) -> None:
        for key, value in vars(self).items():
            if key in _CHOICES:
                validate_setting(
                    value in _CHOICES[key], f"train.{key}", value, " or ".join(_CHOICES[key])
                )
            elif value is not None and key in _POSITIVE_KEYS:
                validate_setting(0 < value < math.inf, f"train.{key}", value, "more than 0")
            elif value is not None:
                validate_setting(0 <= value < math.inf, f"train.{key}", value, "0 or more")
        if self.cuda_graphs and (self.recompute or self.references == "together"):
            raise UserError(
                "train.cuda_graphs cannot be combined with train.recompute or "
                "train.references=together"
            )
