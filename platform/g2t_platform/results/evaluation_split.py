"""Stores the evaluated splits of each corpus once, so that reports do not need the dataset."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import PurePosixPath

from g2t_core.data.catalogue import DATASETS
from g2t_core.data.corpus import Corpus
from g2t_core.data.overlap import flag_graphs_in_train, flag_new_relations
from g2t_core.graph import Example, Graph, Triple
from g2t_core.graph.properties import compute_graph_properties
from g2t_platform.storage import Storage
from g2t_platform.storage.records import encode_record, read_record

TRAITS_VERSION = 2
"""Increment it when a trait's definition changes, so that the next sweep recomputes the traits."""


@dataclass
class ExampleRecord:
    """The fields of a `Graph`, and its reference texts."""

    triples: tuple[Triple, ...]
    entities: tuple[str, ...]
    title: str
    amr: str
    texts: tuple[str, ...]


@dataclass
class EvaluationSplitRecord:
    """The content of `corpora/FINGERPRINT/SPLIT.json`. The field names are its keys."""

    dataset: str | None
    examples: list[ExampleRecord]
    traits: dict[str, list[int]]
    traits_version: int = 1


@dataclass
class EvaluationSplit:
    """The examples of dev or test, with the traits by which reports slice them."""

    examples: list[Example]
    traits: dict[str, list[int]]
    """One value per example for each graph property, `unseen_graph` and `unseen_relation`."""
    dataset: str | None
    """The name of the catalogue dataset whose published splits equal the corpus, if any."""


def select_reported_split(splits: Iterable[str]) -> str | None:
    """Return "test" if it is in `splits`, else "dev" if it is, else None.

    >>> select_reported_split(["train", "dev"]), select_reported_split(["dev", "test"])
    ('dev', 'test')
    """
    return max({"dev", "test"}.intersection(splits), default=None)


def store_evaluation_splits(storage: Storage, corpora: Iterable[Corpus]) -> None:
    """Store dev and test of each corpus, unless they are stored with current traits."""
    unique_corpora = {corpus.fingerprint: corpus for corpus in corpora}.values()
    for corpus, split in product(unique_corpora, ("dev", "test")):
        if split not in corpus.splits:
            continue
        key = _get_split_key(corpus.fingerprint, split)
        stored = read_record(storage, key, EvaluationSplitRecord)
        if stored and stored.traits_version == TRAITS_VERSION:
            continue
        examples = corpus.get_split(split)
        record = {
            "dataset": _identify_published_dataset(corpus),
            "examples": [asdict(example.graph) | {"texts": example.texts} for example in examples],
            "traits": _compute_traits(examples, corpus.splits.get("train", ())),
            "traits_version": TRAITS_VERSION,
        }
        storage.write(key, encode_record(record))


def load_evaluation_split(storage: Storage, fingerprint: str, split: str) -> EvaluationSplit | None:
    """Return the stored `split` of the corpus with `fingerprint`, or None if it is not stored."""
    record = read_record(storage, _get_split_key(fingerprint, split), EvaluationSplitRecord)
    if record is None:
        return None
    examples = [
        Example(Graph(stored.triples, stored.entities, stored.title, stored.amr), stored.texts)
        for stored in record.examples
    ]
    return EvaluationSplit(examples, record.traits, record.dataset)


def list_stored_splits(storage: Storage, fingerprint: str) -> list[str]:
    """Return the names of the stored splits of the corpus with `fingerprint`."""
    return [PurePosixPath(key).stem for key in storage.list_keys(f"corpora/{fingerprint}")]


def _get_split_key(fingerprint: str, split: str) -> str:
    """Return the storage key of a split's record."""
    return f"corpora/{fingerprint}/{split}.json"


def _compute_traits(examples: Sequence[Example], train: Sequence[Example]) -> dict[str, list[int]]:
    """Return the graph properties of `examples`, and 0/1 flags for what `train` lacks."""
    properties = [compute_graph_properties(example.graph) for example in examples]
    return {
        "size": [graph.size for graph in properties],
        "diameter": [graph.diameter for graph in properties],
        "reentrancies": [graph.reentrancies for graph in properties],
        "unseen_graph": [int(not seen) for seen in flag_graphs_in_train(examples, train)],
        "unseen_relation": list(map(int, flag_new_relations(examples, train))),
    }


def _identify_published_dataset(corpus: Corpus) -> str | None:
    """Return the name of the catalogue dataset that has the content of `corpus`, if any.

    `corpus.name` is not used, because a user's directory or a split alias can have that name.
    """
    for name, dataset in DATASETS.items():
        if all(
            split.graph_count and not split.describe_mismatch(corpus.splits.get(split_name, ()))
            for split_name, split in dataset.splits.items()
        ):
            return name
    return None
