"""Linear layers, which dominate the run time. On an x86 CPU they use oneDNN's kernels."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from g2t_core.errors import UserError
from g2t_core.models.frozen_weights import get_converted_weight
from g2t_core.models.member_ops import add_vector, multiply_matrix

PackedLinear = Callable[[Tensor], Tensor]

# torch multiplies fp32 matrices with MKL, which reaches half of oneDNN's speed on AMD processors.
_HAS_ONEDNN = torch.backends.mkldnn.is_available() and (
    torch.backends.cpu.get_cpu_capability().startswith("AVX")
)
# oneDNN and torch each keep a kernel for up to 1,024 shapes, and packed batches keep bringing new
# ones: at the default sizes these two caches grow by most of a gigabyte.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "96")
os.environ.setdefault("LRU_CACHE_CAPACITY", "96")
_ROW_COUNT_HINT = 64  # Selects the layout of packed weights; any row count works.
_precision = ContextVar("precision", default="fp32")


def _is_onednn_input(x: Tensor) -> bool:
    """Return whether a linear layer should run on oneDNN for the input `x`."""
    return (
        _HAS_ONEDNN
        and x.is_cpu
        and x.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
    )


def _apply_onednn_linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `x @ weight.T + bias`, computed by oneDNN without autograd."""
    return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")


class _OneDnnLinear(torch.autograd.Function):
    """A linear map whose forward and backward products run on oneDNN."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x if weight.requires_grad else None, weight)
        return _apply_onednn_linear(x, _get_forward_weight(weight), bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        needs_x_grad, needs_weight_grad, needs_bias_grad = ctx.needs_input_grad
        rows = grad.flatten(0, -2)
        return (
            _apply_onednn_linear(grad, weight.T) if needs_x_grad else None,
            _apply_onednn_linear(rows.T, x.flatten(0, -2).T) if needs_weight_grad else None,
            rows.sum(0) if needs_bias_grad else None,
        )


def _get_forward_weight(weight: Tensor) -> Tensor:
    """Return `weight`, in oneDNN's layout if it is frozen.

    A second copy for the backward pass would gain too little time for its memory.
    """
    if not isinstance(weight, nn.Parameter) or weight.requires_grad:
        return weight
    return get_converted_weight(weight, "onednn", lambda: _pack_weight(weight))


def _pack_weight(weight: Tensor) -> Tensor:
    """Return a copy of `weight` in oneDNN's layout."""
    return torch.ops.mkldnn._reorder_linear_weight(weight, _ROW_COUNT_HINT)


def _get_autocast_weight(weight: Tensor) -> Tensor:
    """Return `weight`, converted as autocast would on every call if it is frozen."""
    device_type = weight.device.type
    if weight.requires_grad or weight.is_meta or not torch.is_autocast_enabled(device_type):
        return weight
    dtype = torch.get_autocast_dtype(device_type)
    return get_converted_weight(weight, dtype, lambda: weight.to(dtype))


def apply_batched_linear(x: Tensor, weights: Tensor) -> Tensor:
    """Multiply `x` [B, T, rows, in] by the transposed `weights` [B, T or 1, out, in]."""
    if weights.shape[:2] == (1, 1) and _is_onednn_input(x):
        return _OneDnnLinear.apply(x, weights[0, 0].contiguous(), None)
    return torch.einsum("btri,btoi->btro", x, weights)


def _pack_float_weights(dtype: torch.dtype, weight: Tensor, bias: Tensor | None) -> PackedLinear:
    """Return a linear function that holds `weight` in oneDNN's layout, as `dtype`."""
    packed = _pack_weight(weight.to(dtype))
    bias = None if bias is None else bias.to(dtype)
    if dtype == torch.float32:
        return lambda x: _apply_onednn_linear(x, packed, bias)
    return lambda x: _apply_onednn_linear(x.to(dtype), packed, bias).float()


