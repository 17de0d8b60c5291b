"""The progress reports of training and decoding, and the exception that a receiver may raise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from g2t_core.decoding.batches import ProgressCallback
from g2t_core.results import CurvePoint, SelectionScore


class TrainingStopped(Exception):
    """Raised by a trial's `on_progress` to remove that trial, and no other, from its group.

    Under `torch.distributed`, every rank must raise it for the same report of the stage "train".
    """


@dataclass
class Progress:
    """A progress report from training or decoding."""

    step: int
    total_steps: int
    stage: str = "train"
    """The string "train", or the name of the split that is being decoded."""
    metrics: dict[str, float] = field(default_factory=dict)
    decoded_fraction: float = 0.0
    """The fraction of that split that has been decoded."""
    score: SelectionScore | None = None
    """The dev score, at a step that was validated."""
    curves: Sequence[CurvePoint] = ()
    """After a training step: all points so far, including those from before a resumption."""


def make_decode_callback(
    on_progress: Callable[[Progress], None], step: int, total_steps: int, split: str
) -> ProgressCallback:
    """Return a callback that passes the decoded fraction of `split` to `on_progress`."""
    return lambda fraction: on_progress(
        Progress(step, total_steps, split, decoded_fraction=fraction)
    )
