"""The per-example results of an experiment: its graphs, predictions and BLEU counts."""

from dataclasses import dataclass, replace

import numpy as np

from g2t_core.metrics.bleu import bleu_from_statistics
from g2t_core.metrics.protocols import PROTOCOLS, Item
from g2t_platform.reports.experiments import Experiment, RowResult
from g2t_platform.results.bleu_cache import MissingArtifactError, load_bleu_counts, load_predictions
from g2t_platform.results.evaluation_split import EvaluationSplit, load_evaluation_split
from g2t_platform.results.seed_scores import SeedScores
from g2t_platform.storage import Storage


@dataclass
class ExampleResults:
    """The data that slices, significance tests and the example browser are computed from."""

    experiment: Experiment
    split: str
    protocol: str
    evaluation_split: EvaluationSplit
    items: list[Item]
    """The units that the protocol scores. It may merge equal graphs into one item."""
    rows: list[int]
    """The index of each item in the full split."""
    counts: dict[RowResult, list[np.ndarray]]
    """The BLEU counts of each finished row: one array per seed, with one row per item."""
    outputs: dict[RowResult, list[str]]
    """The prediction for each item, from the first seed of each featured row."""

    @staticmethod
    def load(storage: Storage, experiment: Experiment, split: str) -> "ExampleResults":
        """Read the results of `experiment` on `split` from `storage`.

        Raises:
            MissingArtifactError: The split or a trial's predictions are not in storage.
        """
        data = experiment.first_trial.provenance.data
        evaluation_split = load_evaluation_split(storage, data.fingerprint, split)
        if evaluation_split is None:
            raise MissingArtifactError(
                f"the {split} graphs of {data.name} are not in storage; run the sweep again to "
                "store them"
            )
        examples = evaluation_split.examples
        scored_indices = experiment.first_trial.result.rows[split]
        # Only the grouping of examples into items is needed, so tokenisation is skipped.
        protocol = replace(PROTOCOLS[data.protocol], normalize=str, split=lambda text: [])
        items = protocol.build_items(
            [""] * len(scored_indices), [examples[index] for index in scored_indices]
        )
        bleu_counts = {
            row_result: [
                load_bleu_counts(storage, trial, split, examples) for trial in row_result.results
            ]
            for row_result in experiment.finished_rows
        }
        predictions = {}
        for row_result in experiment.featured_rows:
            texts = load_predictions(storage, row_result.results[0], split)
            predictions[row_result] = [texts[item.index] for item in items]
        item_indices = [scored_indices[item.index] for item in items]
        return ExampleResults(
            experiment,
            split,
            data.protocol,
            evaluation_split,
            items,
            item_indices,
            bleu_counts,
            predictions,
        )

    def get_trait(self, name: str) -> np.ndarray:
        """Return the value of the trait `name` for each item."""
        return np.array(self.evaluation_split.traits[name])[self.rows]

    def compute_bleu(self, row_result: RowResult, mask: np.ndarray) -> SeedScores:
        """Return the corpus BLEU of each seed over the items that `mask` selects."""
        return SeedScores(
            [
                bleu_from_statistics(seed_counts[mask], self.protocol)
                for seed_counts in self.counts[row_result]
            ]
        )
