"""A trial's third stage: from predictions to scores, and to the trial's complete result."""

from collections.abc import Mapping
from dataclasses import fields

from g2t_core.data.corpus import Corpus
from g2t_core.data.overlap import flag_graphs_in_train
from g2t_core.metrics.config import MetricsConfig
from g2t_core.metrics.scoring import list_minimized_scores, score
from g2t_core.results import DecodingResult, TrainingResult, TrialResult

_overlap_flags: dict[tuple[str, str], list[bool]] = {}
"""By corpus fingerprint and split. Computing them reads all of train, and trials share them."""


def score_trial(
    training: TrainingResult,
    decodings: Mapping[str, DecodingResult],
    rows: dict[str, list[int]],
    corpus: Corpus,
    config: MetricsConfig,
) -> TrialResult:
    """Score `decodings`, which are by split for the graphs at `rows`, and merge all results."""
    result = TrialResult(
        **{field.name: getattr(training, field.name) for field in fields(TrainingResult)}, rows=rows
    )
    result.truncated = {"train": training.truncated.get("train", 0)}
    result.minimized_scores = list_minimized_scores(config)
    for split, decoding in decodings.items():
        examples = [corpus.get_split(split)[row] for row in rows[split]]
        scores = score(decoding.texts, examples, config, corpus.protocol)
        result.scores[split] = scores.values
        result.signatures[split] = scores.signature
        is_in_train = _get_overlap_flags(corpus, split)
        result.graphs_in_train[split] = sum(is_in_train[row] for row in rows[split])
        _add_decoding(result, split, decoding)
    return result


def _get_overlap_flags(corpus: Corpus, split: str) -> list[bool]:
    """Return for each graph of `split` whether it is also in train."""
    key = corpus.fingerprint, split
    if key not in _overlap_flags:
        train_examples = corpus.get_split("train")
        _overlap_flags[key] = flag_graphs_in_train(corpus.get_split(split), train_examples)
    return _overlap_flags[key]


def _add_decoding(result: TrialResult, split: str, decoding: DecodingResult) -> None:
    """Copy the predictions and measurements of `decoding` to `result`."""
    result.predictions[split] = decoding.texts
    result.truncated[split] = decoding.truncated_inputs
    result.truncated_outputs[split] = decoding.truncated_outputs
    result.empty_outputs[split] = decoding.texts.count("")
    if decoding.template_fraction is not None:
        result.template_fractions[split] = decoding.template_fraction
    if decoding.seconds is not None:
        result.decode_seconds[split] = decoding.seconds
    result.latency = result.latency or decoding.latency
    if split == "test" or "test" not in result.rows:
        result.gates = [(result.rows[split][index], gates) for index, gates in decoding.gates]
