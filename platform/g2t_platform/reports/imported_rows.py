"""Adds imported systems to a sweep's report, scored on the same graphs with the same metrics."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields, replace
from typing import Any

from g2t_core.data.corpus import compute_fingerprint
from g2t_core.errors import UserError
from g2t_core.graph import Example
from g2t_core.metrics import METRICS, MetricsConfig
from g2t_core.metrics.meteor import share_meteor_server
from g2t_core.metrics.scoring import REVISION
from g2t_platform.reports.experiments import Experiment, group_experiments
from g2t_platform.results.bleu_cache import load_predictions
from g2t_platform.results.evaluation_split import load_evaluation_split
from g2t_platform.results.imported_trials import is_imported_for, score_imported_texts
from g2t_platform.results.naming import compute_digest
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import Candidate, SweepRow, load_sweep_records
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.storage import Storage, StorageError

log = logging.getLogger(__name__)

_EVALUATION_SECTIONS = ("data", "read", "eval", "metrics")
"""The config sections that an imported row takes from the trained rows."""


def add_imported_rows(storage: Storage, sweep: Sweep) -> Sweep:
    """Return a copy of `sweep` with a row for each import that covers one of its experiments.

    The copy is for a report, and must not be saved. An import that cannot be scored is omitted
    with a warning.
    """
    imports = [
        Sweep.load(storage, record) for record in load_sweep_records(storage) if record.is_import
    ]
    rows = list(sweep.record.rows)
    results = dict(sweep.results)
    with share_meteor_server():
        for experiment, examples, imported in find_matching_imports(storage, sweep, imports):
            name = imported.record.spec_name
            try:
                trials = [
                    _load_rescored_trial(storage, trial, experiment, examples)
                    for trial in imported.get_results(imported.list_required_trials())
                ]
            except StorageError:
                raise
            except Exception as error:  # A plugin's metric can raise anything.
                log.warning("the report omits the imported system %s: %s", name, error)
                continue
            results |= {trial.name: trial for trial in trials}
            rows.append(_build_row(name, trials, experiment))
    return replace(sweep, record=replace(sweep.record, rows=rows), results=results)


def find_matching_imports(
    storage: Storage, sweep: Sweep, imports: Sequence[Sweep]
) -> Iterator[tuple[Experiment, Sequence[Example], Sweep]]:
    """Yield each experiment of `sweep` with its whole split and each import for that split.

    `imports` has the latest first. The result has one import for each name, in order of name.
    """
    own_name = sweep.record.spec_name if sweep.record.is_import else None
    imports = [imported for imported in imports if imported.record.spec_name != own_name]
    for experiment in group_experiments(sweep) if imports else ():
        if not experiment.split:
            continue
        corpus_fingerprint = experiment.first_trial.provenance.data.fingerprint
        split = load_evaluation_split(storage, corpus_fingerprint, experiment.split)
        if not split:
            continue
        fingerprint = compute_fingerprint(split.examples)
        imports_by_name = {
            imported.record.spec_name: imported
            for imported in reversed(imports)
            if any(is_imported_for(trial, fingerprint) for trial in imported.results.values())
        }
        for name in sorted(imports_by_name):
            yield experiment, split.examples, imports_by_name[name]


def _build_row(name: str, trials: list[TrialRecord], experiment: Experiment) -> SweepRow:
    """Return the row of the imported `trials`, with the settings that put it in `experiment`."""
    reference = experiment.finished_rows[0].best_candidate
    assert reference
    config = {"system": name} | _select_evaluation_settings(reference.config)
    return SweepRow({"system": name}, [Candidate({}, config, [trial.name for trial in trials])])


def _select_evaluation_settings(config: dict[str, Any]) -> dict[str, Any]:
    """Return the part of a flat or nested `config` that is in `_EVALUATION_SECTIONS`."""
    return {
        key: value for key, value in config.items() if key.split(".")[0] in _EVALUATION_SECTIONS
    }


def _load_rescored_trial(
    storage: Storage, trial: TrialRecord, experiment: Experiment, examples: Sequence[Example]
) -> TrialRecord:
    """Return the imported `trial` as `experiment` scores it, computing and caching it if necessary.

    The cache is inside the trial's directory, so it is deleted with the trial.
    """
    reference = experiment.first_trial
    split = experiment.split
    assert split
    data = reference.provenance.data
    rows = reference.result.rows[split]
    settings = reference.config.get("metrics", {})
    names = _list_metric_names(experiment)
    scoring = reference.inputs.get("score")

    def open_cache(metric_names: list[str]) -> TrialStore:
        inputs = [split, rows, asdict(data), settings, metric_names, REVISION]
        digest = compute_digest([*inputs, scoring and asdict(scoring)])
        return TrialStore(storage, f"{trial.name}/scores-{digest}")

    # Scores that were cached while a plugin was loaded remain available without it.
    if cached := open_cache(names).load_record():
        return cached
    config = _build_available_config(settings, names, trial.system)
    store = open_cache(config.names)
    if cached := store.load_record():
        return cached
    texts = load_predictions(storage, trial, *trial.graphs)
    result = score_imported_texts(texts, split, examples, rows, config, data.protocol)
    if split in reference.result.graphs_in_train:
        result.graphs_in_train[split] = reference.result.graphs_in_train[split]
    rescored = replace(
        trial,
        name=store.prefix.removeprefix("trials/"),
        config=trial.config | _select_evaluation_settings(reference.config),
        provenance=replace(trial.provenance, data=data),
        graphs={split: len(rows)},
        result=result,
    )
    store.save_result(rescored)
    return rescored


def _list_metric_names(experiment: Experiment) -> list[str]:
    """Return the metrics that any finished row of `experiment` was scored with."""
    configs = (row.results[0].config.get("metrics", {}) for row in experiment.finished_rows)
    return sorted({name for config in configs for name in config.get("names", ["bleu"])})


def _build_available_config(
    settings: dict[str, Any], names: list[str], system: str
) -> MetricsConfig:
    """Return the config of `settings` with those `names` that this process can compute."""
    keys = {field.name for field in fields(MetricsConfig)} - {"names"}
    values = {key: settings[key] for key in keys & settings.keys()}
    values["plugin_settings"] = {
        name: value for name, value in values.get("plugin_settings", {}).items() if name in METRICS
    }
    config = MetricsConfig(names=[], **values)
    for name in names:
        try:
            if name not in METRICS:
                raise UserError("its plugin is not loaded")
            METRICS[name].check(config)
        except UserError as error:
            log.warning("the imported system %s has no %s score: %s", system, name, error)
        else:
            config.names.append(name)
    return config
