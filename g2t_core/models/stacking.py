"""Combines models that share a frozen backbone into one model with stacked parameters."""

import copy
from collections.abc import Mapping, Sequence
from typing import TypeVar

import torch
from torch import nn

from g2t_core.models.model import Model

ModuleT = TypeVar("ModuleT", bound=nn.Module)


def stack_models(models: Sequence[Model]) -> Model:
    """Return a model whose trainable parameters are copies of those of `models`, stacked.

    It shares the frozen parameters of the first model, but has its own modules and so its own mode.
    """
    parameter_lists = [model.get_trainable_parameters().values() for model in models]
    with torch.no_grad():
        stacked_parameters = {
            parameters[0]: nn.Parameter(torch.stack(parameters))
            for parameters in zip(*parameter_lists, strict=True)
        }
    return _copy_modules(models[0], stacked_parameters).eval()


def can_stack_models(first: Model, second: Model) -> bool:
    """Return whether two models have the same architecture and share a frozen backbone.

    Only `shared_backbone` builds such models, and only from parts that support groups.
    """
    addresses = _list_frozen_addresses(first)
    return (
        first is not second
        and bool(addresses)
        and addresses == _list_frozen_addresses(second)
        and _describe_architecture(first) == _describe_architecture(second)
    )


def _list_frozen_addresses(model: Model) -> list[int]:
    """Return the memory address of each frozen parameter."""
    return [weight.data_ptr() for weight in model.parameters() if not weight.requires_grad]


def _describe_architecture(model: Model) -> list[object]:
    """Return the classes of the modules and the shapes of the parameters."""
    return [*map(type, model.modules()), *(weight.shape for weight in model.parameters())]


def _copy_modules(module: ModuleT, replacements: Mapping[nn.Parameter, nn.Parameter]) -> ModuleT:
    """Return a copy of the tree `module` that shares all parameters except `replacements`."""
    clone = copy.copy(module)
    clone._parameters = {
        name: None if parameter is None else replacements.get(parameter, parameter)
        for name, parameter in module._parameters.items()
    }
    clone._modules = {
        name: None if child is None else _copy_modules(child, replacements)
        for name, child in module._modules.items()
    }
    return clone
