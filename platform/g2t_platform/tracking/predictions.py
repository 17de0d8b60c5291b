"""Builds the MLflow table of a trial's predictions, with each graph's input and references."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from g2t_core.graph import Example, Graph
from g2t_platform.results.evaluation_split import load_evaluation_split
from g2t_platform.results.trial_record import TrialRecord
from g2t_platform.storage import Storage


@dataclass(frozen=True)
class PredictionTable:
    """Identifies the predictions of `trial` for `split`, which are read only if they are logged."""

    trial: TrialRecord
    split: str
    has_examples: bool
    """Whether storage has the split's graphs. Format version 1 stored dev only without test."""

    @property
    def version(self) -> str:
        """Changes whenever the table's content changes."""
        return f"{self.trial.get_predictions_key(self.split)} {self.has_examples}"


class PredictionTableRenderer:
    """Renders tables from storage, and reads each split's graphs once."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._examples_by_split: dict[tuple[str, str], Sequence[Example]] = {}

    def render_table(self, table: PredictionTable) -> str:
        """Return `table` in the JSON format of `mlflow.log_table`. Graphs are numbered from 1."""
        content = self._storage.read(table.trial.get_predictions_key(table.split)) or b""
        predictions = content.decode().split("\n")[:-1]
        examples = self._load_examples(table) if table.has_examples else ()
        rows = [
            [index + 1, *(_format_example(examples[index]) if examples else ()), prediction]
            for index, prediction in zip(
                table.trial.result.rows.get(table.split, ()), predictions, strict=False
            )
        ]
        columns = ["graph", *(["input", "references"] if examples else ()), "prediction"]
        return json.dumps({"columns": columns, "data": rows}, ensure_ascii=False)

    def _load_examples(self, table: PredictionTable) -> Sequence[Example]:
        """Return all examples of the table's split, or none if it is not stored."""
        key = (table.trial.provenance.data.fingerprint, table.split)
        if key not in self._examples_by_split:
            split = load_evaluation_split(self._storage, *key)
            self._examples_by_split[key] = split.examples if split else ()
        return self._examples_by_split[key]


def _format_example(example: Example) -> tuple[str, str]:
    """Return the cells `input` and `references` of `example`."""
    texts = example.texts
    if len(texts) > 1:
        texts = tuple(f"[{number}] {text}" for number, text in enumerate(texts, start=1))
    return _format_graph(example.graph), "\n".join(texts)


def _format_graph(graph: Graph) -> str:
    r"""Return the PENMAN of an AMR, or else the title, triples and unconnected entities.

    >>> _format_graph(Graph((("Ada", "born in", "Oslo"),), entities=("Ada", "Bergen")))
    '(Ada | born in | Oslo)\n(Bergen)'
    """
    if graph.amr:
        return graph.amr
    connected_names = set(Graph(graph.triples).names)
    lines = [graph.title] if graph.title else []
    lines += [f"({' | '.join(triple)})" for triple in graph.triples]
    lines += [f"({name})" for name in graph.entities if name not in connected_names]
    return "\n".join(lines)
