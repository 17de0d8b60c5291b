"""Dropout, linear layers and gate statistics."""

import pytest
import torch
import torch.nn.functional as F

from g2t_core.data.batch import Packing
from g2t_core.errors import UserError
from g2t_core.models.dgp import compute_gate_sums
from g2t_core.models.linear import Linear, check_precision, use_matmul_precision
from g2t_core.models.ops import MASKED, Dropout
from tests.support.model_pairs import CPU
from tests.support.operator_count import OperatorRecorder


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_masks_match_rate_are_independent_and_preserve_mean(rate):
    torch.manual_seed(0)
    first, second = (Dropout(rate)(torch.ones(999, 501)) for _ in range(2))
    assert (first == 0).float().mean() == pytest.approx(rate, abs=0.003)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(rate**2, abs=0.003)
    assert first.mean() == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize("shape", [(1, 7), (5, 7), (2, 3, 7), (130, 7)])
def test_linear_equals_torch(shape):
    torch.manual_seed(0)
    layer = Linear(7, 3)
    x = torch.randn(shape, requires_grad=True)
    inputs = x, layer.weight, layer.bias
    actual = layer(x)
    expected = F.linear(*inputs)
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(y.square().sum(), inputs) for y in (actual, expected))
    )


def test_eval_invalidates_cached_linear_weight():
    layer = Linear(7, 3)
    x = torch.randn(2, 7)
    for _ in range(2):
        with torch.no_grad():
            layer.weight += 1
        with torch.inference_mode():
            torch.testing.assert_close(layer.eval()(x), F.linear(x, layer.weight, layer.bias))


@pytest.mark.parametrize("scale", [1, 1e-6])
def test_pruning_is_relative_to_the_largest_gate(scale):
    gates = scale * torch.tensor([[[0.9, 0.5, 0.008], [0.2, 0.2, 0.2]]])
    log_gates = F.pad(gates.log(), (0, 1), value=MASKED)
    sums = compute_gate_sums(
        log_gates, Packing([2], CPU), torch.tensor([[True, True, True, False]])
    )
    assert sums.tolist() == pytest.approx([2.008 * scale, 1, 6])


@pytest.mark.parametrize("precision", ["bf16", "int8"])
@torch.inference_mode()
def test_lower_precision_is_close_to_fp32_and_batch_independent(precision):
    try:
        check_precision(precision, CPU)
    except UserError as error:
        pytest.skip(str(error))
    torch.manual_seed(0)
    layer = Linear(64, 48)
    x = torch.randn(4, 64) * torch.tensor([[1], [1e3], [0], [5]])
    exact = layer(x)
    with use_matmul_precision(precision, CPU):
        approximate = layer(x)
        unbatched = layer(x[:1])
    assert 0 < ((approximate - exact).norm(dim=1) / exact.norm(dim=1)).max() < 0.02
    torch.testing.assert_close(approximate[:1], unbatched)
    assert torch.equal(layer(x), exact)


@pytest.mark.skipif(not hasattr(torch.backends, "python_native"), reason="needs torch 2.13")
def test_triton_is_disabled_because_it_needs_a_c_compiler():
    assert torch.backends.python_native.is_dsl_disabled("triton")


def test_frozen_linear_equals_torch_after_its_weight_changes():
    layer = Linear(7, 3).requires_grad_(False)
    x = torch.randn(5, 7, requires_grad=True)
    for _ in range(2):
        layer.load_state_dict(Linear(7, 3).state_dict())
        with torch.inference_mode():  # Training must be able to use what decoding has cached.
            layer(x.detach())
        outputs = layer(x), F.linear(x, layer.weight, layer.bias)
        torch.testing.assert_close(*outputs)
        torch.testing.assert_close(*(torch.autograd.grad(y.square().sum(), x) for y in outputs))


def test_autocast_converts_a_frozen_weight_once():
    layer = Linear(7, 3, bias=False).requires_grad_(False)
    x = torch.randn(5, 7, dtype=torch.bfloat16, requires_grad=True)
    with torch.inference_mode(), torch.autocast("cpu"):
        layer(x)
    with torch.autocast("cpu"), OperatorRecorder() as recorder:
        actual = layer(x)
    assert torch.ops.aten._to_copy.default not in recorder.operators
    assert torch.equal(actual, F.linear(x, layer.weight.bfloat16()))
