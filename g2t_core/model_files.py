"""Checks that a directory holds all files of a transformers model, undamaged."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import safe_open

from g2t_core.errors import UserError

CONFIGURATION_PATTERNS = (
    *("*config.json", "tokenizer.json", "*tokens*.json"),
    *("vocab.json", "merges.txt", "spiece.model"),
)
"""The settings and tokenizer of a T5 or BART model."""
WEIGHT_PATTERNS = ("model*.safetensors*", "pytorch_model*.bin*")
"""In order of preference."""

_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
_TOKENIZER_FILE_SETS = (["tokenizer.json"], ["spiece.model"], ["vocab.json", "merges.txt"])


@contextmanager
def report_damage(path: Path) -> Iterator[None]:
    """Turn a failure to parse `path` into a `UserError` that names it."""
    try:
        yield
    except (UserError, MemoryError, ImportError):
        raise
    except Exception as error:  # tokenizers raises a bare `Exception`.
        cause = str(error).strip().partition("\n")[0]
        raise UserError(f"{path} is incomplete or damaged: {cause}") from error


def has_weights(directory: Path) -> bool:
    """Return whether `directory` has a weight file, or every shard that an index lists."""
    file_sets = [[name] for name in _WEIGHT_FILES]
    for index_path in directory.glob("*.index.json"):
        with report_damage(index_path):
            file_sets.append(list(json.loads(index_path.read_bytes())["weight_map"].values()))
    return any(_has_files(directory, names) for names in file_sets)


def find_damaged_files(directory: Path) -> list[Path]:
    """Return the model files that are empty or do not parse. Of weights, only headers are read."""
    patterns = (*CONFIGURATION_PATTERNS, *WEIGHT_PATTERNS)
    paths = {path for pattern in patterns for path in directory.glob(pattern)}
    return sorted(path for path in paths if not _is_intact(path))


def check_model_files(directory: Path) -> None:
    """Raise `UserError` unless `directory` has intact settings, tokenizer and weights.

    Without its files transformers creates an empty tokenizer, and every output would be blank.
    """
    if damaged_paths := find_damaged_files(directory):
        raise UserError(f"{damaged_paths[0]} is incomplete or damaged")
    is_present = {
        "config.json": (directory / "config.json").exists(),
        "tokenizer.json": any(_has_files(directory, names) for names in _TOKENIZER_FILE_SETS),
        "model.safetensors": has_weights(directory),
    }
    if missing_names := [name for name in is_present if not is_present[name]]:
        raise UserError(f"{directory} is incomplete: it lacks {' and '.join(missing_names)}")


def _has_files(directory: Path, names: list[str]) -> bool:
    """Return whether all of `names` exist in `directory`."""
    return all((directory / name).exists() for name in names)


def _is_intact(path: Path) -> bool:
    """Return whether the file is non-empty and, if its format can be checked, parses."""
    try:
        with report_damage(path):
            if path.suffix == ".json":
                json.loads(path.read_bytes())
            elif path.suffix == ".safetensors":
                safe_open(path, "numpy")
            elif path.suffix == ".bin" and _has_zip_signature(path):
                zipfile.ZipFile(path).close()
            return path.stat().st_size > 0
    except UserError:
        return False


def _has_zip_signature(path: Path) -> bool:
    """Return whether the file starts like a zip archive.

    torch has saved zip archives since version 1.6; older files cannot be checked cheaply.
    """
    with path.open("rb") as file:
        return file.read(2) == b"PK"
