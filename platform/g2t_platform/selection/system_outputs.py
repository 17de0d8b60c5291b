"""Loads several systems' predictions for the same graphs, from stored runs or from files."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from g2t_core.data.corpus import Corpus, compute_fingerprint
from g2t_core.data.overlap import flag_graphs_in_train
from g2t_core.data.readers import read_examples
from g2t_core.data.readers.config import ReadConfig
from g2t_core.errors import UserError
from g2t_core.graph import Example
from g2t_core.metrics import MetricsConfig
from g2t_core.metrics.files import read_predictions
from g2t_core.serialization import from_dict
from g2t_platform import datasets
from g2t_platform.results.bleu_cache import load_predictions
from g2t_platform.results.evaluation_split import load_evaluation_split
from g2t_platform.results.imported_trials import is_imported_for
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.selection.runs import Selection, select_configurations, select_imports
from g2t_platform.storage import Storage, open_storage

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SystemOutputs:
    """One system's predictions, with the examples and settings needed to score them."""

    name: str
    runs: list[list[str]]
    """For each seed, one prediction per example."""
    examples: Sequence[Example]
    protocol: str
    origin: str
    """A description of the graphs and seeds, for display."""
    graphs_in_train: int | None
    """The number of examples whose graph is also in the train split, or None if unknown."""
    config: MetricsConfig = field(default_factory=MetricsConfig)

    def format_overlap(self) -> str | None:
        """Return `graphs_in_train` as a phrase to print beside a score."""
        if self.graphs_in_train is None:
            return None
        return f"{self.graphs_in_train:,} of {len(self.examples):,} graphs are also in train"


def load_system_outputs(
    names: Sequence[str],
    data: str | None,
    split: str | None,
    sweep: str | None,
    read_settings: dict[str, Any],
) -> list[SystemOutputs]:
    """Return the predictions of each system in `names`.

    With `data`, each name is a comma-separated list of prediction files. Otherwise it is the name
    of a stored run.

    Raises:
        UserError: A name cannot be resolved, two names select the same trials, or the runs were
            evaluated on different graphs.
    """
    if data:
        return [
            read_output_files(_parse_file_list(name), data, split, ReadConfig(**read_settings))
            for name in names
        ]
    for name in names:
        if Path(name).suffix == ".txt" or _parse_file_list(name)[0].is_file():
            raise UserError(f"{name} is a prediction file; pass its dataset with --data")
    storage = open_storage()
    selections = select_configurations(storage, names, sweep)
    systems = _load_stored_systems(storage, names, selections, split)
    first, *others = systems
    trial_sets = {tuple(trial.name for trial in selection.trials) for selection in selections}
    if len(trial_sets) < len(set(names)):
        raise UserError(f"two names select the same runs ({first.origin}); add KEY=VALUE")
    for other in others:
        if other.examples != first.examples:
            raise UserError(
                f"{first.name} and {other.name} were not run on the same graphs:\n"
                f"{first.origin}, against {other.origin}"
            )
    return systems


def read_output_files(
    files: Sequence[Path], data: str, split: str | None, read_config: ReadConfig
) -> SystemOutputs:
    """Return the predictions in `files`, one file per seed, for a split of `data`.

    If `split` is None, they are for the test split, or for every graph if `data` is a file.
    """
    corpus = load_reference_corpus(data, split, read_config)
    examples = corpus.get_split(split or "test")
    train_examples = corpus.splits.get("train")
    overlap_count = sum(flag_graphs_in_train(examples, train_examples)) if train_examples else None
    return SystemOutputs(
        name=",".join(map(str, files)),
        runs=read_prediction_files(files, data, split, len(examples)),
        examples=examples,
        protocol=corpus.protocol,
        origin=f"{len(examples):,} graphs of {data}",
        graphs_in_train=overlap_count,
    )


def load_reference_corpus(data: str, split: str | None, read_config: ReadConfig) -> Corpus:
    """Return the split of `data` that prediction files are for, with train if it is available.

    If `split` is None, that is the test split, which has every graph if `data` is a file.
    """
    if Path(data).is_file() and not split:
        return Corpus(data, {"test": tuple(read_examples(Path(data), read_config))})
    corpus = datasets.load_corpus(data, [split or "test"], read_config=read_config)
    if train_examples := _load_train_split(data, read_config):
        return replace(corpus, splits={"train": train_examples, **corpus.splits})
    return corpus


def read_prediction_files(
    files: Sequence[Path], data: str, split: str | None, graph_count: int
) -> list[list[str]]:
    """Return the `graph_count` lines of each file. `data` and `split` only add a hint to errors."""
    hint = f" (without --split, all of {data} is scored)" if split and Path(data).is_file() else ""
    return [read_predictions(file, graph_count, hint) for file in files]


def _load_train_split(data: str, read_config: ReadConfig) -> Sequence[Example]:
    """Return the training examples, or none if they are unavailable: scoring does not need them."""
    try:
        return datasets.load_corpus(
            data, ["train"], download=False, read_config=read_config
        ).get_split("train")
    except UserError as error:
        log.warning("the overlap with train is unknown: %s", str(error).partition(";")[0])
        return ()


def _parse_file_list(name: str) -> list[Path]:
    """Split `name` into paths at its commas, unless it is itself an existing path."""
    if Path(name).exists():
        return [Path(name)]
    return [Path(part) for part in name.split(",")]


