"""The `select.*` settings, which define the dev score that selects checkpoints and candidates."""

from dataclasses import dataclass

from g2t_core.decoding.beam import DecodeConfig
from g2t_core.errors import UserError, look_up_name, validate_setting
from g2t_core.metrics import METRICS, PROTOCOLS


@dataclass
class SelectConfig:
    """How dev is decoded and scored during training.

    These settings are separate from `decode.*`, `eval.limit` and `metrics.*`, so that changing
    those never trains a model again.
    """

    metric: str = "bleu"
    """The metric whose dev score selects the checkpoint, stops training and ranks candidates."""
    protocol: str | None = None
    """The protocol of that score. None selects the training dataset's protocol."""
    limit: int | None = None
    """The number of dev graphs. None: `eval.dev_limit`, else all. 0 keeps the last checkpoint."""
    beams: int = DecodeConfig.beams
    """The beam size."""
    max_tokens: int | None = None
    """The maximum number of tokens in a generated text. None: `input.max_target_tokens`."""
    length_penalty: float = DecodeConfig.length_penalty
    """As `decode.length_penalty`."""
    precision: str = DecodeConfig.precision
    """As `decode.precision`."""

    def __post_init__(self) -> None:
        look_up_name("metric", self.metric, METRICS)
        if self.protocol is not None:
            look_up_name("protocol", self.protocol, PROTOCOLS)
        if self.limit is not None:
            validate_setting(self.limit >= 0, "select.limit", self.limit, "0 or more")
        try:
            self.build_decode_config(DecodeConfig.max_tokens)
        except UserError as error:
            raise UserError(str(error).replace("decode.", "select.")) from None

    def build_decode_config(self, default_max_tokens: int) -> DecodeConfig:
        """Return the settings with which dev is decoded."""
        return DecodeConfig(
            beams=self.beams,
            max_tokens=default_max_tokens if self.max_tokens is None else self.max_tokens,
            length_penalty=self.length_penalty,
            precision=self.precision,
        )
