"""The trials of imported outputs: predictions and scores, without a model."""

from collections.abc import Sequence

from g2t_core.graph import Example
from g2t_core.metrics import MetricsConfig, score
from g2t_core.metrics.scoring import list_minimized_scores
from g2t_core.results import ParameterCounts, StageInputs, TrialResult
from g2t_platform.results.trial_record import TrialRecord

_FINGERPRINT_KEY = "imported split"


def describe_imported_split(split_fingerprint: str) -> dict[str, StageInputs]:
    """Return the `TrialRecord.inputs` of outputs for the split with `split_fingerprint`."""
    return {"score": StageInputs({_FINGERPRINT_KEY: split_fingerprint}, {})}


def is_imported_for(trial: TrialRecord, split_fingerprint: str) -> bool:
    """Return whether `trial` holds imported outputs for the split with `split_fingerprint`.

    The fingerprint covers graphs and references, so the names of the data and split do not matter.
    """
    return trial.inputs == describe_imported_split(split_fingerprint)


def score_imported_texts(
    texts: list[str],
    split: str,
    examples: Sequence[Example],
    rows: list[int],
    config: MetricsConfig,
    protocol: str,
) -> TrialResult:
    """Return the result of `texts` at the indices `rows`. `texts` has a line for each example."""
    predictions = [texts[row] for row in rows]
    scores = score(predictions, [examples[row] for row in rows], config, protocol)
    return TrialResult(
        steps=0,
        best_step=0,
        curves=[],
        parameters=ParameterCounts(0, 0, 0),
        truncated={},
        seconds=0,
        empty_outputs={split: sum(not text.strip() for text in predictions)},
        rows={split: rows},
        predictions={split: predictions},
        scores={split: scores.values},
        signatures={split: scores.signature},
        minimized_scores=list_minimized_scores(config),
    )
