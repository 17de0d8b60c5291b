"""The device, sizes, data and random backbones that all checks and rows share."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import g2t_core
from benchmarks.random_backbones import save_random_backbone
from g2t_core.data.corpus import SPLITS, Corpus
from g2t_core.data.readers import read_examples
from g2t_core.serialization import from_dict
from g2t_core.training.trial_config import TrialConfig

TOKENIZER_SIZE = 1000
"""With this many tokens, the sample's graphs and texts are as long as WebNLG's are for T5."""
LAMBDAS = (1e-2, 5e-3, 1e-3, 5e-4)
_TINY_PARTS = {
    "adapter_width": 16,
    "saca_width": 16,
    "graphwriter_width": 32,
    "graphwriter_layers": 1,
    "graphwriter_min_count": 1,
}


@dataclass(frozen=True)
class Sizes:
    """The sizes of the timed rows."""

    t5: str = "t5-large"
    bart: str = "bart-base"
    group_size: int = 16
    bdcc_batch_size: int = 32
    steps: int = 160
    """g2t's training steps, of which the second half is timed."""
    log_every: int = 10
    process_counts: tuple[int, ...] = (1, 2, 4, 8, 12, 16)
    """The numbers of concurrent stock processes to try, as far as the memory allows."""
    stock_seconds: float = 4
    """How long each number of stock processes trains."""
    graph_count: int = 1024
    token_count: int = 32
    """The length of every decoded text, because a random model never ends one."""
    stock_batch_sizes: tuple[int, ...] = (32, 128, 512)
    matrix_size: int | None = None
    """The size of the product that measures the peak FLOP/s. None: the device's default."""
    captured_steps: int = 40
    """Enough steps for shapes to recur, so that CUDA graphs are replayed."""


TINY_SIZES = Sizes(
    t5="t5-tiny",
    bart="bart-tiny",
    group_size=2,
    bdcc_batch_size=4,
    steps=4,
    log_every=1,
    process_counts=(1, 2),
    stock_seconds=0.1,
    graph_count=4,
    token_count=4,
    stock_batch_sizes=(2, 4),
    matrix_size=128,
    captured_steps=3,
)


@dataclass(frozen=True)
class Environment:
    """What a check or a row runs on."""

    device: str
    sizes: Sizes
    directory: Path
    """A temporary directory for backbones, models and tokenised data."""

    def build_config(self, system: str, backbone: str, **settings: Any) -> TrialConfig:
        """Return a config without validation on dev, saving `backbone` on its first use."""
        directory = self.directory / backbone
        if not (directory / "tokenizer.json").exists():
            texts = (text for example in load_sample().splits["train"] for text in example.texts)
            save_random_backbone(backbone, texts, directory, TOKENIZER_SIZE, self.device)
        if backbone.endswith("tiny"):
            settings["model"] = _TINY_PARTS | settings.get("model", {})
        common = {"system": system, "backbone": str(directory), "select": {"limit": 0}}
        return from_dict(TrialConfig, common | settings)

    def build_sweep_configs(self, backbone: str, count: int, **settings: Any) -> list[TrialConfig]:
        """Return the first `count` trials of a `saca_dgp` sweep over λ and the seed."""
        return [
            self.build_config(
                "saca_dgp",
                backbone,
                seed=1 + index // len(LAMBDAS),
                dgp={"lambda": LAMBDAS[index % len(LAMBDAS)]},
                **settings,
            )
            for index in range(count)
        ]


@cache
def load_sample() -> Corpus:
    """Return the bundled sample dataset."""
    directory = Path(g2t_core.__file__).parent / "data" / "sample"
    splits = {split: list(read_examples(directory / f"{split}.jsonl")) for split in SPLITS}
    return Corpus("sample", splits)
