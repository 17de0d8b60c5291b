"""Resolves a run name, such as `saca_dgp,dgp.lambda=0.001`, to its stored trials."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from g2t_core.errors import UserError, make_unknown_name_error
from g2t_platform.reports.experiments import format_settings
from g2t_platform.results.sweep import Sweep
from g2t_platform.results.sweep_record import (
    Candidate,
    SweepRecord,
    SweepRow,
    find_sweep,
    load_sweep_records,
)
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.results.trial_store import TrialStore
from g2t_platform.results.weights import is_model_complete
from g2t_platform.storage import Storage

log = logging.getLogger(__name__)

_TERM_SEPARATOR = re.compile(r"[\s,]+(?=[\w.]+=)")
"""Matches only before a key, because a value may be a list or a path with spaces."""
_MLFLOW_RUN_ID = re.compile(r"[0-9a-f]{32}")
_TRIAL_NAME = re.compile(r"\w[\w.+-]*-s\d+-[0-9a-f]+")


@dataclass(frozen=True)
class Selection:
    """The finished trials of one configuration, one per seed."""

    name: str
    sweep: str
    trials: list[TrialRecord]
    is_best_candidate: bool = True
    """False for a search candidate that did not have the best dev score."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The settings that distinguish it within its sweep, which `name` displays."""
    other_code: list[str] = field(default_factory=list)
    """The modules whose code differs from the code that produced some of these results."""

    @property
    def is_imported(self) -> bool:
        return self.trials[0].is_imported


@dataclass(frozen=True)
class TrialSet:
    """The names of the trials that a run name matches, whether or not they have finished."""

    sweep: str | None
    """None for a trial that belongs to no sweep."""
    names: list[str]


def select_configurations(
    storage: Storage, names: Sequence[str], sweep_name: str | None
) -> list[Selection]:
    """Return one selection for each run name.

    All come from the latest sweep that matches every name. If there is none, each comes from the
    latest sweep that matches it. `sweep_name` restricts the search to one sweep. Neither rule
    applies to an imported system, which belongs to no trained sweep.

    Raises:
        UserError: A name matches no finished trial, or several rows.
    """
    matches = [_find_selections_by_sweep(storage, name, sweep_name) for name in names]
    trained = [match for match in matches if not _get_latest(match)[0].is_imported]
    common_sweep = next(
        (key for match in trained for key in match if all(key in other for other in trained)), None
    )
    selections = []
    for name, match in zip(names, matches, strict=True):
        first, *others = match[common_sweep] if common_sweep in match else _get_latest(match)
        if others:
            choices = " or ".join(repr(selection.name) for selection in (first, *others)[:4])
            raise UserError(f"{name!r} matches several rows of {first.sweep}; use {choices}")
        selections.append(first)
    return selections


def select_imports(storage: Storage, name: str) -> list[Selection]:
    """Return a selection for each split that `name` was imported for, with the latest first."""
    return [first for first, *_ in _find_selections_by_sweep(storage, name, None).values()]


def select_rows(storage: Storage, name: str, sweep_name: str | None) -> list[Selection]:
    """Return a selection for each trained row that `name` matches, in the latest sweep with one.

    Raises:
        UserError: `name` matches no finished trial, or an imported system.
    """
    selections = _get_latest(_find_selections_by_sweep(storage, name, sweep_name))
    if selections[0].is_imported:
        raise UserError(
            f"{name!r} is imported texts, with no model to decode. Reports score it with each "
            "sweep's metrics; to store other scores, import it again with --metrics or --protocol"
        )
    return selections


def select_best_trial(storage: Storage, name: str, sweep_name: str | None) -> TrialRecord:
    """Return the trial with the best dev score in the latest sweep that `name` matches.

    A trial whose weights were deleted is skipped with a warning, unless no trial has weights.

    Raises:
        UserError: `name` matches no finished trial or an imported system, or the trials cannot be
            ranked on dev.
    """
    selections = _get_latest(
        _find_selections_by_sweep(storage, name, sweep_name, all_candidates=True)
    )
    if selections[0].is_imported:
        raise UserError(f"{name!r} is imported texts, so it has no model")
    ranked_trials = _rank_trials(name, selections)
    best = ranked_trials[0]
    usable = (trial for trial in ranked_trials if is_model_complete(storage, trial.model_prefix))
    trial = next(usable, best)
    if trial is not best:
        log.warning(
            "%s is the best on dev, but its weights were deleted; using %s, the best with weights",
            *(best.name, trial.name),
        )
    return trial


