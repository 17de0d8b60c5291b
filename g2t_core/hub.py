"""Downloads models from the Hugging Face hub, with retries, and repairs a damaged cache.

The hub is asked only for files that are not cached. huggingface_hub is imported on demand.
"""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from g2t_core.errors import UserError
from g2t_core.model_files import (
    CONFIGURATION_PATTERNS,
    WEIGHT_PATTERNS,
    find_damaged_files,
    has_weights,
)

T = TypeVar("T")

MAX_ATTEMPTS = 7
FIRST_DELAY_SECONDS = 1.0
"""The delay doubles after each attempt, so the attempts span about a minute."""

_TOKENIZER_PATTERNS = ("tokenizer.json", "vocab.*", "*.model")
log = logging.getLogger(__name__)


def is_cached(name: str) -> bool:
    """Return whether the hub model `name` is on this machine, with its weights and undamaged."""
    try:
        directory = _find_snapshot(name, None)
    except UserError:  # `name` is not a valid hub name.
        return False
    return directory is not None and not find_damaged_files(directory) and has_weights(directory)


def is_available(name: str) -> bool:
    """Return whether the hub serves the model `name`."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    try:
        _call_hub(name, lambda: get_hf_file_metadata(hf_hub_url(name, "config.json")))
    except UserError:
        return False
    return True


def download_configuration(name: str, revision: str | None = None) -> Path:
    """Return the snapshot directory, named after its commit, with the settings and tokenizer."""
    directory = _find_snapshot(name, revision)
    if directory:
        for path in find_damaged_files(directory):
            log.warning("%s is damaged; downloading it again", path)
            _download_files(name, directory.name, [path.name], force_download=True)
        has_tokenizer = any(any(directory.glob(pattern)) for pattern in _TOKENIZER_PATTERNS)
        # Weights are downloaded last, so without them the earlier download may be incomplete.
        if has_tokenizer and has_weights(directory):
            return directory
        revision = directory.name
    return _download_files(name, revision, (*CONFIGURATION_PATTERNS, *_TOKENIZER_PATTERNS))


def download_model(name: str, revision: str | None = None) -> Path:
    """Return the snapshot directory, which also holds the weights."""
    directory = download_configuration(name, revision)
    for pattern in WEIGHT_PATTERNS:
        if not has_weights(directory):
            _download_files(name, directory.name, [pattern])
    if not has_weights(directory):
        raise UserError(f"the hub model {name} has no weights, or they could not be downloaded")
    return directory


def _find_snapshot(name: str, revision: str | None) -> Path | None:
    """Return the cached snapshot directory of `name` at `revision`, or None."""
    from huggingface_hub import try_to_load_from_cache

    path = _call_hub(name, lambda: try_to_load_from_cache(name, "config.json", revision=revision))
    return Path(path).parent if isinstance(path, str) else None


def _download_files(
    name: str, revision: str | None, patterns: Sequence[str], force_download: bool = False
) -> Path:
    """Download the files that match `patterns`, and return their snapshot directory."""
    from huggingface_hub import snapshot_download

    options: dict[str, Any] = {"allow_patterns": list(patterns), "force_download": force_download}
    return Path(_call_hub(name, lambda: snapshot_download(name, revision=revision, **options)))


def _call_hub(name: str, request: Callable[[], T]) -> T:
    """Return the result of `request`, retrying transient failures. Others raise `UserError`."""
    retrying = Retrying(
        retry=retry_if_exception(_is_transient),
        stop=stop_after_attempt(MAX_ATTEMPTS),
        wait=wait_exponential(FIRST_DELAY_SECONDS),
        before_sleep=lambda _: log.warning("the model hub failed for %s; trying again", name),
        reraise=True,
    )
    try:
        return retrying(request)
    except Exception as error:  # The hub's client has no common exception class.
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f"{name!r} is not a directory, and could not be downloaded: {cause}"
        ) from error


def _is_transient(error: BaseException | None) -> bool:
    """Return whether the hub was reached and then failed. Being offline is not transient."""
    if error is None:
        return False
    if status := getattr(getattr(error, "response", None), "status_code", None):
        return bool(status >= 500 or status in (408, 429))
    # By name, as the HTTP library differs between versions of huggingface_hub.
    is_broken_transfer = type(error).__name__ in ("ReadError", "ReadTimeout", "RemoteProtocolError")
    return is_broken_transfer or _is_transient(error.__cause__)
