"""Bidirectional dual cross-attention and concatenation (BDCC paper, Eqs. 7-19), and its ablation.

A randomly initialised fusion hides the encoder from the pre-trained decoder, so by default it
starts as a pass-through of the text encoder's output. The equations are the same either way.
"""

from collections.abc import Collection

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from g2t_core.data.batch import GraphBatch, Packing
from g2t_core.errors import validate_setting
from g2t_core.models.backbone import Backbone
from g2t_core.models.config import ModelConfig
from g2t_core.models.jointgt import JointGt
from g2t_core.models.linear import Linear
from g2t_core.models.ops import to_additive_mask
from g2t_core.models.part import DROPOUT, EncoderPart
from g2t_core.models.transformer import Attention


class GraphEncoder(nn.Module):
    """Residual GATv2 layers over the token graph and the backbone's embeddings (Eqs. 7-10)."""

    def __init__(self, d: int, config: ModelConfig) -> None:
        super().__init__()
        from torch_geometric.nn import GATv2Conv  # Deferred: the import takes seconds.

        head_count = config.gat_heads
        validate_setting(
            d % head_count == 0,
            "model.gat_heads",
            head_count,
            f"a divisor of the backbone's width {d}",
        )
        self.norm = nn.LayerNorm(d)  # T5's embeddings are about twenty times larger than BART's.
        layers = [
            GATv2Conv(d, d // head_count, head_count, add_self_loops=False)
            for _ in range(config.gat_layers)
        ]
        for layer in layers:
            layer.lin_l, layer.lin_r = map(Linear.from_shared_weights, (layer.lin_l, layer.lin_r))
        self.layers = nn.ModuleList(layers)

    def forward(self, backbone: Backbone, graphs: GraphBatch) -> Tensor:
        x = self.norm(backbone.encoder.embedding(graphs.ids, graphs.packing.positions))
        for layer in self.layers:
            x = x + F.elu(layer(x, graphs.edge_index))
        return x


class CrossAttention(nn.Module):
    """Attention to the other branch, a residual of `x`, and a layer norm (Eqs. 12-14, 15-17)."""

    def __init__(self, d: int, head_count: int) -> None:
        super().__init__()
        self.attention = Attention.from_width(d, head_count, DROPOUT)
        self.norm = nn.LayerNorm(d)

    def forward(self, x: Tensor, queries: Tensor, other: Tensor, packing: Packing) -> Tensor:
        keys_values = self.attention.project_keys_values(other, packing)
        bias = to_additive_mask(packing.mask)[:, None, None]
        return self.norm(x + self.attention(queries, packing, keys_values, bias))


class Fusion(EncoderPart):
    """Concatenates the outputs of a graph encoder and a text encoder, and applies an FFN.

    Args:
        branches: The encoders to use: "graph", and optionally "text".
        attending_branches: The branches that cross-attend to the other one before concatenation.
    """

    setting_keys = ("model.gat_layers", "model.gat_heads", "model.fusion_start")
    # Adam's step size ignores a weight's scale: at T5's usual rates one step breaks a pass-through.
    max_lr = JointGt.max_lr

    def __init__(
        self,
        backbone: Backbone,
        config: ModelConfig,
        branches: Collection[str] = ("graph", "text"),
        attending_branches: Collection[str] = (),
    ) -> None:
        super().__init__(backbone, config)
        d = backbone.width
        head_count = backbone.head_count
        self.graph_encoder = GraphEncoder(d, config)
        self.text_encoder = JointGt(backbone, config) if "text" in branches else None
        backbone.encoder.blocks.requires_grad_("text" in branches)
        self.project_graph = Linear(d, d) if attending_branches else None
        self.project_text = Linear(d, d) if "graph" in attending_branches else None
        self.graph_attends = (
            CrossAttention(d, head_count) if "graph" in attending_branches else None
        )
        self.text_attends = CrossAttention(d, head_count) if "text" in attending_branches else None
        self.up = Linear(len(branches) * d, 2 * d)
        self.down = Linear(2 * d, d)
        self.norm = nn.LayerNorm(d)
        self.output = Linear(d, d)
        self.pass_through = config.fusion_start == "pass_through"
        if self.pass_through:
            self._initialize_pass_through(d)

    def forward(self, backbone: Backbone, graphs: GraphBatch) -> Tensor:
        h_g = self.graph_encoder(backbone, graphs)
        h_t = self.text_encoder(backbone, graphs) if self.text_encoder else None
        return self.fuse(h_g, h_t, graphs.packing)

    def fuse(self, h_g: Tensor, h_t: Tensor | None, packing: Packing) -> Tensor:
        """Combine the graph states `h_g` and text states `h_t`, both [n, d] (Eqs. 11-19)."""
        a_1 = h_g
        a_2 = h_t
        projected_g = self.project_graph and self.project_graph(h_g)  # Eq. 11
        if self.graph_attends and self.project_text:
            a_1 = self.graph_attends(h_g, projected_g, self.project_text(h_t), packing)
        if self.text_attends:  # Eq. 15's query is not projected.
            a_2 = self.text_attends(h_t, h_t, projected_g, packing)
        concatenated = a_1 if a_2 is None else torch.cat([a_1, a_2], dim=-1)  # Eq. 18
        return self.output(self.norm(self.down(F.gelu(self.up(concatenated)))))  # Eq. 19

    def calibrate(self, backbone: Backbone, graphs: GraphBatch) -> None:
        """Initialise the layer norms of a pass-through so that they preserve the text states."""
        if not self.pass_through:
            return
        states = self.text_encoder(backbone, graphs) if self.text_encoder else None
        if states is None:  # Without a text branch, only the backbone's scale can be matched.
            self.norm.weight.fill_(backbone.encode(graphs).std())
            return
        _calibrate_layer_norm(self.norm, self.down.bias, states)
        if self.text_attends:
            _calibrate_layer_norm(
                self.text_attends.norm, self.text_attends.attention.output.bias, states
            )

    @torch.no_grad()
    def _initialize_pass_through(self, d: int) -> None:
        """Zero the attention outputs and make the FFN the identity on the last branch.

        The identity follows from gelu(x) - gelu(-x) = x.
        """
        cross_attentions = (self.graph_attends, self.text_attends)
        attention_outputs = [module.attention.output for module in cross_attentions if module]
        for layer in (*attention_outputs, self.up, self.down, self.output):
            layer.weight.zero_()
            layer.bias.zero_()
        signed_identity = torch.cat([torch.eye(d), -torch.eye(d)])
        self.up.weight[:, -d:] = signed_identity
        self.down.weight.copy_(signed_identity.T)
        self.output.weight.copy_(torch.eye(d))


def _calibrate_layer_norm(norm: nn.LayerNorm, input_bias: Tensor, states: Tensor) -> None:
    """Initialise `norm` and the bias before it so that they are nearly the identity on `states`.

    A layer norm gives every token's vector the same length, but a pre-trained decoder relies on
    some being short. A large constant in one channel fixes the divisor, at the cost of that
    channel.
    """
    channel = states.std(0).argmin()
    d = states.shape[1]
    input_bias[channel] = 32 * states.std() * d**0.5
    norm.weight.fill_(input_bias.std(correction=0))
    norm.bias.add_((states - norm(states + input_bias)).mean(0))
