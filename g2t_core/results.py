"""The measurements of a trial.

The field names are keys of stored records. This module does not import torch.
"""

from dataclasses import dataclass, field
from typing import Any

CurvePoint = dict[str, int | float]
"""`step`, `seconds`, `loss` and `lr`; where measured, `dev_METRIC`, `gate_mean`, `pruned_share`."""


@dataclass(frozen=True)
class StageInputs:
    """What the result of one stage depends on, apart from the preceding stage's result."""

    settings: dict[str, Any]
    """Values by dotted key, and the fingerprint of each split that the stage reads."""
    code: dict[str, str]
    """The hash of each module that the stage runs, by module name."""


@dataclass
class ParameterCounts:
    """The numbers of a model's parameters."""

    total: int
    trainable: int
    added: int
    """The parameters outside the backbone."""


@dataclass
class Latency:
    """The cost of decoding one graph at a time."""

    graphs: int
    """The number of graphs that were timed."""
    seconds: float
    """The mean time for a graph, from its triples to its text."""
    tokens: float
    """The mean length of the texts, which the time mostly depends on."""


@dataclass
class GateMap:
    """DGP's gates for each node of one graph and each word of its text."""

    nodes: list[str]
    is_relation: list[bool]
    words: list[str]
    shares: list[list[float]]
    """[node][word]: the gate divided by the step's largest, maximised over their tokens.

    A mean would show a long name as pruned while one of its tokens is being copied.
    """
    largest: list[float]
    """[word]: the largest gate of the step."""
    pruned_below: float
    """The value of `shares` below which a node counts as pruned."""


@dataclass(frozen=True)
class SelectionScore:
    """A score on dev under the `select.*` settings, which ranks checkpoints and candidates."""

    metric: str
    """The name of the score, such as `bleu` or `bertscore_f1`."""
    value: float
    protocol: str
    graphs: int
    higher_is_better: bool = True

    @property
    def curve_name(self) -> str:
        """The key of this score in a `CurvePoint`."""
        return f"dev_{self.metric}"

    @property
    def sign(self) -> int:
        """The factor that makes a higher value of this metric better."""
        return 1 if self.higher_is_better else -1


@dataclass
class DecodingResult:
    """A model's predictions for the evaluated graphs of one split."""

    texts: list[str]
    truncated_inputs: int
    truncated_outputs: int
    seconds: float | None
    """None if the predictions were made during training."""
    latency: Latency | None = None
    gates: list[tuple[int, GateMap]] = field(default_factory=list)
    """For a gated head: (index into `texts`, gates) for a few graphs."""
    template_fraction: float | None = None
    """With `decode.faithful`: the fraction of the triples that template sentences state."""


@dataclass
class TrainingResult:
    """The curves and costs of training one model."""

    steps: int
    best_step: int
    curves: list[CurvePoint]
    parameters: ParameterCounts
    truncated: dict[str, int]
    """Training pairs, or evaluated graphs, that were longer than `input.*` allows."""
    seconds: float
    """The training time, including the evaluations on dev."""
    planned_steps: int | None = None
    """Greater than `steps` after early stopping. None in format version 1."""
    selection: SelectionScore | None = None
    """The score at `best_step`. None without a selection on dev, and in format version 1."""

    @property
    def has_stopped_early(self) -> bool:
        return self.planned_steps is not None and self.steps < self.planned_steps


@dataclass
class TrialResult(TrainingResult):
    """A training result with its predictions and scores. Dictionaries are keyed by split."""

    truncated_outputs: dict[str, int] = field(default_factory=dict)
    """Predictions that stopped at `decode.max_tokens`. Empty in format version 1."""
    empty_outputs: dict[str, int] = field(default_factory=dict)
    template_fractions: dict[str, float] = field(default_factory=dict)
    """The fraction of the triples that template sentences state. Empty for plain beam search."""
    graphs_in_train: dict[str, int] = field(default_factory=dict)
    """Evaluated graphs that have the same facts as a training graph. Empty in format version 1."""
    decode_seconds: dict[str, float] = field(default_factory=dict)
    rows: dict[str, list[int]] = field(default_factory=dict)
    """The indices of the graphs that the predictions belong to."""
    predictions: dict[str, list[str]] = field(default_factory=dict)
    """Empty in a stored record, because predictions are stored as text files."""
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    signatures: dict[str, str] = field(default_factory=dict)
    latency: Latency | None = None
    """Measured on a few graphs of dev, the same for every system."""
    gates: list[tuple[int, GateMap]] = field(default_factory=list)
    """For a gated head: (graph index, gates) for a few graphs of test, or else of dev."""
    minimized_scores: list[str] = field(default_factory=list)
    """The names in `scores` for which lower is better. Reports are built without the plugins."""
