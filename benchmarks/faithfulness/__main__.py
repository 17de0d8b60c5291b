"""`python -m benchmarks.faithfulness MODEL [FILE ...]` compares the two modes of `generate`.

It measures a sample of a dataset, generated graphs in new domains, and the graphs of each FILE.
"""

import argparse
import json
import re
from collections.abc import Sequence
from pathlib import Path
from time import process_time

from benchmarks.faithfulness.domains import generate_domain_graphs
from benchmarks.faithfulness.string_check import list_added_numbers, list_missing_values
from benchmarks.utils import print_header, print_row
from g2t_core.checking.rules import check_rules
from g2t_core.data.readers import read_examples
from g2t_core.decoding.description import Description
from g2t_core.decoding.generator import Generator
from g2t_core.graph import Example
from g2t_core.metrics import compute_corpus_bleu
from g2t_core.training.evaluation import sample_indices
from g2t_platform import datasets

HEADER = (
    *("Graphs", "Texts", "Values", "Omitted (rules)", "Omitted (strict)", "Added (rules)"),
    *("Added numbers (strict)", "Cut off", "Template facts", "Facts per sentence", "BLEU", "CPU s"),
)
_SENTENCE_BREAK = re.compile(r"(?<=[^A-Z][.!?]) (?=[A-Z\d])")


def summarize_descriptions(
    examples: Sequence[Example], descriptions: Sequence[Description]
) -> list[object]:
    """Return the cells of `HEADER` from `Values` to `BLEU`."""
    graphs = [example.graph for example in examples]
    texts = [description.text for description in descriptions]
    all_findings = list(map(check_rules, graphs, texts))
    fact_count = sum(len(graph.triples) for graph in graphs)
    stated_count = fact_count - sum(len(findings.omitted_facts) for findings in all_findings)
    sentence_count = sum(len(_SENTENCE_BREAK.split(text)) for text in texts)
    has_references = all(example.texts for example in examples)
    return [
        sum(len(graph.names) for graph in graphs),
        sum(len(findings.omitted_values) for findings in all_findings),
        sum(map(len, map(list_missing_values, graphs, texts))),
        sum(len(findings.unsupported_values) for findings in all_findings),
        sum(map(len, map(list_added_numbers, graphs, texts))),
        sum(description.is_truncated for description in descriptions),
        f"{sum(len(description.template_facts) for description in descriptions) / fact_count:.1%}",
        f"{stated_count / sentence_count:.2f}",
        f"{compute_corpus_bleu(texts, examples):.2f}" if has_references else "",
    ]


def compare_modes(
    generator: Generator, name: str, examples: Sequence[Example]
) -> list[dict[str, object]]:
    """Print a row for each mode and for the references, and return a record for each graph."""
    graphs = [example.graph for example in examples]
    label = f"{name} ({len(graphs)})"
    records: list[dict[str, object]] = [{"set": name, "triples": g.triples} for g in graphs]
    for mode, faithful in (("raw", False), ("faithful", True)):
        start_time = process_time()
        descriptions = generator.describe(graphs, faithful=faithful)
        seconds = process_time() - start_time
        print_row(label, mode, *summarize_descriptions(examples, descriptions), f"{seconds:.1f}")
        for record, description in zip(records, descriptions, strict=True):
            record[mode] = description.text
    if all(example.texts for example in examples):
        references = [Description(example.texts[0], None, (), False) for example in examples]
        print_row(label, "references", *summarize_descriptions(examples, references)[:-1], "", "")
    return records


def main() -> None:
    """Print the comparison as a Markdown table."""
    parser = argparse.ArgumentParser("python -m benchmarks.faithfulness", description=__doc__)
    parser.add_argument("model", help="a model directory")
    parser.add_argument("files", nargs="*", type=Path, help="files of further graphs")
    parser.add_argument("--data", default="webnlg_v2")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--limit", type=int, default=400, help="graphs from the dataset")
    parser.add_argument("--output", type=Path, help="a JSON Lines file for the generated texts")
    arguments = parser.parse_args()
    split = datasets.load_corpus(arguments.data, [arguments.split]).get_split(arguments.split)
    examples_by_name = {
        arguments.data: [split[row] for row in sample_indices(len(split), arguments.limit)],
        "new domains": [*map(Example, generate_domain_graphs(arguments.split))],
        **{path.name: list(read_examples(path)) for path in arguments.files},
    }
    generator = Generator.load(arguments.model)
    generator.generate([split[0].graph], faithful=True)  # Excludes lazy imports from the times.
    print_header(*HEADER)
    records = [
        record
        for name, examples in examples_by_name.items()
        for record in compare_modes(generator, name, examples)
    ]
    if arguments.output:
        lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        arguments.output.write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    main()
