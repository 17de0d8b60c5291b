"""Loads the pre-trained models that metrics and checks run, with transformers' auto classes."""

from pathlib import Path
from typing import Any

from g2t_core import hub
from g2t_core.errors import UserError
from g2t_core.model_files import has_weights, report_damage


def check_model_available(metric: str, name: str) -> None:
    """Raise `UserError` unless `name` is a directory, cached or on the hub. Downloads nothing."""
    if Path(name).is_dir():
        if not has_weights(Path(name)):
            raise UserError(f"{metric} needs a model, and {name} holds no model.safetensors")
    elif not (hub.is_cached(name) or hub.is_available(name)):
        raise UserError(
            f"{metric} needs the model {name}, which is not a directory, cached or on the hub: "
            f"run `hf download {name}`"
        )


def load_pretrained(auto_class: Any, name: str, **settings: Any) -> Any:
    """Return `auto_class.from_pretrained` for a directory or hub model, downloading if needed.

    transformers' warning about the layers that a metric does not use is suppressed.
    """
    from transformers.utils import logging

    needs_weights = auto_class.__name__.startswith("AutoModel")
    download = hub.download_model if needs_weights else hub.download_configuration
    directory = Path(name) if Path(name).is_dir() else download(name)
    logging.disable_progress_bar()
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        with report_damage(directory):
            return auto_class.from_pretrained(directory, **settings)
    finally:
        logging.set_verbosity(verbosity)


def load_tokenizer(name: str, **settings: Any) -> Any:
    """Return the tokenizer of the model `name`. Raise `UserError` if it has none."""
    from transformers import AutoTokenizer

    tokenizer = load_pretrained(AutoTokenizer, name, **settings)
    # If a directory has no tokenizer, transformers creates one without a vocabulary.
    if not any(map(str.isalpha, tokenizer.get_vocab())):
        raise UserError(f"{name} holds no tokenizer; copy the model's tokenizer.json there")
    return tokenizer


def get_device_name() -> str:
    """Return "cuda" if a GPU is available, and otherwise "cpu"."""
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"