def _load_stored_systems(
    storage: Storage, names: Sequence[str], selections: Sequence[Selection], split: str | None
) -> list[SystemOutputs]:
    """Return the predictions of `selections`, which the user named `names`.

    An imported system covers a whole split, so it takes the sample and the protocol of the first
    trained run.
    """
    named_selections = dict(zip(names, selections, strict=True))
    imports = {
        name: select_imports(storage, name)
        for name, selection in named_selections.items()
        if selection.is_imported
    }
    # Use dev if any candidate lost its search, so that test scores do not guide model selection.
    use_test = all(
        any(
            option.is_best_candidate and "test" in option.trials[0].graphs
            for option in imports.get(name, [selection])
        )
        for name, selection in named_selections.items()
    )
    split = split or ("test" if use_test else "dev")
    load_corpus = cache(datasets.load_corpus)
    systems = {}
    reference = None
    for name in sorted(named_selections, key=lambda name: name in imports):
        if name in imports and reference:
            systems[name] = _load_imported_outputs(storage, name, imports[name], reference)
            continue
        options = imports.get(name, [named_selections[name]])
        selection = next((one for one in options if split in one.trials[0].graphs), None)
        if not selection:
            raise UserError(f"{name} was not evaluated on {split}")
        split_examples = _load_split(storage, name, selection.trials[0], split, load_corpus)
        systems[name] = _load_stored_outputs(storage, name, selection, split, split_examples)
        reference = reference or _Reference(systems[name], selection, split, split_examples)
    return [systems[name] for name in names]


@dataclass(frozen=True)
class _Reference:
    """The run whose graphs and protocol apply to the imported systems."""

    outputs: SystemOutputs
    selection: Selection
    split: str
    split_examples: Sequence[Example]
    """The whole split, of which `outputs` may cover a sample."""


def _load_imported_outputs(
    storage: Storage, name: str, options: Sequence[Selection], reference: _Reference
) -> SystemOutputs:
    """Return the predictions for the graphs of `reference`, from the import that has its split."""
    fingerprint = compute_fingerprint(reference.split_examples)
    selection = next((one for one in options if is_imported_for(one.trials[0], fingerprint)), None)
    if not selection:
        origins = "; ".join(
            _describe_graphs(one.trials[0], *one.trials[0].graphs) for one in options
        )
        raise UserError(
            f"{reference.outputs.name} and {name} were not run on the same graphs:\n"
            f"{reference.outputs.origin}, against an import for {origins}\n"
            "Choose other results with --sweep or --split, or import the outputs for these graphs"
        )
    reference_trial = reference.selection.trials[0]
    rows = reference_trial.result.rows[reference.split]
    runs = [load_predictions(storage, trial, *trial.graphs) for trial in selection.trials]
    graphs = _describe_graphs(reference_trial, reference.split)
    # Between two imports, neither protocol takes precedence.
    protocol_trial = selection.trials[0] if reference.selection.is_imported else reference_trial
    return replace(
        reference.outputs,
        name=name,
        runs=[[texts[row] for row in rows] for texts in runs],
        protocol=protocol_trial.provenance.data.protocol,
        origin=_describe_origin(selection, graphs),
    )


def _load_split(
    storage: Storage, name: str, trial: TrialRecord, split: str, load_corpus: Callable[..., Corpus]
) -> Sequence[Example]:
    """Return all of the `split` that `trial` was evaluated on.

    `load_corpus` is called only if storage has no copy of the split.
    """
    fingerprint = trial.provenance.data.fingerprint
    if stored_split := load_evaluation_split(storage, fingerprint, split):
        return stored_split.examples
    if trial.is_imported:
        raise UserError(f"the graphs of {name} are missing from storage; import it again")
    config = trial.config
    read_config = from_dict(ReadConfig, config.get("read", {}))
    corpus = load_corpus(config["data"], read_config=read_config)
    if eval_data := config.get("eval", {}).get("data"):
        corpus = datasets.replace_test_split(corpus, eval_data, read_config)
    if corpus.fingerprint != fingerprint:
        sources = " or ".join(filter(None, (config["data"], eval_data)))
        raise UserError(f"{sources} has changed since {name} was run on it")
    return corpus.get_split(split)


def _load_stored_outputs(
    storage: Storage, name: str, selection: Selection, split: str, split_examples: Sequence[Example]
) -> SystemOutputs:
    """Return the stored predictions of `selection` for `split`, which has `split_examples`."""
    first_trial = selection.trials[0]
    return SystemOutputs(
        name=name,
        runs=[load_predictions(storage, trial, split) for trial in selection.trials],
        examples=[split_examples[index] for index in first_trial.result.rows[split]],
        protocol=first_trial.provenance.data.protocol,
        origin=_describe_origin(selection, _describe_graphs(first_trial, split)),
        graphs_in_train=first_trial.result.graphs_in_train.get(split),
        config=MetricsConfig(parent_lambda=first_trial.config["metrics"]["parent_lambda"]),
    )


def _describe_graphs(trial: TrialRecord, split: str) -> str:
    """Return the graphs of `split` that `trial` covers, such as "50 test graphs of sample"."""
    return f"{trial.graphs[split]:,} {split} graphs of {trial.provenance.data.name}"


def _describe_origin(selection: Selection, graphs: str) -> str:
    """Return the row, the seeds and the `graphs` of `selection`, and any use of other code."""
    if selection.is_imported:
        return f"imported, {len(selection.trials)} file(s), {graphs}"
    row_label = f"{selection.name} in {selection.sweep}, " if selection.sweep else ""
    seed_label = "seeds" if len(selection.trials) > 1 else "seed"
    seeds = ", ".join(str(trial.seed) for trial in selection.trials)
    origin = f"{row_label}{seed_label} {seeds}, {graphs}"
    if selection.other_code:
        return f"{origin}; results of other code: {', '.join(selection.other_code)}"
    return origin
