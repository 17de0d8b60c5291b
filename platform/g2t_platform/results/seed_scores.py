"""The mean and standard deviation of a score over seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from g2t_platform.results.trial_record import TrialRecord


@dataclass(frozen=True)
class SeedScores:
    """A score's value for each seed.

    >>> print(SeedScores([1.0, 3.0]), SeedScores([1.0]))
    2.00±1.41 1.00
    """

    values: list[float]
    mark: str = ""
    """A suffix for display, such as a significance mark."""

    @property
    def mean(self) -> float:
        return fmean(self.values)

    @property
    def sd(self) -> float | None:
        """The sample standard deviation, or None for a single seed."""
        return stdev(self.values) if len(self.values) > 1 else None

    def __str__(self) -> str:
        return f"{self.mean:.2f}" + ("" if self.sd is None else f"±{self.sd:.2f}") + self.mark


def collect_seed_scores(results: Sequence[TrialRecord], split: str) -> dict[str, SeedScores]:
    """Return the scores of the trials in `results` on `split`, keyed by metric."""
    scores: dict[str, SeedScores] = {}
    for result in results:
        for metric, value in result.scores.get(split, {}).items():
            scores.setdefault(metric, SeedScores([])).values.append(value)
    return scores
