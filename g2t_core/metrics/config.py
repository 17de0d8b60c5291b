"""The `metrics.*` configuration keys."""

from dataclasses import dataclass, field

from g2t_core.checking import DEFAULT_ENTAILMENT_MODEL
from g2t_core.errors import look_up_name, make_unknown_name_error, validate_setting
from g2t_core.metrics.protocols import PROTOCOLS
from g2t_core.plugins.registry import REGISTRATIONS
from g2t_core.plugins.settings import PluginSettings, check_settings_owners

METRIC_NAMES = (
    *("bleu", "chrf++", "meteor", "rouge_l", "parent", "bertscore", "distinct", "m"),
    *("faithfulness", "omission_rate"),
)


@dataclass
class MetricsConfig:
    """Selects the metrics and their settings. An invalid value raises `UserError`."""

    protocol: str | None = None
    """None selects the dataset's protocol."""
    names: list[str] = field(
        default_factory=lambda: ["bleu", "chrf++", "rouge_l", "parent", "distinct"]
    )
    """The metrics to compute. A metric that does not apply to the data is skipped."""
    parent_lambda: float = 0.5
    """The weight of the graph, against the reference, in PARENT's recall."""
    bertscore_model: str = "FacebookAI/roberta-large"
    """The model that BERTScore uses, as a hub name or a directory."""
    bertscore_layer: int | None = None
    """None selects the layer that BERTScore's authors chose for the model."""
    bertscore_leading_space: bool = True
    """Prefix each text with a space, as the bert-score package did for published scores.

    Under transformers 5 that package omits the space.
    """
    amr_parser: str | None = None
    """For M: a sequence-to-sequence model that turns a sentence into an AMR."""
    amr_parses: str | None = None
    """For M, instead of a parser: a PENMAN file with one parse for each prediction."""
    entailment_model: str = DEFAULT_ENTAILMENT_MODEL
    """The model that faithfulness uses, as a hub name or a directory."""
    plugin_settings: PluginSettings = field(default_factory=dict)
    """The values of the keys `metrics.METRIC.FIELD`, which plugins declare."""

    def __post_init__(self) -> None:
        """Raise `UserError` for an unknown name or a value that is out of range."""
        if self.protocol is not None:
            look_up_name("protocol", self.protocol, PROTOCOLS)
        known_names = [*METRIC_NAMES, *(name for kind, name in REGISTRATIONS if kind == "metric")]
        for name in self.names:
            if name not in known_names:
                raise make_unknown_name_error("metric", name, known_names)
        check_settings_owners("metric", self.plugin_settings)
        weight = self.parent_lambda
        validate_setting(0 <= weight <= 1, "metrics.parent_lambda", weight, "between 0 and 1")
        layer = self.bertscore_layer
        validate_setting(
            layer is None or layer >= 1, "metrics.bertscore_layer", layer, "at least 1"
        )
        validate_setting(
            not (self.amr_parser and self.amr_parses),
            "metrics.amr_parses",
            self.amr_parses,
            "unset when metrics.amr_parser is set",
        )
