"""Helpers of the benchmarks that run the `g2t` command. Importing this loads no torch."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from g2t_platform import datasets
from g2t_platform.utils.paths import get_home_directory

_USER_VARIABLES = ("G2T_STORAGE", "G2T_PROFILE", "MLFLOW_TRACKING_URI", "RAY_ADDRESS")


@contextmanager
def use_temp_home() -> Iterator[Path]:
    """Use a temporary `G2T_HOME`, away from the user's storage, MLflow server and cluster."""
    os.environ.setdefault("G2T_DATA", str(get_home_directory() / "data"))  # Keeps downloads.
    with TemporaryDirectory(prefix="g2t-") as directory:
        for name in _USER_VARIABLES:
            os.environ.pop(name, None)
        with patch.dict(os.environ, G2T_HOME=directory):
            yield Path(directory)


def run_g2t(*arguments: object) -> str:
    """Run the installed `g2t` command, and return its standard output."""
    command = [str(part) for part in (Path(sys.executable).with_name("g2t"), *arguments)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    if result.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{result.stderr}")
    return result.stdout


def save_untrained_model(backbone: str, tokens: int, directory: Path, **sizes: Any) -> None:
    """Save an untrained `saca_dgp` model that writes exactly `tokens` tokens."""
    from g2t_core.decoding.generator import Generator
    from g2t_core.models.building import build_model
    from g2t_core.models.config import ModelConfig
    from g2t_core.models.loading import Manifest
    from g2t_core.models.pretrained import find_backbone
    from g2t_core.models.systems import SystemConfig

    config = SystemConfig("saca_dgp", backbone, ModelConfig(**sizes))
    decode = {"min_tokens": tokens, "max_tokens": tokens}
    manifest = Manifest(config, decode, find_backbone(backbone).revision)
    model, codec = build_model(config, datasets.load_corpus("sample").get_split("train"))
    Generator(model, codec, manifest).save(directory)
