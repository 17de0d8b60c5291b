"""The `model.*` settings, which define the architecture and are saved with the model."""

from dataclasses import dataclass, field

from g2t_core.errors import validate_setting
from g2t_core.plugins.settings import PluginSettings, check_settings_owners


@dataclass
class ModelConfig:
    """The choice and the sizes of a system's parts."""

    encoder: str | None = None
    """An entry of `ENCODERS` that overrides the system's encoder part."""
    head: str | None = None
    """An entry of `HEADS` that overrides the system's head."""
    dropout: float | None = None
    """The rate of every dropout layer. None: the backbone's rates, and 0.1 in added parts."""
    adapter_width: int = 256
    """The hidden width of each adapter."""
    saca_width: int = 256
    """The hidden width of the SACA head."""
    saca_layers: int = 2
    """The number of graph attention layers in the SACA head."""
    gat_layers: int = 2
    """The number of GATv2 layers in a fusion's graph encoder."""
    gat_heads: int = 4
    """The number of attention heads in each GATv2 layer."""
    fusion_start: str = "pass_through"
    """How a fusion is initialised: `pass_through` keeps the encoder's output; `random` does not."""
    graphwriter_width: int = 500
    """GraphWriter's hidden width, which must be a multiple of 4."""
    graphwriter_layers: int = 6
    """The number of layers in GraphWriter's graph encoder."""
    graphwriter_min_count: int = 5
    """The minimum count in the training graphs for a word of GraphWriter's input vocabulary."""
    graphwriter_min_output_count: int = 1
    """The minimum count in the training texts for an output word. Rarer words become `<unk>`."""
    plugin_settings: PluginSettings = field(default_factory=dict)
    """The values of the keys `model.SYSTEM.FIELD`, which plugins declare."""

    def __post_init__(self) -> None:
        check_settings_owners("system", self.plugin_settings)
        for key, value in vars(self).items():
            if key.endswith(("width", "layers", "heads", "count")):
                validate_setting(value >= 1, f"model.{key}", value, "at least 1")
        is_valid_rate = self.dropout is None or 0 <= self.dropout <= 0.99
        validate_setting(is_valid_rate, "model.dropout", self.dropout, "from 0 to 0.99")
        starts = ("pass_through", "random")
        validate_setting(
            self.fusion_start in starts,
            "model.fusion_start",
            self.fusion_start,
            " or ".join(starts),
        )
        width = self.graphwriter_width
        validate_setting(
            width % 4 == 0, "model.graphwriter_width", width, "a multiple of its 4 heads"
        )
