"""The options that `g2t generate` and `g2t serve` share."""

from collections.abc import Callable, Sequence
from dataclasses import field, make_dataclass
from functools import wraps
from typing import Any

import click

from g2t_core.errors import UserError


def add_generation_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that select the device, the mode and the `decode.*` settings.

    `command` receives `device`, `entailment`, `decode_settings`, and `faithful`, which is None for
    the model's default.
    """

    @click.argument("settings", nargs=-1, metavar="[decode.KEY=VALUE]...")
    @click.option("--raw", is_flag=True, help="Use plain beam search, which can omit facts.")
    @click.option(
        "--faithful",
        is_flag=True,
        help="State every value, even if the model does not record that its training texts did. "
        "Default: only if it records that.",
    )
    @click.option(
        "--entailment",
        is_flag=True,
        help="Also check texts with an entailment model, which finds wrong relations. It is "
        "slower, and is downloaded on first use.",
    )
    @click.option(
        "--device",
        metavar="DEVICE",
        help="Device to run on, such as cpu or cuda:1. Default: a GPU if one is available.",
    )
    @wraps(command)
    def run_command(settings: tuple[str, ...], raw: bool, faithful: bool, **options: Any) -> None:
        if options["device"]:
            _check_device(options["device"])
        decode_settings = parse_decode_settings(settings)
        modes = {"--raw": False} if raw else {}
        if faithful:
            modes["--faithful"] = True
        if "faithful" in decode_settings:
            modes["decode.faithful"] = decode_settings.pop("faithful")
        if len(set(modes.values())) > 1:
            raise UserError(f"{' and '.join(modes)} select different modes; give only one")
        mode = next(iter(modes.values()), None)
        command(faithful=mode, decode_settings=decode_settings, **options)

    return run_command


def parse_decode_settings(arguments: Sequence[str]) -> dict[str, Any]:
    """Return the typed values of `decode.KEY=VALUE` arguments, by KEY.

    >>> parse_decode_settings(["decode.beams=8"])
    {'beams': 8}

    Raises:
        UserError: A key is unknown, or a value has the wrong type.
    """
    if not arguments:
        return {}
    from g2t_core.decoding.beam import DecodeConfig
    from g2t_platform.config.keys import Schema, parse_arguments

    section = ("decode", DecodeConfig, field(default_factory=DecodeConfig))
    schema = Schema(make_dataclass("GenerationConfig", [section]))
    settings = schema.parse_settings(parse_arguments(arguments))
    return {key.removeprefix("decode."): value for key, value in settings.items()}


def _check_device(device: str) -> None:
    """Raise `UserError` unless torch can allocate a tensor on `device`."""
    import torch

    try:
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:  # The type depends on the build.
        raise UserError(
            f"--device must be an available device, such as cpu or cuda:0, not {device!r}"
        ) from error
