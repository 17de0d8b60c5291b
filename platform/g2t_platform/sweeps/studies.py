"""The state of one row's Optuna search, which is stored so that a later run can continue it."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from g2t_platform.config.keys import Settings
from g2t_platform.results.naming import compute_digest
from g2t_platform.results.sweep_record import Candidate, SweepRow
from g2t_platform.storage import Storage
from g2t_platform.storage.records import encode_record, read_record
from g2t_platform.sweeps.ranges import Range

SearchSpace = dict[str, Range | list[Any]]
"""A range or a list of choices for each searched key."""


@dataclass
class _StudyRecord:
    """The content of `studies/NAME.json`. The field names are its keys."""

    candidates: list[dict[str, Any]] = field(default_factory=list)
    """The searched values of each candidate, in the order of their suggestion."""
    is_exhausted: bool = False
    """Whether the searcher found no further candidate."""


@dataclass
class Study:
    """Adds candidates to `row`, and stores their values before any of them is trained."""

    storage: Storage
    name: str
    space: SearchSpace
    row: SweepRow
    build_candidate: Callable[[Settings], Candidate]

    def load_candidates(self) -> None:
        """Add the stored candidates that the row lacks, however many were requested this time."""
        record = read_record(self.storage, self._key, _StudyRecord) or _StudyRecord()
        known_values = [candidate.values for candidate in self.row.candidates]
        self.row.candidates += [
            self.build_candidate(values)
            for values in record.candidates
            if values not in known_values
        ]
        if record.is_exhausted:
            self.row.candidate_target = len(self.row.candidates)

    def find_candidate(self, values: Settings) -> Candidate | None:
        """Return the row's candidate that has `values`, if there is one."""
        return next((item for item in self.row.candidates if item.values == values), None)

    def add_candidate(self, values: Settings) -> Candidate:
        """Add the candidate with `values` to the row, store the study, and return the candidate."""
        self.row.candidates.append(self.build_candidate(values))
        self._save_record()
        return self.row.candidates[-1]

    def mark_exhausted(self) -> None:
        """End the search with the candidates that it has."""
        self.row.candidate_target = len(self.row.candidates)
        self._save_record(is_exhausted=True)

    @property
    def _key(self) -> str:
        return f"studies/{self.name}.json"

    def _save_record(self, is_exhausted: bool = False) -> None:
        """Store the values of the row's candidates."""
        record = _StudyRecord([item.values for item in self.row.candidates], is_exhausted)
        self.storage.write(self._key, encode_record(asdict(record)))


def compute_study_name(row: SweepRow, space: SearchSpace, search_options: list[Any]) -> str:
    """Return a hash of what determines a search, which excludes the number of its candidates.

    The first candidate's model stands for the data, the code and all other settings.
    """
    first = row.candidates[0]
    basis = first.trials[0] if row.is_ranked_on_final_scores else first.models[0]
    return compute_digest(
        [basis, {key: str(values) for key, values in space.items()}, search_options]
    )


def count_points(space: SearchSpace) -> float:
    """Return the number of distinct candidates in `space`, which is infinite for real numbers.

    >>> count_points({"a": Range("randint", 1, 3), "b": ["x", "y"]})
    6
    """
    return math.prod(
        len(values)
        if isinstance(values, list)
        else values.high - values.low + 1
        if values.kind == "randint"
        else math.inf
        for values in space.values()
    )
