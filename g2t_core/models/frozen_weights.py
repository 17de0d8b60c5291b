"""Caches the copies of a frozen weight in other precisions and layouts."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

T = TypeVar("T")

_copies_by_weight = WeakIdKeyDictionary()


def get_converted_weight(weight: Tensor, form: Hashable, convert: Callable[[], T]) -> T:
    """Return the result of `convert`, which is called once per `form` of the frozen `weight`.

    All layers that share `weight` share the result. It is dropped when `weight` is moved, modified
    in place or freed.
    """
    state = weight.data_ptr(), 0 if weight.is_inference() else weight._version
    copies: dict[Hashable, Any]
    cached_state, copies = _copies_by_weight.get(weight, (None, {}))
    if cached_state != state:
        copies = {}
        _copies_by_weight[weight] = state, copies
    if form not in copies:
        with torch.inference_mode(False), torch.no_grad():  # Training may use the result too.
            copies[form] = convert()
    result: T = copies[form]
    return result