def _pack_int8_weights(weight: Tensor, bias: Tensor | None) -> PackedLinear:
    """Return a linear function that quantises `weight` and its inputs to 8 bits.

    Each row of either operand has its own scale, so no text depends on the rest of its batch.
    """

    def compute_scales(x: Tensor) -> Tensor:
        """Return the quantisation step of each row of `x`."""
        return x.abs().amax(-1, keepdim=True).clamp_(min=1e-20) / 127

    scales = compute_scales(weight)
    zero_points = torch.zeros(len(weight), dtype=torch.long)
    quantized_weight = (weight / scales).round().to(torch.int8)
    packed = torch.ops.onednn.qlinear_prepack(quantized_weight, [_ROW_COUNT_HINT, weight.shape[1]])
    weight_arguments = packed, scales[:, 0], zero_points, None  # None: the bias is added later.
    # The output's scale, zero point and dtype, and no fused activation.
    output_arguments: tuple[Any, ...] = 1.0, 0, torch.float32, "none", [], ""
    kernel_arguments = *weight_arguments, *output_arguments

    def apply_linear(x: Tensor) -> Tensor:
        """Quantise `x`, multiply it by the packed weight, and rescale to fp32."""
        input_scales = compute_scales(x)
        quantized_input = (x / input_scales).add_(128.5).to(torch.uint8)
        y = torch.ops.onednn.qlinear_pointwise(quantized_input, 1.0, 128, *kernel_arguments)
        y.mul_(input_scales)
        return y if bias is None else y.add_(bias)

    return apply_linear


PRECISIONS: dict[str, Callable[[Tensor, Tensor | None], PackedLinear]] = {
    "fp32": partial(_pack_float_weights, torch.float32),
    "bf16": partial(_pack_float_weights, torch.bfloat16),
    "int8": _pack_int8_weights,
}


def check_precision(name: str, device: torch.device) -> None:
    """Raise `UserError` if `device` cannot decode in the precision `name`."""
    if device.type == "cpu":
        # Without VNNI, oneDNN's sums of 8-bit products can overflow.
        support_checks = {
            "bf16": torch.cpu._is_avx512_bf16_supported,
            "int8": torch.cpu._is_vnni_supported,
        }
        is_supported = name == "fp32" or (_HAS_ONEDNN and support_checks[name]())
    else:
        is_supported = name != "int8"
    if not is_supported:
        raise UserError(
            f"decode.precision={name} is not supported on this {device.type}; "
            "set decode.precision=fp32"
        )


@contextmanager
def use_matmul_precision(name: str, device: torch.device) -> Iterator[None]:
    """Set the precision of linear layers in inference mode for the duration of the block."""
    token = _precision.set(name)
    try:
        with (
            torch.autocast(device.type, torch.bfloat16)
            if name == "bf16" and device.type != "cpu"
            else nullcontext()
        ):
            yield
    finally:
        _precision.reset(token)


class Linear(nn.Linear):
    """An `nn.Linear` that caches a converted weight if it is frozen, or in inference mode."""

    _packed: tuple[str, PackedLinear] | None = None

    @classmethod
    def from_shared_weights(cls, layer: nn.Linear) -> "Linear":
        """Return a layer that shares the parameters of `layer`, without drawing random numbers."""
        output_width, input_width = layer.weight.shape
        shared = cls(input_width, output_width, device="meta")
        shared.weight = layer.weight
        shared.bias = layer.bias
        return shared

    def forward(self, x: Tensor) -> Tensor:
        if self.weight.dim() == 3:  # Stacked for a trial group.
            y = multiply_matrix(x, self.weight.mT)
            return y if self.bias is None else add_vector(y, self.bias)
        if not _is_onednn_input(x):
            if self.weight.requires_grad and torch.is_inference_mode_enabled():
                return self._apply_cached_autocast(x)
            return F.linear(x, _get_autocast_weight(self.weight), self.bias)
        if not torch.is_inference_mode_enabled():
            return _OneDnnLinear.apply(x, self.weight, self.bias)
        name = _precision.get()
        if name == "fp32" and not self.weight.requires_grad:
            return _apply_onednn_linear(x, _get_forward_weight(self.weight), self.bias)
        if self._packed is None or self._packed[0] != name:
            self._packed = name, PRECISIONS[name](self.weight.detach(), self.bias)
        return self._packed[1](x)

    def _apply_cached_autocast(self, x: Tensor) -> Tensor:
        """Apply a trainable weight, which autocast would convert again at every decoding step."""
        device_type = x.device.type
        if x.is_meta or not torch.is_autocast_enabled(device_type):
            return F.linear(x, self.weight, self.bias)
        dtype = torch.get_autocast_dtype(device_type)
        name = f"{x.device} {dtype}"
        if self._packed is None or self._packed[0] != name:
            self._packed = name, partial(F.linear, weight=self.weight.to(dtype), bias=self.bias)
        return self._packed[1](x)

    def train(self, mode: bool = True) -> "Linear":
        """Set the mode and drop the cached weight.

        Code that changes the weights must call `train()` or `eval()` before it generates again.
        """
        self._packed = None
        return super().train(mode)