def select_trial_set(storage: Storage, name: str, sweep_name: str | None) -> TrialSet:
    """Return every trial that `name` matches in the latest sweep that matches, in any state.

    Raises:
        UserError: `name` is empty or matches nothing.
    """
    name, sweep_name = _resolve_name(name, sweep_name)
    if not name:
        raise UserError("RUN is empty; name a sweep, a row or a trial")
    if _TRIAL_NAME.fullmatch(name):
        records = [find_sweep(storage, sweep_name)] if sweep_name else load_sweep_records(storage)
        for record in records:
            if any(name in candidate.trials for row in record.rows for candidate in row.candidates):
                return TrialSet(record.name, [name])
        is_stored = storage.list_keys(f"trials/{name}") or storage.list_keys(f"models/{name}")
        if is_stored and not sweep_name:
            return TrialSet(None, [name])
    (record, *_), filters = _find_matching_records(storage, name, sweep_name)
    names = (
        trial
        for _, candidates in _find_matching_rows(record, filters)
        for candidate in candidates
        for seed, trial in zip(record.seeds, candidate.trials, strict=False)
        if "seed" not in filters or _is_same_value(seed, filters["seed"])
    )
    return TrialSet(record.name, list(dict.fromkeys(names)))


def _rank_trials(name: str, selections: list[Selection]) -> list[TrialRecord]:
    """Return the trials of `selections`, with the best `TrialRecord.selection` first."""
    trials = [trial for selection in selections for trial in selection.trials]
    if len(trials) == 1:
        return trials
    ranking_keys = {}
    dev_setups = set()
    for trial in trials:
        score = trial.selection
        if not score:
            raise UserError(
                f"{name!r} has no dev scores to rank its trials by; "
                f"name one trial, such as {trials[0].name}"
            )
        # The corpus fingerprint also covers the test split, which `eval.data` replaces.
        training = trial.inputs.get("train")
        dev_data = training and training.settings.get("dev split")
        dev_data = dev_data or trial.provenance.data.fingerprint
        dev_setups.add((dev_data, score.metric, score.protocol, score.graphs))
        # Trials that share a model have equal selection scores, so the final dev score decides.
        final_value = trial.scores.get("dev", {}).get(score.metric, score.value)
        ranking_keys[trial.name] = (-score.sign * score.value, -score.sign * final_value)
    if len(dev_setups) > 1:
        raise UserError(
            f"the dev scores of {name!r} are on different data, metrics or protocols and cannot "
            f"be ranked; name a row, such as {selections[0].name!r}"
        )
    return sorted(trials, key=lambda trial: ranking_keys[trial.name])


def _get_latest(selections_by_sweep: dict[str, list[Selection]]) -> list[Selection]:
    """Return the selections of the latest sweep."""
    return next(iter(selections_by_sweep.values()))


def _resolve_name(name: str, sweep_name: str | None) -> tuple[str, str | None]:
    """Return the run name and the sweep name, which an MLflow run id in `name` replaces."""
    name = name.strip()
    if _MLFLOW_RUN_ID.fullmatch(name):
        sweep_name, name = _resolve_mlflow_run(name)
    return name, sweep_name


def _find_selections_by_sweep(
    storage: Storage, name: str, sweep_name: str | None, all_candidates: bool = False
) -> dict[str, list[Selection]]:
    """Return the selections that `name` matches in each sweep, with the latest sweep first.

    The result is never empty. A trial name gives one selection, under the sweep name "".
    """
    name, sweep_name = _resolve_name(name, sweep_name)
    if _TRIAL_NAME.fullmatch(name) and (trial := TrialStore(storage, name).load_record()):
        records = [find_sweep(storage, sweep_name)] if sweep_name else load_sweep_records(storage)
        owner = next((record for record in records if name in record.model_names), None)
        modules = owner.other_code.get(name, []) if owner else []
        return {"": [Selection(name, "", [trial], other_code=modules)]}
    records, filters = _find_matching_records(storage, name, sweep_name)
    selections_by_sweep = {}
    for record in records:
        sweep = Sweep.load(storage, record)
        if selections := list(_iter_selections(sweep, filters, all_candidates)):
            selections_by_sweep[record.name] = selections
    if not selections_by_sweep:
        raise UserError(f"{name!r} has no finished trial in {records[0].name}")
    return selections_by_sweep


