"""Generates any number of distinct graphs from the bundled sample, in each file format."""

import csv
import io
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from random import Random
from urllib.parse import quote
from xml.sax.saxutils import escape

from g2t_core.data.records import to_record
from g2t_core.graph import Example, Graph
from g2t_platform import datasets

_BASE = "http://example.org/"
_COMMENT = "<http://www.w3.org/2000/01/rdf-schema#comment>"


def generate_examples(count: int) -> Iterator[Example]:
    """Yield `count` examples. Each has a numbered first entity, so that no cache can hold it."""
    sample = cycle(datasets.load_corpus("sample").get_split("train"))
    for index, example in enumerate(islice(sample, count)):
        old_name = example.graph.names[0]
        new_name = f"{old_name} {index}"
        triples = [
            (
                new_name if head == old_name else head,
                relation,
                new_name if tail == old_name else tail,
            )
            for head, relation, tail in example.graph.triples
        ]
        yield Example(
            Graph(tuple(triples)), tuple(t.replace(old_name, new_name) for t in example.texts)
        )


def generate_predictions(references: list[Example], seed: int) -> list[str]:
    """Return each example's first reference with a fifth of its words dropped."""
    draw = Random(seed).random
    return [" ".join(w for w in example.texts[0].split() if draw() > 0.2) for example in references]


def _format_csv(example: Example) -> str:
    rows = io.StringIO()
    csv.writer(rows).writerows(
        (example.graph.names[0], *t, example.texts[0]) for t in example.graph.triples
    )
    return rows.getvalue()


def _format_rdf_facts(example: Example, relation: str) -> list[str]:
    """Return the predicates and objects of one subject, as RDF readers make a graph of each."""
    facts = [(relation.format(quote(r)), tail) for _, r, tail in example.graph.triples]
    facts += [(_COMMENT, text) for text in example.texts]
    return [f"{predicate} {json.dumps(value)}" for predicate, value in facts]


def _format_turtle(example: Example) -> str:
    return (
        f":{quote(example.graph.names[0])} "
        + " ;\n  ".join(_format_rdf_facts(example, ":{}"))
        + " .\n"
    )


def _format_n_triples(example: Example) -> str:
    subject = f"<{_BASE}{quote(example.graph.names[0])}>"
    return "".join(f"{subject} {fact} .\n" for fact in _format_rdf_facts(example, f"<{_BASE}{{}}>"))


def _format_penman(example: Example) -> str:
    roles = (
        f"\n  :op{i} (r{i} / {quote(relation)} :ARG0 {json.dumps(head)} :ARG1 {json.dumps(tail)})"
        for i, (head, relation, tail) in enumerate(example.graph.triples, start=1)
    )
    return f"# ::snt {example.texts[0]}\n(a / and{''.join(roles)})\n\n"


def _format_webnlg(example: Example) -> str:
    triples = "".join(f"<mtriple>{escape(' | '.join(t))}</mtriple>" for t in example.graph.triples)
    texts = "".join(f"<lex>{escape(text)}</lex>" for text in example.texts)
    return f"<entry><modifiedtripleset>{triples}</modifiedtripleset>{texts}</entry>\n"


def _format_jointgt(example: Example) -> str:
    entries = ([head, head, [link]] for head, *link in example.graph.triples)
    return json.dumps({"kbs": dict(enumerate(entries)), "text": example.texts})


@dataclass(frozen=True)
class FileFormat:
    """How to write a file: its suffix, one record, and the text around the records."""

    suffix: str
    format_record: Callable[[Example], str]
    opening: str = ""
    separator: str = ""
    closing: str = ""


FORMATS = {
    "CSV": FileFormat(".csv", _format_csv, "id,head,relation,tail,text\r\n"),
    "JSON Lines": FileFormat(".jsonl", lambda example: json.dumps(to_record(example)) + "\n"),
    "Turtle": FileFormat(".ttl", _format_turtle, f"@prefix : <{_BASE}> .\n"),
    "N-Triples": FileFormat(".nt", _format_n_triples),
    "PENMAN": FileFormat(".amr", _format_penman),
    "WebNLG XML": FileFormat(
        ".xml", _format_webnlg, "<benchmark><entries>", "", "</entries></benchmark>"
    ),
    "JointGT JSON": FileFormat(".json", _format_jointgt, "[", ",\n", "]"),
}


def write_graph_file(name: str, count: int, directory: Path) -> Path:
    """Write `count` graphs in the format `name` to `directory`, and return the file's path."""
    file_format = FORMATS[name]
    path = directory / f"graphs{file_format.suffix}"
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(file_format.opening)
        for index, example in enumerate(generate_examples(count)):
            file.write(
                (file_format.separator if index else "") + file_format.format_record(example)
            )
        file.write(file_format.closing)
    return path
