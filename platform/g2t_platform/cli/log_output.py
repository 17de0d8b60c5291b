"""Prints g2t's logged warnings on stderr."""

import logging


class _WarningHandler(logging.Handler):
    """Prints warnings above any progress bar."""

    def __init__(self, print_repeats: bool) -> None:
        super().__init__(logging.WARNING)
        self._print_repeats = print_repeats
        self._printed_messages: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        from g2t_platform.utils.progress import print_status

        message = record.getMessage()
        if message not in self._printed_messages:
            if not self._print_repeats:
                self._printed_messages.add(message)
            print_status(f"warning: {message}")


def configure_warnings(print_repeats: bool = False) -> None:
    """Send the warnings of both packages to stderr.

    Args:
        print_repeats: If false, each distinct warning is printed once, as a command may read the
            same file several times. A server would then keep every warning in memory.
    """
    handler = _WarningHandler(print_repeats)
    for package in ("g2t_core", "g2t_platform"):
        logging.getLogger(package).handlers = [handler]