def _find_matching_records(
    storage: Storage, name: str, sweep_name: str | None
) -> tuple[list[SweepRecord], dict[str, str]]:
    """Return the sweeps with a row that `name` matches, the latest first, and the name's filters.

    An import matches only by its own name, and regardless of `sweep_name`.
    """
    latest_record = find_sweep(storage, sweep_name)  # Raises `UserError` if there is no sweep.
    all_records = load_sweep_records(storage)
    searched_records = [latest_record] if sweep_name else all_records
    first_term, *terms = _TERM_SEPARATOR.split(name)

    def is_named(record: SweepRecord) -> bool:
        return first_term in (record.name, record.spec_name)

    named_imports = [record for record in all_records if record.is_import and is_named(record)]
    named_records = list(filter(is_named, searched_records))
    if named_records and (sweep_name or not named_imports):
        records = named_records[:1]
    elif named_imports:
        records = named_imports
    else:
        records = [record for record in searched_records if sweep_name or not record.is_import]
        if first_term:
            terms.append(first_term if "=" in first_term else f"system={first_term}")
    filters = dict(term.split("=", 1) for term in terms)
    matching_records = [record for record in records if _find_matching_rows(record, filters)]
    if not matching_records:
        raise _make_no_match_error(name, named_records[:1] or named_imports or searched_records)
    return matching_records, filters


def _find_matching_rows(
    record: SweepRecord, filters: dict[str, str]
) -> list[tuple[SweepRow, list[Candidate]]]:
    """Return the rows that have a candidate matching `filters`, each with those candidates."""

    def is_match(settings: dict[str, Any]) -> bool:
        return all(
            any(_is_same_value(seed, text) for seed in record.seeds)
            if key == "seed"
            else key in settings and _is_same_value(settings[key], text)
            for key, text in filters.items()
        )

    matches = []
    for row in record.rows:
        candidates = [
            candidate
            for candidate in row.candidates
            if is_match(candidate.config) or is_match(candidate.config | row.settings)
        ]
        if candidates:
            matches.append((row, candidates))
    # Prefer rows without further settings: `saca` selects the row `saca`, not `saca train.lr=0.1`.
    exact_matches = [
        (row, candidates) for row, candidates in matches if row.settings.keys() <= filters.keys()
    ]
    return exact_matches or matches


def _iter_selections(
    sweep: Sweep, filters: dict[str, str], all_candidates: bool
) -> Iterator[Selection]:
    """Yield a selection for each candidate that matches `filters` and has a finished trial.

    If a row's best candidate matches, its other candidates are skipped unless `all_candidates`.
    """
    for row, candidates in _find_matching_rows(sweep.record, filters):
        best_candidate = sweep.get_best_candidate(row)
        if best_candidate and best_candidate in candidates and not all_candidates:
            candidates = [best_candidate]
        for candidate in candidates:
            settings = row.get_candidate_settings(candidate)
            trials = sweep.get_results(sweep.list_candidate_trials(row, candidate))
            if seed := filters.get("seed"):
                trials = [trial for trial in trials if _is_same_value(trial.seed, seed)]
                settings["seed"] = seed
            if trials:
                is_best = candidate is best_candidate
                other_code = sweep.record.other_code
                modules = sorted(
                    {module for trial in trials for module in other_code.get(trial.name, ())}
                )
                yield Selection(
                    format_settings(settings), sweep.record.name, trials, is_best, settings, modules
                )


def _is_same_value(value: Any, text: str) -> bool:
    """Return whether the command-line `text` denotes `value`. A path matches by its last parts.

    >>> _is_same_value(0.001, "1e-3"), _is_same_value(True, "true")
    (True, True)
    >>> _is_same_value("google-t5/t5-small", "t5-small")
    True
    """
    formatted_value = format_settings({"": value}).removeprefix("=")
    try:
        return float(formatted_value) == float(text)
    except ValueError:
        return f"/{formatted_value}".endswith("/" + text.strip("[]/"))


def _make_no_match_error(name: str, records: list[SweepRecord]) -> UserError:
    """Return the error for a `name` that matches no row of `records`, listing valid names."""
    if "=" in name:
        latest_rows = "; ".join(format_settings(row.settings) for row in records[0].rows)
        return UserError(
            f"no stored run matches {name!r}; the rows of {records[0].name} are {latest_rows}"
        )
    row_names = [format_settings(row.settings) for record in records for row in record.rows]
    spec_names = [record.spec_name for record in records]
    return make_unknown_name_error("run", name, dict.fromkeys([*row_names, *spec_names]))


def _resolve_mlflow_run(run_id: str) -> tuple[str, str]:
    """Return the sweep name of an MLflow run, and a name that selects the run in that sweep."""
    from mlflow.exceptions import MlflowException

    from g2t_platform.tracking import store

    with store.get_lock():
        try:
            client, _ = store.open_experiment()
            run = client.get_run(run_id)
        except MlflowException as error:
            raise UserError(f"cannot load MLflow run {run_id} ({error.error_code})") from error
    tags = run.data.tags
    if "g2t.sweep" not in tags:
        raise UserError(f"MLflow run {run_id} was not created by g2t")
    return tags["g2t.sweep"], tags.get("g2t.trial") or tags.get("g2t.name", run.info.run_name)
