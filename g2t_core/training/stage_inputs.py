"""Lists the settings, data and code that each stage of a trial depends on.

A stage's result is stored under a hash of these inputs. A module counts unless it is listed here as
irrelevant, so a new module is included by default.
"""

from collections.abc import Iterable
from functools import cache, partial
from typing import Any

from g2t_core.code_hash import hash_import_closure
from g2t_core.data.corpus import Corpus
from g2t_core.errors import UserError
from g2t_core.metrics import METRICS
from g2t_core.models.systems import ENCODERS, HEADS, System, find_part_registration
from g2t_core.plugins.registry import Registration, find_registrations
from g2t_core.plugins.settings import list_setting_keys
from g2t_core.results import StageInputs
from g2t_core.training.trial_config import TrialConfig

UNHASHED_MODULES = frozenset(
    f"g2t_core{suffix}"
    for suffix in (
        # These declare settings and names, whose values are inputs themselves.
        *(".models.config", ".models.systems", ".metrics.config", ".data.readers.config"),
        *(".training.trial_config", ".training.train_config"),
        *(".training.select_config", ".training.eval_config"),
        # This one decides which trials train together.
        ".training.grouping",
        # These find files, hold results and report errors.
        *("", ".errors", ".hub", ".model_files", ".results", ".serialization", ".source_hash"),
        # These load plugins, whose own code and settings are inputs.
        *(".plugins", ".plugins.bundle", ".plugins.loading", ".plugins.registry"),
        *(".plugins.requirements", ".plugins.settings", ".plugins.sources"),
        # These implement `generate`. Only `describe_decoding` adds the faithful mode's code.
        *(".decoding.describing", ".decoding.description", ".decoding.faithful"),
    )
)
_BACKBONE_MODULES = ("g2t_core.models.seq2seq", "g2t_core.data.subwords")
_GRAPHWRITER_MODULES = ("g2t_core.models.graphwriter", "g2t_core.data.words")
_NON_TRAINING_KEYS = (
    *("decode.", "eval.", "metrics.", "select."),
    # The fingerprints of the splits and the backbone's revision replace these.
    *("data", "read.", "backbone"),
    *("train.log_every", "train.checkpoint_every", "train.recompute"),
)


def describe_training(config: TrialConfig, corpus: Corpus) -> StageInputs:
    """Return the inputs of training, which includes the selection of a checkpoint on dev."""
    all_settings = config.get_effective_settings()
    settings = {
        key: value for key, value in all_settings.items() if not key.startswith(_NON_TRAINING_KEYS)
    }
    settings["backbone"] = config.find_revision()
    settings["input.markers"] = config.composition.markers
    settings["parts"] = _describe_parts(config.composition)
    settings["train split"] = corpus.split_fingerprints.get("train")
    if config.read.training_columns:
        # The model stores these to read new rows, and the fingerprints do not imply them.
        settings |= {
            key: value
            for key, value in all_settings.items()
            if key.startswith("read.") and "_column" in key
        }
    settings["select.limit"] = _count_selection_graphs(config, corpus)
    if settings["select.limit"]:
        metric_keys = _list_metric_keys([config.select.metric])
        settings |= {
            key: value
            for key, value in all_settings.items()
            if key in metric_keys or (key.startswith("select.") and key not in settings)
        }
        settings["select.max_tokens"] = config.selection_decode_config.max_tokens
        settings["select.protocol"] = config.select.protocol or corpus.protocol
        settings["dev split"] = corpus.split_fingerprints["dev"]
    return StageInputs(settings, hash_training_code(config))


def describe_decoding(config: TrialConfig, corpus: Corpus) -> StageInputs:
    """Return the inputs of decoding, apart from the model."""
    settings = {
        key: value
        for key, value in config.get_effective_settings().items()
        if key.startswith("decode.") or key in ("eval.limit", "eval.dev_limit")
    }
    for split in ("dev", "test"):
        settings[f"{split} split"] = corpus.split_fingerprints.get(split)
    code = _hash_stage("decode_stage", _list_system_modules(config.composition))
    if config.decode.faithful:
        skipped = UNHASHED_MODULES.union(code)
        code = code | hash_import_closure(["g2t_core.decoding.faithful"], skipped.__contains__)
    return StageInputs(settings, code | _hash_plugins(config.list_system_plugins()))


def describe_scoring(config: TrialConfig, corpus: Corpus) -> StageInputs:
    """Return the inputs of scoring, apart from the predictions."""
    names = sorted(set(config.metrics.names))
    metric_keys = _list_metric_keys(names)
    settings: dict[str, Any] = {
        key: value for key, value in config.get_effective_settings().items() if key in metric_keys
    }
    settings["metrics.names"] = names
    settings["metrics.protocol"] = config.metrics.protocol or corpus.protocol
    # sacreBLEU is always computed.
    modules = [METRICS[name].module for name in ("bleu", *names)]
    plugin_code = _hash_plugins(find_registrations("metric", names))
    return StageInputs(settings, _hash_stage("score_stage", modules) | plugin_code)


