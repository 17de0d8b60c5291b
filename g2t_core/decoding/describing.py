"""Implements `Generator.describe` and `iter_descriptions`: the mode, the stream and the warnings.

No stage of a trial runs this module, so it is in no stage's hash.
"""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from g2t_core.decoding.beam import DecodeConfig
from g2t_core.decoding.description import Description, TextChecker
from g2t_core.decoding.faithful import describe_faithfully
from g2t_core.decoding.inputs import coerce_graphs
from g2t_core.errors import UserError, look_up_name, validate_setting
from g2t_core.graph import Graph
from g2t_core.graph.partition import partition_graph
from g2t_core.serialization import to_dict

if TYPE_CHECKING:
    from g2t_core.decoding.generator import Generator

WINDOW_SIZE = 2048
"""How many graphs of a stream are read ahead, to be sorted by length."""
_ACCEPTED_TYPES = {int: Integral, float: Real}
log = logging.getLogger(__name__)


def describe_inputs(
    generator: "Generator",
    inputs: Any,
    raw: bool,
    faithful: bool | None,
    entailment: bool,
    decode_settings: Mapping[str, Any],
) -> list[Description]:
    """Return the result of `Generator.describe`."""
    if raw and faithful:
        raise UserError("raw=True and faithful=True exclude each other")
    faithful = _resolve_mode(generator, False if raw else faithful)
    generator = _override_settings(generator, decode_settings)
    graphs = coerce_graphs(inputs, generator.manifest.read_config)
    checker = load_entailment_checker(str(generator.model.device)) if entailment else None
    descriptions = list(generator.iter_descriptions(graphs, faithful=faithful, checker=checker))
    _warn_about_findings(descriptions)
    return descriptions


def iter_descriptions(
    generator: "Generator",
    graphs: Iterable[Graph],
    faithful: bool | None,
    truncate: bool,
    checker: TextChecker | None,
    first_number: int,
) -> Iterator[Description]:
    """Yield the results of `Generator.iter_descriptions`."""
    if truncate and faithful:
        raise UserError("faithful generation states every fact, so it cannot truncate graphs")
    faithful = _resolve_mode(generator, False if truncate else faithful)
    graphs = iter(graphs)
    while window := list(islice(graphs, WINDOW_SIZE)):
        if faithful:
            yield from describe_faithfully(generator, window, checker)
        else:
            yield from _describe_plainly(generator, window, truncate, checker, first_number)
        first_number += len(window)


def _resolve_mode(generator: "Generator", faithful: bool | None) -> bool:
    """Return `faithful` or, for None, the model's default. Warn once if that default is false."""
    if faithful is not None:
        return faithful
    states_values = generator.manifest.states_values
    if states_values or generator.config.faithful:
        return True
    if not generator.has_reported_mode:
        generator.has_reported_mode = True
        log.warning(
            "using plain beam search, which can omit facts, because %s; choose with --faithful or "
            "--raw (in Python, faithful=True or raw=True)",
            "the model does not record whether its training texts stated their graphs' values"
            if states_values is None
            else "the model's training texts were not statements of their graphs' values",
        )
    return False


def _override_settings(generator: "Generator", settings: Mapping[str, Any]) -> "Generator":
    """Return a generator for the same model, with the `decode.*` values in `settings`."""
    defaults = to_dict(DecodeConfig())
    values = to_dict(generator.config)
    for key, value in settings.items():
        expected_type = type(look_up_name("decoding setting", key, defaults))
        is_valid = isinstance(value, _ACCEPTED_TYPES.get(expected_type, expected_type))
        validate_setting(is_valid, f"decode.{key}", value, f"of type {expected_type.__name__}")
        values[key] = expected_type(value)
    decode = to_dict(DecodeConfig(**values))
    return replace(generator, manifest=replace(generator.manifest, decode=decode))


@cache
def load_entailment_checker(device: str) -> TextChecker:
    """Load the default entailment model onto `device`, once in a process."""
    from g2t_core.checking.entailment import EntailmentChecker

    return EntailmentChecker(device=device)


def _describe_plainly(
    generator: "Generator",
    graphs: Sequence[Graph],
    truncate: bool,
    checker: TextChecker | None,
    first_number: int,
) -> list[Description]:
    """Return the best beam of each graph. Warnings number the graphs from `first_number`."""
    parts_by_graph = [
        [graph] if truncate else partition_graph(graph, generator.is_within_token_limit)
        for graph in graphs
    ]
    all_predictions = iter(
        generator.search_beams([part for parts in parts_by_graph for part in parts])
    )
    descriptions = []
    truncated_numbers = []
    empty_numbers = []
    for number, parts in enumerate(parts_by_graph, first_number):
        texts, truncation_flags = zip(*islice(all_predictions, len(parts)), strict=True)
        text = " ".join(filter(None, texts))
        descriptions.append(Description(text, None, (), any(truncation_flags)))
        if not all(texts):
            empty_numbers.append(number)
        elif any(truncation_flags):
            truncated_numbers.append(number)
    max_tokens = generator.config.max_tokens
    _warn_about_texts(truncated_numbers, f"an unfinished text (decode.max_tokens={max_tokens})")
    _warn_about_texts(empty_numbers, "an empty text")
    if checker is None:
        return descriptions
    all_findings = checker.check_texts(graphs, [description.text for description in descriptions])
    return [
        replace(description, findings=findings)
        for description, findings in zip(descriptions, all_findings, strict=True)
    ]


def _warn_about_findings(descriptions: Sequence[Description]) -> None:
    """Log one warning for the texts that have findings, with the problems of the first."""
    problems_by_number = {
        number: description.findings.list_problems()
        for number, description in enumerate(descriptions, 1)
        if description.findings and not description.findings.is_clean
    }
    if problems_by_number:
        number, problems = next(iter(problems_by_number.items()))
        message = "the check flags the text of %d graph(s), first of graph %d: %s"
        log.warning(message, len(problems_by_number), number, "; ".join(problems))


def _warn_about_texts(numbers: Sequence[int], problem: str) -> None:
    """Log one warning for the graphs `numbers`, if there are any."""
    if numbers:
        message = "the model wrote %s for %d graph(s), first for graph %d"
        log.warning(message, problem, len(numbers), numbers[0])
