"""METEOR 1.5, computed by its authors' Java program from the pycocoevalcap package."""

import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryFile

from g2t_core.errors import UserError
from g2t_core.metrics.config import MetricsConfig
from g2t_core.metrics.protocols import Item, Protocol
from g2t_core.metrics.result import Scores

_JAVA_COMMAND = [
    *("java", "-Xmx2G", "-XX:+UseSerialGC"),
    # METEOR crashes where decimals have commas, and reads its input in the default encoding.
    *("-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8"),
    # Java 9 and later write their warnings to stdout, among the responses.
    *("-XX:+IgnoreUnrecognizedVMOptions", "-Xlog:disable"),
]

_SendRequest = Callable[[list[str], int], str]
_shared_server: ContextVar[Callable[[], _SendRequest] | None] = ContextVar("server", default=None)
"""Inside `share_meteor_server`, a function that starts the server on its first call."""


@contextmanager
def share_meteor_server() -> Iterator[Callable[[], _SendRequest]]:
    """Use one Java process for all METEOR scores in the block, because it takes seconds to start.

    Yields a function that starts the process if necessary, and returns its `send_request`.
    """
    if get_server := _shared_server.get():
        yield get_server
        return
    with ExitStack() as stack:
        get_server = cache(lambda: stack.enter_context(_start_server()))
        stack.callback(_shared_server.reset, _shared_server.set(get_server))
        yield get_server


def check_meteor(config: MetricsConfig) -> None:
    """Raise a `UserError` with installation commands if Java or the METEOR jar is missing."""
    install_commands = {}
    try:
        subprocess.run([*_JAVA_COMMAND, "-version"], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        install_commands["Java"] = "`apt install default-jre-headless` (or `conda install openjdk`)"
    if not _find_jar():
        install_commands["the meteor extra"] = "`pip install pycocoevalcap`"
    if install_commands:
        missing = " and ".join(install_commands)
        commands = " and ".join(install_commands.values())
        raise UserError(f"METEOR needs {missing}: run {commands}")


def compute_meteor(items: Sequence[Item], protocol: Protocol, config: MetricsConfig) -> Scores:
    """Return the corpus METEOR score of `items`."""
    with share_meteor_server() as get_server:
        send_request = get_server()
        statistics = []
        for item in items:
            texts = [*item.references[: protocol.max_meteor_references], item.prediction]
            # Line breaks and ||| would end a field.
            fields = [" ".join(text.normalized.replace("|||", " ").split()) for text in texts]
            statistics.append(send_request(["SCORE", *fields], 1))
        # EVAL responds with each item's score, and then the corpus's.
        value = float(send_request(["EVAL", *statistics], len(items) + 1))
    references = protocol.max_meteor_references or "all"
    return Scores({"meteor": 100 * value}, f"version=1.5,lang=en,norm=yes,refs={references}")


def _find_jar() -> Path | None:
    """Return the path of the METEOR jar in pycocoevalcap, or None if it is not installed."""
    package = find_spec("pycocoevalcap")
    directories = (package and package.submodule_search_locations) or []
    jars = (Path(directory, "meteor", "meteor-1.5.jar") for directory in directories)
    return next(filter(Path.is_file, jars), None)


@contextmanager
def _start_server() -> Iterator[_SendRequest]:
    """Start the METEOR process, yield its `send_request` function, and kill it on exit.

    If this process is killed, Java exits because its stdin is closed.
    """
    command = [*_JAVA_COMMAND, "-jar", str(_find_jar()), "-", "-", "-stdio", "-l", "en", "-norm"]
    pipe = subprocess.PIPE
    with (
        TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, encoding="utf-8") as java,
    ):
        requests, responses = java.stdin, java.stdout
        assert requests and responses

        def send_request(fields: list[str], line_count: int) -> str:
            """Send one request, and return the last of the `line_count` response lines."""
            with suppress(BrokenPipeError):
                print(" ||| ".join(fields), file=requests, flush=True)
            response_lines = [responses.readline() for _ in range(line_count)]
            if not response_lines[-1]:
                log.seek(0)
                cause = " ".join(log.read().split())[:300]
                raise UserError(f"METEOR's Java process stopped with status {java.wait()}: {cause}")
            return response_lines[-1].strip()

        try:
            yield send_request
        finally:
            java.kill()
            with suppress(BrokenPipeError):
                requests.close()
