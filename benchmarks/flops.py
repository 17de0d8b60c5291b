"""Counts a model's floating-point operations, and measures a device's peak rate."""

import time
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from g2t_core.models.linear import Linear


class FlopCounter:
    """Sums the operations of g2t's linear layers, which are all that counts as useful work."""

    flops = 0.0

    def attach(self, model: nn.Module) -> None:
        """Count every later forward pass of `model`, with the backward pass that it implies."""
        for layer in model.modules():
            if isinstance(layer, Linear):
                layer.register_forward_hook(self._count_layer)

    def _count_layer(self, layer: Any, inputs: tuple[Tensor], output: Tensor) -> None:
        """Add a layer's operations: one product forward, and one for each gradient."""
        gradient_count = (
            inputs[0].requires_grad + layer.weight.requires_grad if output.requires_grad else 0
        )
        self.flops += 2 * inputs[0].shape[-1] * output.numel() * (1 + gradient_count)


@torch.inference_mode()
def measure_peak_flops(device: str, size: int | None = None) -> dict[str, float]:
    """Return the best FLOP/s of a large matrix product, with torch's kernel and with g2t's."""
    n, dtype = (2048, torch.float32) if device == "cpu" else (8192, torch.bfloat16)
    n = size or n
    layer = Linear(n, n, bias=False, device=device, dtype=dtype)
    x = torch.randn_like(layer.weight)
    rates = {"torch": 0.0, "g2t": 0.0}
    products: dict[str, Any] = {"torch": lambda x: F.linear(x, layer.weight), "g2t": layer}
    for _ in range(20):
        for name, product in products.items():
            started = read_clock(device)
            product(x)
            rates[name] = max(rates[name], 2 * n**3 / (read_clock(device) - started))
    return rates


def read_clock(device: str) -> float:
    """Return the time after all work on `device` has finished."""
    if device != "cpu":
        torch.cuda.synchronize()
    return time.perf_counter()