def hash_training_code(config: TrialConfig) -> dict[str, str]:
    """Return the hash of each module that training runs, by module name."""
    modules = [*_list_system_modules(config.composition), METRICS[config.select.metric].module]
    plugins = config.list_system_plugins() + find_registrations("metric", [config.select.metric])
    return _hash_stage("train_stage", modules) | _hash_plugins(plugins)


def _list_metric_keys(names: list[str]) -> set[str]:
    """Return the keys that the metrics `names` read."""
    plugin_keys = list_setting_keys(find_registrations("metric", names))
    return {*plugin_keys, *(key for name in names for key in METRICS[name].setting_keys)}


def _hash_plugins(registrations: Iterable[Registration]) -> dict[str, str]:
    """Return the hashes of the plugins, and of the local and core modules that they import.

    Raises:
        UserError: A plugin has no source file, so a change to it could not be detected.
    """
    hashes: dict[str, str] = {}
    for registration in registrations:
        sources = registration.get_sources().values()
        if not sources:
            raise UserError(f"the {registration.kind} {registration.name} must be in a .py file")
        imports = {module for source in sources for module in source.core_imports}
        hashes |= registration.hash_modules()
        hashes |= hash_import_closure(imports - UNHASHED_MODULES, UNHASHED_MODULES.__contains__)
    return hashes


def _count_selection_graphs(config: TrialConfig, corpus: Corpus) -> int:
    """Return the length of `sample_selection_rows`, without drawing the sample."""
    dev_examples = corpus.splits.get("dev", ())
    if not any(example.texts for example in dev_examples):
        return 0
    return len(range(len(dev_examples))[: config.selection_limit])


def _describe_parts(system: System) -> list[str]:
    """Return the class and arguments of each part, as the table of systems gives them."""
    parts = ((ENCODERS, system.encoder), (HEADS, system.head))
    # A plugin's arguments count through its code, because their `repr` may hold an address.
    return [
        name if find_part_registration(table, name) else _describe_factory(table[name])
        for table, name in parts
        if table[name]
    ]


def _describe_factory(factory: Any) -> str:
    """Return the name of a class or function, with the arguments of a `partial`.

    >>> _describe_factory(partial(sorted, key=len, reverse=True))
    'sorted(key=len, reverse=True)'
    """
    if not isinstance(factory, partial):
        return factory.__qualname__ if callable(factory) else repr(factory)
    arguments = [_describe_factory(value) for value in factory.args]
    arguments += [f"{key}={_describe_factory(value)}" for key, value in factory.keywords.items()]
    return f"{_describe_factory(factory.func)}({', '.join(arguments)})"


def _list_system_modules(system: System) -> list[str]:
    """Return the modules that define the model and the built-in parts of `system`."""
    model_modules = _BACKBONE_MODULES if system.has_backbone else _GRAPHWRITER_MODULES
    encoder_modules = _list_part_modules(ENCODERS, [system.encoder])
    return [*model_modules, *encoder_modules, *_list_part_modules(HEADS, [system.head])]


def _list_part_modules(table: dict[str, Any], names: Iterable[str]) -> list[str]:
    """Return the modules of the entries `names` of `ENCODERS` or `HEADS`, except plugins' parts."""
    factories = (table[name] for name in names if not find_part_registration(table, name))
    return [_get_factory_module(factory) for factory in factories if factory]


def _get_factory_module(factory: Any) -> str:
    """Return the module that defines a class or function, or the function of a `partial`."""
    return str((factory.func if isinstance(factory, partial) else factory).__module__)


def _hash_stage(stage: str, own_modules: Iterable[str]) -> dict[str, str]:
    """Return the hashes of the module `stage`, of `own_modules`, and of what they import.

    Shared modules import every model and metric in order to dispatch to one. Of those, only
    `own_modules` and their imports count.
    """
    alternatives = {
        *_list_part_modules(ENCODERS, ENCODERS),
        *_list_part_modules(HEADS, HEADS),
        *(metric.module for metric in METRICS.values()),
        *_BACKBONE_MODULES,
        *_GRAPHWRITER_MODULES,
        "g2t_core.models.dgp",
    }
    if stage != "score_stage":
        alternatives.add("g2t_core.metrics.registry")
    return _hash_modules(stage, frozenset(own_modules), frozenset(alternatives))


@cache
def _hash_modules(
    stage: str, own_modules: frozenset[str], alternatives: frozenset[str]
) -> dict[str, str]:
    """Return the hashes for `_hash_stage`. The modules in `alternatives` are optional."""
    skipped = UNHASHED_MODULES | alternatives
    shared_modules = {f"g2t_core.training.{stage}", *own_modules.intersection(_BACKBONE_MODULES)}
    shared_hashes = hash_import_closure(shared_modules, skipped.__contains__)
    own_hashes = hash_import_closure(own_modules - shared_modules, UNHASHED_MODULES.__contains__)
    return dict(sorted((shared_hashes | own_hashes).items()))
