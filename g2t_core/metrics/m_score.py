"""M (Opitz and Frank, 2021): parse each prediction, and take its Smatch with the input AMR."""

from collections.abc import Sequence
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import penman
from penman.models.noop import model as noop_model

from g2t_core.auto_models import check_model_available
from g2t_core.errors import UserError
from g2t_core.metrics.amr_parser import BEAM_COUNT, load_tokenizer_and_settings, parse_sentences
from g2t_core.metrics.config import MetricsConfig
from g2t_core.metrics.files import read_text
from g2t_core.metrics.protocols import Item, Protocol
from g2t_core.metrics.result import Scores
from g2t_core.metrics.smatch import count_shared_triples, normalize_triples


class MissingParserError(UserError):
    """M is requested with neither `metrics.amr_parser` nor `metrics.amr_parses`."""


def check_m_score(config: MetricsConfig) -> None:
    """Raise a `UserError` unless `config` names a usable AMR parser or a file of parses."""
    if config.amr_parser:
        check_model_available("M", config.amr_parser)
        load_tokenizer_and_settings(config.amr_parser)
    elif not config.amr_parses:
        raise MissingParserError(
            "M needs an AMR parser: unpack one of amrlib's parse_xfm or parse_t5 models and set "
            "metrics.amr_parser=DIRECTORY "
            "(for g2t score: --amr-parser DIRECTORY or --amr-parses FILE), "
            "or set metrics.names without m"
        )


def compute_m_score(items: Sequence[Item], protocol: Protocol, config: MetricsConfig) -> Scores:
    """Return the Smatch F1 of the predictions' parses against the input AMRs, over all items."""
    if config.amr_parser:
        parses = parse_sentences([item.prediction.raw for item in items], config.amr_parser)
        source = (
            f"parser={config.amr_parser},beams={BEAM_COUNT},transformers={version('transformers')}"
        )
    else:
        path = Path(str(config.amr_parses))
        text = read_text(path)
        prediction_count = 1 + max(item.index for item in items)
        all_parses = _parse_penman_file(text, path, prediction_count)
        parses = [all_parses[item.index] for item in items]
        source = f"parses={sha256(text.encode()).hexdigest()[:12]}"
    shared_count = triple_count = 0
    for item, graph in zip(items, parses, strict=True):
        expected = normalize_triples(penman.decode(item.graph.amr, noop_model))
        # An empty prediction scores zero, although a parser may return a graph for it.
        actual = normalize_triples(graph if item.prediction.raw.strip() else penman.Graph())
        shared_count += count_shared_triples(actual, expected)
        triple_count += len(actual) + len(expected)
    return Scores({"m": 100 * 2 * shared_count / triple_count}, f"smatch=exact,{source}")


def _parse_penman_file(text: str, path: Path, prediction_count: int) -> list[penman.Graph]:
    """Return the graphs in `text`. Raise `UserError` unless each prediction has one."""
    try:
        graphs = penman.loads(text, noop_model)
    except penman.DecodeError as error:
        raise UserError(f"{path}, line {error.lineno}: not PENMAN: {error.message}") from error
    except RecursionError as error:
        raise UserError(f"{path}: a graph is nested too deeply") from error
    if len(graphs) != prediction_count:
        raise UserError(
            f"{path} has {len(graphs):,} readable graphs for {prediction_count:,} predictions; "
            "write () where the parser failed"
        )
    return graphs
