"""A plugin with one system, which adds a linear map of its neighbours' mean to each token."""

from dataclasses import dataclass

from torch import Tensor, nn

import g2t_core
from g2t_core.data.batch import GraphBatch
from g2t_core.models.backbone import Backbone
from g2t_core.models.config import ModelConfig
from g2t_core.models.linear import Linear
from g2t_core.models.part import EncoderPart


@dataclass
class Settings:
    rounds: int = 1  # The key `model.smoothing.rounds`.

    def __post_init__(self) -> None:
        if self.rounds < 1:
            raise ValueError(f"rounds must be at least 1, not {self.rounds}")


class Smoothing(EncoderPart):
    setting_keys = ()  # This part reads no built-in `model.*` key.

    def __init__(self, backbone: Backbone, config: ModelConfig, settings: Settings) -> None:
        super().__init__(backbone, config)
        self.rounds = settings.rounds
        self.mix = Linear(backbone.width, backbone.width, bias=False)
        nn.init.zeros_(self.mix.weight)  # The part starts as the identity.

    def forward(self, backbone: Backbone, graphs: GraphBatch) -> Tensor:
        x = backbone.encode(graphs)  # [n, d]
        for _ in range(self.rounds):
            means = graphs.neighbour_means.sum(1) @ graphs.packing.pad(x)  # [B, N, d]
            x = x + self.mix(graphs.packing.pack(means))
        return x


g2t_core.register_system("smoothing", encoder=Smoothing, settings=Settings)
