"""Tells whether the weights of a stored model are usable. Their deletion is not atomic."""

from g2t_platform.storage import Storage

MANIFEST_FILE = "g2t.json"
"""The same as in `g2t_core.models.loading`, which cannot be imported without torch."""


def get_manifest_key(weights_prefix: str) -> str:
    """Return the key of the file that exists only while all files at `weights_prefix` do."""
    return f"{weights_prefix}/{MANIFEST_FILE}"


def is_model_complete(storage: Storage, weights_prefix: str) -> bool:
    """Return whether the model at `weights_prefix` is stored, and its deletion has not begun."""
    return get_manifest_key(weights_prefix) in storage.list_keys(weights_prefix)
