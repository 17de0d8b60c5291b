"""Repeats the work of a finished trial on the stock stack."""

import torch
from safetensors.torch import save_file

from benchmarks.stock_trial import StockTrial
from g2t_core.data.corpus import Corpus
from g2t_core.decoding.beam import DecodeConfig
from g2t_core.metrics import MetricsConfig, score
from g2t_core.serialization import from_dict
from g2t_core.training.checkpoint import copy_trainable_weights
from g2t_core.training.selection import sample_selection_rows
from g2t_core.training.trial_config import TrialConfig
from g2t_platform import datasets
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.utils.paths import get_home_directory


def repeat_trial(record: TrialRecord, thread_count: int) -> list[float]:
    """Train, validate, save, decode and score as `record` did, and return the curve's losses.

    Like g2t, it does not decode dev again for the chosen weights. It omits what g2t does besides:
    latency, gate maps, checkpoints, MLflow and the report.
    """
    torch.set_num_threads(thread_count)
    config = from_dict(TrialConfig, record.config)
    corpus = datasets.load_corpus(config.data)
    trial = StockTrial(config, corpus, get_home_directory())
    model = trial.reference.model
    selection_rows = sample_selection_rows(config, corpus)
    selection_config = config.selection_decode_config
    selection_metrics = MetricsConfig(names=[config.select.metric])
    losses = []
    best_weights = {}
    dev_texts: list[str] = []
    for point in record.result.curves:
        losses.append(trial.train(int(point["step"]) - trial.step))
        texts = []
        if any(key.startswith("dev_") for key in point):
            texts = _decode_rows(trial, corpus, "dev", selection_rows, selection_config)
            _score_rows(texts, corpus, "dev", selection_rows, selection_metrics)
        if point["step"] == record.result.best_step:
            best_weights = copy_trainable_weights(model)
            dev_texts = texts
    model.load_state_dict(best_weights, strict=False)
    save_file(best_weights, get_home_directory() / f"{record.name}.safetensors")
    for split, rows in record.result.rows.items():
        is_decoded = (split, rows, config.decode) == ("dev", selection_rows, selection_config)
        if is_decoded and dev_texts:
            texts = dev_texts
        else:
            texts = _decode_rows(trial, corpus, split, rows, config.decode)
        _score_rows(texts, corpus, split, rows, config.metrics)
    return losses


def _decode_rows(
    trial: StockTrial, corpus: Corpus, split: str, rows: list[int], config: DecodeConfig
) -> list[str]:
    return trial.decode([corpus.get_split(split)[row].graph for row in rows], config)


def _score_rows(
    texts: list[str], corpus: Corpus, split: str, rows: list[int], config: MetricsConfig
) -> None:
    score(texts, [corpus.get_split(split)[row] for row in rows], config, corpus.protocol)
