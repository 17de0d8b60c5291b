"""Graph-to-text generation: graphs, data, models, decoding, training and metrics.

Each function imports its implementation when it is called, so this module does not import torch.
"""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from g2t_core.decoding.generator import Generator
    from g2t_core.plugins.loading import PluginNames


def load(
    model: str | os.PathLike[str], device: str | None = None, plugins: "PluginNames" = ()
) -> "Generator":
    """Return a generator for the model directory `model`: `load(model).generate(graphs)`.

    Args:
        device: If None, the model runs on a GPU where one is available.
        plugins: The files or modules that register the model's system, if it is not built in.
            No other code is imported, whatever the directory contains.
    """
    from g2t_core.decoding.generator import Generator
    from g2t_core.plugins.loading import load_plugins

    load_plugins(plugins)
    return Generator.load(model, device)


def register_system(
    name: str,
    *,
    encoder: str | Callable[..., Any] = "none",
    head: str | Callable[..., Any] = "none",
    markers: bool = False,
    settings: type | None = None,
) -> None:
    """Make `system=name` available. Call it at the top level of a plugin.

    Args:
        name: Up to 40 lower-case letters, digits and underscores, beginning with a letter.
        encoder: A subclass of `EncoderPart`, a `partial` of one, or the name of an encoder part.
        head: A subclass of `Saca`, a `partial` of one, or the name of a head.
        markers: Whether the input has marker tokens.
        settings: A dataclass whose fields become the keys `model.NAME.FIELD`. Each class above
            whose constructor has a parameter called `settings` receives an instance.

    Raises:
        UserError: An argument is invalid, or `name` is in use.
    """
    from g2t_core.models import registration

    registration.register_system(name, encoder, head, markers, settings)


def register_metric(
    name: str,
    function: Callable[..., float],
    *,
    higher_is_better: bool = True,
    settings: type | None = None,
    runs_model: bool = False,
) -> None:
    """Make `name` available in `metrics.names` and `select.metric`.

    Args:
        name: As for `register_system`.
        function: Takes the predicted texts and their `Example`s, and returns one number.
        settings: A dataclass whose fields become the keys `metrics.NAME.FIELD`. `function`
            receives an instance as its parameter `settings`.
        runs_model: Whether `function` is too expensive to run in a sweep's driver.

    Raises:
        UserError: An argument is invalid, or `name` is in use.
    """
    from g2t_core.metrics import registration

    registration.register_metric(name, function, higher_is_better, settings, runs_model)
