"""Writes the blank rating sheets, the instructions and the answer key."""

import csv
import random
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

import penman

from g2t_core.errors import UserError
from g2t_core.graph import Graph
from g2t_platform.ratings.answer_key import (
    CRITERIA,
    MAX_RATING,
    MIN_RATING,
    SHEETS_DIRECTORY,
    AnswerKey,
    RatedText,
)
from g2t_platform.reports.csv_format import escape_formula
from g2t_platform.selection.system_outputs import SystemOutputs

T = TypeVar("T")

_INSTRUCTIONS = f"""Each row has a graph and a text that is meant to describe it.
Rate every text from {MIN_RATING} (worst) to {MAX_RATING} (best) on each of these:

{{criteria}}

Work alone, leave the id column as it is, and save the sheet as CSV or xlsx.
"""
_ID_LETTERS = "bcdfghjkmnpqrstvwxz"
"""Has no digits or vowels, so that no spreadsheet parses an id as a number, a date or a word."""


def write_sheets(
    systems: Sequence[SystemOutputs],
    output_directory: Path,
    graph_count: int,
    rater_count: int,
    seed: int,
) -> AnswerKey:
    """Write a study of `graph_count` sampled graphs to `output_directory`, and return its key.

    Every rater's sheet has the same texts, in a different random order.

    Raises:
        UserError: A system is named twice, or `output_directory` is not empty or not writable.
    """
    if len({system.name for system in systems}) < len(systems):
        raise UserError("the same system is named twice")
    examples = systems[0].examples
    sample = random.Random(seed).sample(range(len(examples)), min(graph_count, len(examples)))
    text_groups = [
        _collect_texts(systems, graph_index, sample_index)
        for sample_index, graph_index in enumerate(sample)
    ]
    # Seed with the content, so that a sheet from another study has unknown ids.
    rng = random.Random(repr(text_groups))
    id_groups = [["".join(rng.choices(_ID_LETTERS, k=9)) for _ in group] for group in text_groups]
    entries = dict(zip(chain(*id_groups), chain(*text_groups), strict=True))
    key = AnswerKey({system.name: system.origin for system in systems}, entries)
    rows_by_id = {
        row_id: (row_id, _format_graph(examples[entry.graph].graph), entry.text)
        for row_id, entry in entries.items()
    }
    criteria = "\n".join(f"{name.title()}: {question}" for name, question in CRITERIA.items())
    instructions = _INSTRUCTIONS.format(criteria=criteria)
    sheets_directory = output_directory / SHEETS_DIRECTORY
    try:
        if output_directory.exists() and any(output_directory.iterdir()):
            raise UserError(
                f"{output_directory} is not empty and may contain ratings; use a new directory"
            )
        sheets_directory.mkdir(parents=True)
        key.save(output_directory)
        (output_directory / "instructions.txt").write_text(instructions, "utf-8")
        for rater_number in range(1, rater_count + 1):
            # Keep the texts of a graph adjacent, so that the rater reads each graph only once.
            rows = [
                rows_by_id[row_id]
                for group in _shuffle_copy(id_groups, rng)
                for row_id in _shuffle_copy(group, rng)
            ]
            _write_sheet(sheets_directory / f"rater-{rater_number}.csv", rows)
    except OSError as error:
        raise UserError(f"cannot write to {output_directory}: {error.strerror}") from error
    return key


def _collect_texts(
    systems: Sequence[SystemOutputs], graph_index: int, sample_index: int
) -> list[RatedText]:
    """Return the distinct texts that `systems` generated for one graph.

    `sample_index` selects the seed in rotation, so that the ratings cover all runs of a system.
    """
    systems_by_text: dict[str, list[str]] = {}
    for system in systems:
        run = system.runs[sample_index % len(system.runs)]
        systems_by_text.setdefault(run[graph_index], []).append(system.name)
    return [RatedText(graph_index, names, text) for text, names in systems_by_text.items()]


def _shuffle_copy(items: list[T], rng: random.Random) -> list[T]:
    """Return a shuffled copy of `items`."""
    return rng.sample(items, len(items))


def _format_graph(graph: Graph) -> str:
    """Return `graph` as raters see it: in PENMAN notation, or with one triple per line."""
    if graph.amr:
        return penman.format(penman.parse(graph.amr))
    linked_entities = set(Graph(graph.triples).names)
    isolated_entities = [name for name in graph.entities if name not in linked_entities]
    lines = [graph.title, *map(" | ".join, graph.triples), *isolated_entities]
    return "\n".join(filter(None, lines))


def _write_sheet(path: Path, rows: list[tuple[str, str, str]]) -> None:
    """Write a CSV sheet with the id, graph and text in `rows`, and empty rating columns."""
    # Excel reads a CSV file as UTF-8 only if it has a byte order mark.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "graph", "text", *map(str.title, CRITERIA)])
        for row in rows:
            writer.writerow([*map(escape_formula, row), *[""] * len(CRITERIA)])
