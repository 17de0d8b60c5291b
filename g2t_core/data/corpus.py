"""`Corpus`, a dataset in memory, and the fingerprint that identifies its content."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from g2t_core.data.readers.config import ReadConfig
from g2t_core.errors import UserError, make_unknown_name_error
from g2t_core.graph import Example

SPLITS = ("train", "dev", "test")


@dataclass(frozen=True)
class Corpus:
    """A dataset's examples by split, with its name and evaluation protocol."""

    name: str
    splits: Mapping[str, Sequence[Example]]
    """The examples of each available split. The keys are a subset of `SPLITS`."""
    protocol: str = "sacrebleu"
    """The name of the protocol that the dataset's paper uses."""
    read_config: ReadConfig | None = None
    """The settings that read other files like the train split, including its inferred columns."""

    @cached_property
    def split_fingerprints(self) -> dict[str, str]:
        """A hash of the parsed content of each split."""
        return {name: compute_fingerprint(examples) for name, examples in self.splits.items()}

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the parsed content: the same for any path, machine or file format."""
        content = json.dumps(self.split_fingerprints, sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    def get_split(self, name: str) -> Sequence[Example]:
        """Return the examples of the split `name`. Raise `UserError` if there is no such split."""
        if name not in SPLITS:
            raise make_unknown_name_error("split", name, SPLITS)
        if name not in self.splits:
            raise make_missing_split_error(self.name, name, self.splits)
        return self.splits[name]


def make_missing_split_error(data: str, split: str, available_splits: Collection[str]) -> UserError:
    """Return the error for a `split` that `data` lacks, with an alias that would supply it."""
    alias = format_split_alias(data, [split], available_splits)
    return UserError(
        f"{data} has no {split} split, only {' and '.join(available_splits)}; "
        f"add it, or use another split instead: {alias}"
    )


def format_split_alias(
    data: str, missing_splits: Iterable[str], available_splits: Collection[str]
) -> str:
    """Return the `data=` override that maps each missing split to an available one.

    >>> format_split_alias("agenda", ["train"], ["dev", "test"])
    'data=agenda:train=dev'
    """
    source_split = "dev" if "dev" in available_splits else next(iter(available_splits))
    separator = "," if "=" in data else ":"
    return f"data={data}{separator}" + ",".join(
        f"{split}={source_split}" for split in missing_splits
    )


def compute_fingerprint(examples: Sequence[Example]) -> str:
    """Return a hash of the graphs and texts of `examples`, in order, as 16 hex digits."""
    digest = hashlib.sha256()
    for example in examples:
        graph = example.graph
        content = graph.amr or (graph.triples, graph.entities, graph.title)
        digest.update(json.dumps((content, example.texts)).encode())
    return digest.hexdigest()[:16]
