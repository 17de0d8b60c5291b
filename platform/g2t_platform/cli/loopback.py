"""The loopback port of the commands that run a server."""

import errno
import os
import socket
from collections.abc import Callable
from typing import Any

import click

from g2t_core.errors import UserError

HOST = "127.0.0.1"


def add_port_option(default: int) -> Callable[..., Any]:
    """Return a decorator that adds `--port`."""
    return click.option(
        "--port",
        default=default,
        show_default=True,
        type=click.IntRange(1, 65535),
        help="Port to listen on.",
    )


def open_listener(port: int) -> socket.socket:
    """Return a socket that listens on `HOST` and `port`, or raise `UserError` with the cause."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = "is not free"
        if error.errno and error.errno != errno.EADDRINUSE:
            cause = f"cannot be opened: {os.strerror(error.errno)}"
        raise UserError(f"port {port} {cause}; choose another with --port") from error
