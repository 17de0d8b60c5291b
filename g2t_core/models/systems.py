"""The table of systems. Each row of the papers' tables is an encoder part and a decoder head."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from g2t_core.data.codec import InputConfig
from g2t_core.errors import UserError, look_up_name
from g2t_core.models.adapters import Adapters, FfnAdapter, StructuralAdapter
from g2t_core.models.backbone import Backbone
from g2t_core.models.bdcc import Fusion
from g2t_core.models.config import ModelConfig
from g2t_core.models.graphwriter import GraphWriter
from g2t_core.models.jointgt import JointGt
from g2t_core.models.part import EncoderPart
from g2t_core.models.saca import GatedSaca, Saca
from g2t_core.models.sparse import SparseSaca
from g2t_core.plugins.registry import REGISTRATIONS, Registration, find_registrations
from g2t_core.plugins.settings import accepts_settings, build_settings, complete_settings

ENCODERS: dict[str, Callable[[Backbone, ModelConfig], EncoderPart] | None] = {
    "none": EncoderPart,
    "ffn": partial(Adapters, encoder_adapter=FfnAdapter),
    "rgcn": partial(Adapters, encoder_adapter=StructuralAdapter),
    "lge": JointGt,
    "ge": partial(Fusion, branches=["graph"]),
    "concat": Fusion,
    "uga": partial(Fusion, attending_branches=["graph"]),
    "uta": partial(Fusion, attending_branches=["text"]),
    "bdcc": partial(Fusion, attending_branches=["graph", "text"]),
    "graphwriter": None,  # A complete model that has no backbone.
}

HEADS: dict[str, Callable[[int, ModelConfig], Saca] | None] = {
    "none": None,
    "saca": Saca,
    "saca_dgp": GatedSaca,
    "saca_dgp_sparse": SparseSaca,
}


@dataclass(frozen=True)
class System:
    """The names of an encoder part and a head, and whether the input has marker tokens."""

    encoder: str
    head: str = "none"
    markers: bool = False

    @property
    def has_backbone(self) -> bool:
        return ENCODERS[self.encoder] is not None

    def list_unused_keys(self) -> set[str]:
        """Return the keys that only other systems' parts read.

        >>> "dgp.lambda" in System("rgcn", "saca").list_unused_keys()
        True
        """
        encoders = {name: factory or GraphWriter for name, factory in ENCODERS.items()}
        heads = {name: factory for name, factory in HEADS.items() if factory}
        # Loading a plugin must not change the keys of other systems.
        parts = [
            factory
            for table, factories in ((ENCODERS, encoders), (HEADS, heads))
            for name, factory in factories.items()
            if not find_part_registration(table, name)
        ]
        part_keys = {key for part in parts for key in get_declared_keys(part, default=())}
        model_keys = [key for key in part_keys if key.startswith("model.")]
        unused_keys = part_keys - set(get_declared_keys(encoders[self.encoder], model_keys))
        if self.head in heads:
            unused_keys -= set(get_declared_keys(heads[self.head], part_keys))
        return unused_keys if self.has_backbone else unused_keys | {"backbone", "backbone_revision"}

    def list_configurable_parts(self) -> list[str]:
        """Return the names of the parts that receive a plugin's settings."""
        parts = ((ENCODERS, self.encoder), (HEADS, self.head))
        return [name for table, name in parts if _find_settings_owner(table, name)]


def find_part_registration(table: dict[str, Any], name: str) -> Registration | None:
    """Return the registration that added `name` to `ENCODERS` or `HEADS`, or None if none did."""
    registration = REGISTRATIONS.get(("system", name))
    is_owner = registration and any(other is table for other in registration.tables)
    return registration if is_owner else None


def build_part(table: dict[str, Any], name: str, argument: Any, config: ModelConfig) -> Any:
    """Build the entry `name` of `ENCODERS` or `HEADS` for a backbone or a width `argument`."""
    if registration := _find_settings_owner(table, name):
        settings = build_settings(registration, config.plugin_settings)
        return table[name](argument, config, settings=settings)
    return table[name](argument, config)


def _find_settings_owner(table: dict[str, Any], name: str) -> Registration | None:
    """Return the registration whose settings the part `name` receives, if there is one."""
    registration = find_part_registration(table, name)
    has_settings = registration and registration.settings_class and accepts_settings(table[name])
    return registration if has_settings else None


def get_declared_keys(factory: object, default: Collection[str]) -> Collection[str]:
    """Return a part's own `setting_keys`. Inherited ones do not count: a subclass may read more."""
    part_class = factory.func if isinstance(factory, partial) else factory
    keys: Collection[str] = vars(part_class).get("setting_keys", default)
    return keys


SYSTEMS = {
    "finetune": System("none"),
    "adapt": System("ffn"),
    "sa_rgcn": System("rgcn"),
    "saca": System("rgcn", "saca"),
    "saca_dgp": System("rgcn", "saca_dgp"),
    "saca_dgp_ffn": System("ffn", "saca_dgp"),
    "saca_dgp_sparse": System("rgcn", "saca_dgp_sparse"),
    "lge": System("lge", markers=True),
    "ge": System("ge", markers=True),
    "concat": System("concat", markers=True),
    "uga": System("uga", markers=True),
    "uta": System("uta", markers=True),
    "bdcc": System("bdcc", markers=True),
    "graphwriter": System("graphwriter"),
    "graphwriter_saca_dgp": System("graphwriter", "saca_dgp"),
}


@dataclass
class SystemConfig:
    """The settings that are needed to rebuild a model."""

    system: str = "saca_dgp"
    """The system to train, which is an entry of `SYSTEMS` or is registered by a plugin."""
    backbone: str = "google-t5/t5-small"
    """The pre-trained T5 or BART model, as a hub name or a directory."""
    model: ModelConfig = field(default_factory=ModelConfig)
    input: InputConfig = field(default_factory=InputConfig)

    def __post_init__(self) -> None:
        system = self.composition
        look_up_name("model.encoder", system.encoder, ENCODERS)
        if look_up_name("model.head", system.head, HEADS) is SparseSaca and not system.has_backbone:
            raise UserError(f"head {system.head} needs a backbone, and {system.encoder} has none")
        part_names = system.list_configurable_parts()
        settings = complete_settings("system", part_names, self.model.plugin_settings)
        self.model = replace(self.model, plugin_settings=settings)

    def list_system_plugins(self) -> list[Registration]:
        """Return the registrations of the system and of its parts, unless they are built in."""
        system = self.composition
        parts = ((ENCODERS, system.encoder), (HEADS, system.head))
        part_names = [name for table, name in parts if find_part_registration(table, name)]
        return find_registrations("system", [self.system, *part_names])

    @property
    def composition(self) -> System:
        """The named system with the `model.*` and `input.markers` overrides applied."""
        system = look_up_name("system", self.system, SYSTEMS)
        markers = system.markers if self.input.markers is None else self.input.markers
        encoder = self.model.encoder or system.encoder
        return System(encoder, self.model.head or system.head, markers)

    @property
    def resolved_input(self) -> InputConfig:
        return replace(self.input, markers=self.composition.markers)
