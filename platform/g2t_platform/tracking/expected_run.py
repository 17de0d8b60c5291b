"""The content that one MLflow run should have."""

from dataclasses import dataclass, field
from typing import Any

from g2t_platform.results.naming import compute_digest
from g2t_platform.tracking.curves import Curves
from g2t_platform.tracking.predictions import PredictionTable

MAX_TAG_LENGTH = 5000
"""MLflow rejects a longer tag value."""
TRIAL_KEY_PREFIX = "trial/"


@dataclass
class ExpectedRun:
    """The state to which `RunWriter` brings one MLflow run."""

    key: str
    """Identifies the run within its sweep."""
    parent: str | None
    """The key of the parent run."""
    name: str
    status: str
    started: float
    """Seconds since the epoch. It is the MLflow start time only of a run without a parent."""
    duration_seconds: float = 0
    sibling_index: int = 0
    """The run's position among the children of its parent."""
    params: dict[str, Any] = field(default_factory=dict)
    metrics: list[tuple[str, float, int]] = field(default_factory=list)
    """(name, value, step) tuples."""
    curves: Curves | None = None
    tags: dict[str, Any] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    """The content of each text artifact, by artifact path."""
    files: dict[str, str] = field(default_factory=dict)
    """The storage key of each artifact that is copied from storage, by artifact path."""
    tables: dict[str, PredictionTable] = field(default_factory=dict)
    """The table artifacts, by artifact path."""

    def compute_content_digest(self) -> str:
        """Return a hash of the params, scalar metrics, tags and artifacts.

        The other fields change while a trial trains, and are compared with MLflow separately.
        """
        tables = {path: table.version for path, table in self.tables.items()}
        return compute_digest(
            [self.name, self.params, self.metrics, self.tags, self.texts, self.files, tables]
        )
