"""Counts the operators that torch dispatches, and those that make the host wait for a device."""

from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

_SYNCHRONIZING_FUNCTIONS = {
    *("item", "tolist", "numpy", "cpu", "nonzero", "masked_select", "unique", "equal"),
    *("__bool__", "__int__", "__float__", "__index__"),
}


class OperatorCounter(TorchDispatchMode):
    """Counts the operators of the forward and backward passes, except views, which launch none."""

    count = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.count += not func.is_view
        return func(*args, **kwargs or {})


class SynchronizationCounter(TorchFunctionMode):
    """Counts the calls that read a tensor's values on the host, whatever its device.

    >>> with SynchronizationCounter() as counter:
    ...     x = torch.arange(3) + 1
    ...     _ = x.tolist(), int(x.max()), x[x > 1]
    >>> counter.count
    3
    """

    count = 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if name == "__getitem__":
            self.count += _is_data_dependent_index(args[1])
        self.count += name in _SYNCHRONIZING_FUNCTIONS
        return func(*args, **kwargs or {})


def _is_data_dependent_index(index: Any) -> bool:
    """Return whether `index` has a boolean mask or a scalar tensor, which the host must read."""
    parts = index if isinstance(index, tuple) else (index,)
    return any(isinstance(x, Tensor) and (x.dtype == torch.bool or not x.ndim) for x in parts)
