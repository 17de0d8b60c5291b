"""Adapters after every block of a frozen backbone (SACA paper, Eqs. 1-3)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from g2t_core.data.batch import GraphBatch
from g2t_core.models.backbone import Backbone
from g2t_core.models.config import ModelConfig
from g2t_core.models.linear import Linear
from g2t_core.models.member_ops import RmsNorm, add_vector
from g2t_core.models.ops import Dropout
from g2t_core.models.part import DROPOUT, EncoderPart


class FfnAdapter(nn.Module):
    """A residual bottleneck adapter (Eq. 3) from width `d` to `m` and back.

    It is initialised to the identity, whatever the scale of the backbone's states.
    """

    supports_groups = True

    def __init__(self, d: int, m: int, projection_count: int = 1) -> None:
        super().__init__()
        self.norm = RmsNorm(d, eps=1e-6)
        self.down = Linear(d, projection_count * m, bias=False)
        self.up = Linear(m, d, bias=False)
        self.dropout = Dropout(DROPOUT)
        nn.init.zeros_(self.up.weight)

    def forward(self, x: Tensor, graphs: GraphBatch | None = None) -> Tensor:
        return x + self.up(self.dropout(self.compute_hidden(self.down(self.norm(x)), graphs)))

    def compute_hidden(self, x: Tensor, graphs: GraphBatch | None) -> Tensor:
        """Return the bottleneck activations [n, m] for the down-projected states `x`."""
        return F.relu(x)


class StructuralAdapter(FfnAdapter):
    """An adapter whose bottleneck is a relational graph convolution (RGCN, Eqs. 1-2).

    The default, reverse and root matrices are applied in one matrix product.
    """

    supports_groups = True

    def __init__(self, d: int, m: int) -> None:
        super().__init__(d, m, projection_count=3)
        self.bias = nn.Parameter(torch.zeros(m))

    def compute_hidden(self, x: Tensor, graphs: GraphBatch | None) -> Tensor:
        assert graphs is not None
        messages, root = x.unflatten(1, (3, -1)).split([2, 1], dim=1)  # [n, 2 and 1, m]
        means = graphs.neighbour_means.to(x.dtype) @ graphs.packing.pad(messages).transpose(1, 2)
        return F.elu(add_vector(graphs.packing.pack(means.sum(1)) + root[:, 0], self.bias))


class Adapters(EncoderPart):
    """Freezes the backbone and adds `encoder_adapter` to its encoder, FFN ones to its decoder."""

    setting_keys = ("model.adapter_width",)
    supports_groups = True

    def __init__(
        self, backbone: Backbone, config: ModelConfig, encoder_adapter: type[FfnAdapter]
    ) -> None:
        super().__init__(backbone, config)
        backbone.requires_grad_(False)
        d = backbone.width
        m = config.adapter_width
        self.encoder = nn.ModuleList(encoder_adapter(d, m) for _ in backbone.encoder.blocks)
        self.decoder = nn.ModuleList(FfnAdapter(d, m) for _ in backbone.decoder.blocks)

    def forward(self, backbone: Backbone, graphs: GraphBatch) -> Tensor:
        return backbone.encode(graphs, after_block=lambda layer, x: self.encoder[layer](x, graphs))

    def after_decoder_block(self, layer: int, x: Tensor) -> Tensor:
        return self.decoder[layer](x)
