"""The base class of the modules that a system adds to its backbone's encoder."""

import math

from torch import Tensor, nn

from g2t_core.data.batch import GraphBatch
from g2t_core.models.backbone import Backbone
from g2t_core.models.config import ModelConfig

DROPOUT = 0.1


class EncoderPart(nn.Module):
    """Encodes graphs with a backbone. The base class adds no weights: plain fine-tuning."""

    setting_keys: tuple[str, ...] = ()
    """The `model.*` keys that the part reads. A class without its own list may read any."""
    supports_groups = False
    """Whether the part freezes the whole backbone and works with stacked parameters.

    A subclass does not inherit this. See `member_ops` for the operations that such a part may use.
    """
    max_lr = math.inf
    """The peak learning rate of the part's weights, if `train.lr` is higher."""

    def __init__(self, backbone: Backbone, config: ModelConfig) -> None:
        """Create the part's weights, and freeze those of the backbone that should not learn."""
        super().__init__()

    def forward(self, backbone: Backbone, graphs: GraphBatch) -> Tensor:
        """Return the packed encoder states [n, d] that the decoder attends to."""
        return backbone.encode(graphs)

    def after_decoder_block(self, layer: int, x: Tensor) -> Tensor:
        """Return the output `x` [n, d] of decoder block `layer`, optionally transformed."""
        return x

    def calibrate(self, backbone: Backbone, graphs: GraphBatch) -> None:
        """Initialise the weights that depend on the scale of the states for `graphs`."""
