"""Beam search, returning what transformers' `generate` returns for the same settings."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from g2t_core.data.batch import GraphBatch
from g2t_core.data.codec import Codec
from g2t_core.errors import look_up_name, validate_setting
from g2t_core.models.decoder_state import BatchCompactor
from g2t_core.models.linear import PRECISIONS, check_precision, use_matmul_precision
from g2t_core.models.model import Model

_BLOCK_SIZE = 128
_NO_TOKEN = -1


@dataclass
class DecodeConfig:
    """The `decode.*` settings. No value is inherited from a checkpoint's generation config."""

    beams: int = 5
    """The beam size."""
    max_tokens: int = 384
    """The maximum number of tokens in a generated text."""
    min_tokens: int = 0
    """The number of tokens to generate before the end token is allowed."""
    length_penalty: float = 1.0
    """A finished text's log-probability is divided by its length raised to this power."""
    no_repeat_ngram: int = 0
    """The length of the n-grams that may not repeat in a text. 0 allows all repeats."""
    force_first: bool = True
    """Force the token that all targets start with (BART's `<s>`), if there is one."""
    early_stopping: bool = False
    """Stop at `beams` finished texts, even if an active beam scores better than the worst."""
    precision: str = "fp32"
    """The decoder's matmul precision. `bf16` and `int8` are faster, and change some texts."""
    faithful: bool = False
    """Score the texts of faithful generation, and not plain beam search as the papers do."""

    def __post_init__(self) -> None:
        for key, is_valid, rule in (
            ("beams", 1 <= self.beams <= _BLOCK_SIZE // 2, "from 1 to 64"),
            ("max_tokens", self.max_tokens >= 1, "at least 1"),
            ("min_tokens", 0 <= self.min_tokens <= self.max_tokens, "0 to decode.max_tokens"),
            ("length_penalty", abs(self.length_penalty) <= 10, "from -10 to 10"),
            ("no_repeat_ngram", self.no_repeat_ngram >= 0, "0 or more"),
        ):
            validate_setting(is_valid, f"decode.{key}", getattr(self, key), rule)
        look_up_name("decode.precision", self.precision, PRECISIONS)


@torch.inference_mode()
def search_hypotheses(
    model: Model, graphs: GraphBatch, codec: Codec, config: DecodeConfig, count: int
) -> list[list[list[int]]]:
    """Return the token ids of the `count` best finished hypotheses of each graph, the best first.

    `count` is at most `config.beams`, and does not affect the search. If fewer hypotheses finish,
    the others are empty.

    A graph is removed from the batch as soon as its search is done. Reading which graphs are
    done is the only time in a step that this function waits for the device.

    Raises:
        UserError: The model's device does not support `config.precision`.
    """
    B = graphs.packing.shape[0]
    K = config.beams
    device = model.device
    check_precision(config.precision, device)
    # On a GPU the encoder runs in bf16 too, or each step would convert its keys and values.
    with use_matmul_precision("fp32" if device.type == "cpu" else config.precision, device):
        state = model.search(graphs)
    rows = torch.arange(B, device=device)  # The original row of each graph in the batch.
    best_ids = rows.new_empty(B, count, 0)  # By original row, padded with `_NO_TOKEN`.
    sequences = torch.full((B, 1, 1), codec.start, device=device)  # [B, beams, length]
    scores = torch.zeros(B, 1, device=device)
    finished_scores = torch.full((B, K), -math.inf, device=device)  # The best K, descending.
    for length in range(1, config.max_tokens + 1):
        with use_matmul_precision(config.precision, device):
            logits = state.step(sequences[..., -1]).float()
        log_probs = torch.log_softmax(logits, -1, out=logits)
        log_probs = _apply_constraints(log_probs, sequences, codec, config)
        # At most K of the 2K candidates end here, so K can continue. Only the first K may end.
        scores, parents, tokens = _select_top_candidates(log_probs, scores, 2 * K)
        prefixes = sequences.take_along_dim(parents[..., None], 1)
        sequences = torch.cat([prefixes, tokens[..., None]], -1)
        is_end = (tokens == codec.end) | (length == config.max_tokens)
        penalty = length**config.length_penalty
        end_scores = torch.where(is_end, scores / penalty, -math.inf)[:, :K]
        # A stable sort ranks the earlier of two hypotheses with equal scores first.
        known_scores = torch.cat([finished_scores[:, :count], end_scores], dim=1)
        best = known_scores.argsort(dim=1, descending=True, stable=True)[:, :count, None]
        best_ids = F.pad(best_ids, (0, 1), value=_NO_TOKEN)
        known_ids = torch.cat([best_ids[rows], sequences[:, :K, 1:]], dim=1)
        best_ids[rows] = known_ids.take_along_dim(best, 1)
        finished_scores = torch.cat([finished_scores, end_scores], dim=1).topk(K).values

        scores, continuing = scores.masked_fill(is_end, -math.inf).topk(K)
        sequences = sequences.take_along_dim(continuing[..., None], 1)
        state.reorder_beams(parents.gather(1, continuing))
        can_improve = scores[:, 0] / penalty > finished_scores[:, -1]
        stops_early = finished_scores[:, -1].isfinite() & config.early_stopping
        is_done = (~can_improve | stops_early).tolist()
        if all(is_done):
            break
        if any(is_done):
            compactor = BatchCompactor(is_done, device)
            state.compact_batch(compactor)
            rows = compactor(rows)
            sequences = compactor(sequences)
            scores = compactor(scores)
            finished_scores = compactor(finished_scores)
    return [
        [[token for token in ids if token != _NO_TOKEN] for ids in hypotheses]
        for hypotheses in best_ids.tolist()
    ]


def _apply_constraints(
    log_probs: Tensor, sequences: Tensor, codec: Codec, config: DecodeConfig
) -> Tensor:
    """Apply `no_repeat_ngram`, `min_tokens` and `force_first` to `log_probs` in place."""
    length = sequences.shape[-1]
    n = config.no_repeat_ngram
    if 0 < n <= length:
        ngrams = sequences.unfold(-1, n, 1)
        is_repeat = (ngrams[..., :-1] == sequences[:, :, None, length - n + 1 :]).all(-1)
        log_probs.scatter_add_(-1, ngrams[..., -1], torch.where(is_repeat, -math.inf, 0.0))
    if length <= config.min_tokens:
        log_probs[..., codec.end] = -math.inf
    if length == 1 and config.force_first and codec.first is not None:
        log_probs.fill_(-math.inf)[..., codec.first] = 0
    return log_probs


def _select_top_candidates(
    log_probs: Tensor, scores: Tensor, k: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the scores, parent beams and tokens [B, k] of each graph's k best continuations.

    They are in the k vocabulary blocks with the highest maxima. Finding those blocks first is
    several times faster than `topk` over the whole vocabulary.
    """
    vocabulary_size = log_probs.shape[-1]
    maxima = _compute_block_maxima(log_probs) + scores[..., None]
    block_count = maxima.shape[-1]
    blocks = maxima.flatten(1).topk(min(k, maxima[0].numel())).indices[..., None]
    tokens = blocks % block_count * _BLOCK_SIZE + torch.arange(_BLOCK_SIZE, device=scores.device)
    parents = (blocks // block_count).expand_as(tokens).flatten(1)
    is_out_of_range = tokens.flatten(1) >= vocabulary_size
    tokens = tokens.flatten(1).clamp(max=vocabulary_size - 1)
    token_log_probs = log_probs.flatten(1).gather(1, parents * vocabulary_size + tokens)
    totals = token_log_probs + scores.gather(1, parents)
    totals, indices = totals.masked_fill(is_out_of_range, -math.inf).topk(k)
    return totals, parents.gather(1, indices), tokens.gather(1, indices)


def _compute_block_maxima(log_probs: Tensor) -> Tensor:
    """Return the maximum of every `_BLOCK_SIZE` tokens. The last block may be shorter."""
    full_block_count, remainder = divmod(log_probs.shape[-1], _BLOCK_SIZE)
    end = full_block_count * _BLOCK_SIZE
    maxima = [log_probs[..., :end].unflatten(-1, (full_block_count, _BLOCK_SIZE)).amax(-1)]
    if remainder:
        maxima.append(log_probs[..., end:].amax(-1, keepdim=True))
    return torch.cat(maxima, dim=-1)
