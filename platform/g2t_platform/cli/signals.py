"""Handles SIGTERM like Ctrl-C in long-running commands."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click


@contextmanager
def handle_interrupt() -> Iterator[None]:
    """On SIGINT or SIGTERM in the block, print how to resume and exit with status 130."""
    try:
        with _interrupt_on_sigterm():
            yield
    except KeyboardInterrupt:
        click.echo("Interrupted. Run the same command again to resume.", err=True)
        sys.exit(128 + signal.SIGINT)


@contextmanager
def stop_on_interrupt() -> Iterator[None]:
    """End the block without an error on SIGINT or SIGTERM, which is how a server is stopped."""
    with suppress(KeyboardInterrupt), _interrupt_on_sigterm():
        yield


@contextmanager
def _interrupt_on_sigterm() -> Iterator[None]:
    """Raise `KeyboardInterrupt` on SIGTERM in the block."""
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
