"""The configuration of one trial."""

from dataclasses import dataclass, field, replace
from typing import Any

from g2t_core.data.readers.config import ReadConfig
from g2t_core.decoding.beam import DecodeConfig
from g2t_core.errors import validate_setting
from g2t_core.metrics import MetricsConfig
from g2t_core.models.dgp import DgpConfig
from g2t_core.models.pretrained import find_backbone
from g2t_core.models.systems import SystemConfig
from g2t_core.plugins.registry import REGISTRATIONS, Registration, find_registrations
from g2t_core.plugins.settings import complete_settings, list_setting_keys
from g2t_core.serialization import flatten_dict, to_dict
from g2t_core.training.eval_config import EvalConfig
from g2t_core.training.select_config import SelectConfig
from g2t_core.training.train_config import TrainConfig


@dataclass
class TrialConfig(SystemConfig):
    """A system, with the settings for its data, training, decoding and evaluation."""

    backbone_revision: str | None = None
    """The hub commit of `backbone`. None: the cached one, else the latest. A plan fills it in."""
    data: str = "sample"
    """A dataset name, a file, or a directory of splits. A path may be local or `s3://`."""
    read: ReadConfig = field(default_factory=ReadConfig)
    seed: int = 1
    """The random seed for the new weights, the data order and dropout."""
    dgp: DgpConfig = field(default_factory=DgpConfig)
    train: TrainConfig = field(default_factory=TrainConfig)
    select: SelectConfig = field(default_factory=SelectConfig)
    decode: DecodeConfig = field(default_factory=DecodeConfig)
    eval: EvalConfig = field(default_factory=EvalConfig)
    metrics: MetricsConfig = field(default_factory=MetricsConfig)

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_setting(0 <= self.seed < 1 << 32, "seed", self.seed, "from 0 to 2^32 - 1")
        settings = complete_settings("metric", self.used_metrics, self.metrics.plugin_settings)
        self.metrics = replace(self.metrics, plugin_settings=settings)

    @property
    def used_metrics(self) -> list[str]:
        """The metrics that score the predictions, and the one that selects checkpoints."""
        return [*self.metrics.names, self.select.metric]

    @property
    def selection_limit(self) -> int | None:
        """The maximum number of dev graphs that select a checkpoint."""
        return self.eval.dev_limit if self.select.limit is None else self.select.limit

    @property
    def selection_decode_config(self) -> DecodeConfig:
        return self.select.build_decode_config(self.input.max_target_tokens)

    def find_revision(self) -> str | None:
        """Return the commit or content hash of the backbone, or None for a system without one."""
        if not self.composition.has_backbone:
            return None
        return find_backbone(self.backbone, self.backbone_revision).revision

    def list_plugins(self) -> list[Registration]:
        """Return the registrations of the systems, parts and metrics that this trial uses."""
        return self.list_system_plugins() + find_registrations("metric", self.used_metrics)

    def list_unused_keys(self) -> set[str]:
        """Return the keys that have no effect with this system and these metrics."""
        unused_keys = self.composition.list_unused_keys()
        if plugin_keys := set(list_setting_keys(REGISTRATIONS.values())):
            # `__post_init__` has removed the settings of the plugins that are not used.
            unused_keys |= plugin_keys - flatten_dict(to_dict(self)).keys()
        return unused_keys if "m" in self.used_metrics else unused_keys | {"metrics.amr_parser"}

    def get_effective_settings(self) -> dict[str, Any]:
        """Return the settings by dotted key, without the unused keys."""
        unused_keys = self.list_unused_keys()
        settings = flatten_dict(to_dict(self))
        return {key: value for key, value in settings.items() if key not in unused_keys}
