"""`python -m benchmarks.pruning MODEL ...` measures what gates prune, and its effect on the loss.

Everything is measured under teacher forcing, on the first text of a sample of dev graphs.
"""

import argparse
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from benchmarks.utils import print_header, print_row
from g2t_core.data.batch import GraphBatch, TextBatch
from g2t_core.decoding.generator import Generator
from g2t_core.graph.linearize import NO_INDEX
from g2t_core.models.dgp import is_pruned
from g2t_core.models.ops import MASKED
from g2t_core.models.seq2seq import Seq2Seq
from g2t_core.training.evaluation import sample_indices
from g2t_platform import datasets

GRAPH_COUNT = 512
BATCH_SIZE = 16
Batches = list[tuple[GraphBatch, TextBatch]]


def build_dev_batches(generator: Generator, data: str) -> Batches:
    """Return batches of a fixed sample of the dev split of `data`."""
    dev = datasets.load_corpus(data, ["dev"]).get_split("dev")
    codec = generator.codec
    pairs = [
        (codec.encode(example.graph), codec.encode_texts(example.graph, example.texts)[0])
        for example in (dev[row] for row in sample_indices(len(dev), GRAPH_COUNT))
    ]
    pairs.sort(key=lambda pair: len(pair[0].ids))  # Adjacent graphs get similar sizes.
    device = generator.model.device
    groups = (
        zip(*pairs[start : start + BATCH_SIZE], strict=True)
        for start in range(0, len(pairs), BATCH_SIZE)
    )
    return [
        (
            GraphBatch.from_sources(sources, device),
            TextBatch.from_targets(targets, codec.start, device),
        )
        for sources, targets in groups
    ]


def compute_pruned_fractions(model: Seq2Seq, batches: Batches) -> Iterator[float]:
    """Return the pruned fraction of all nodes, and of the only sources of the next token."""
    all_flags = []
    needed_flags = []
    for graphs, texts in batches:
        _, log_gates = model.teacher_force(graphs, texts)
        assert log_gates is not None
        real = texts.packing.mask[..., None] & graphs.packing.mask[:, None]
        is_next = (
            graphs.packing.pad(graphs.ids)[:, None] == texts.packing.pad(texts.labels)[..., None]
        )
        is_next &= real & (graphs.entity != NO_INDEX)[:, None]
        all_flags.append(is_pruned(log_gates)[real])
        needed_flags.append(is_pruned(log_gates)[is_next & (is_next.sum(-1, keepdim=True) == 1)])
    return (float(torch.cat(flags).float().mean()) for flags in (all_flags, needed_flags))


def compute_modified_loss(
    model: Seq2Seq, batches: Batches, module: nn.Module, modify: Callable[[Tensor], Tensor]
) -> float:
    """Return the loss per token with `modify` applied to the output of `module`."""
    with module.register_forward_hook(lambda _, __, output: modify(output)):
        nll = sum(float(model(*batch).nll) for batch in batches)
    return nll / sum(len(texts.labels) for _, texts in batches)


def shuffle_gates(log_gates: Tensor) -> Tensor:
    """Assign the same gates to random nodes. Padding stays last."""
    order = (torch.rand_like(log_gates) + (log_gates < MASKED / 2)).argsort(-1)
    return log_gates.gather(-1, order)


@torch.inference_mode()
def main() -> None:
    """Print a row for each model."""
    parser = argparse.ArgumentParser("python -m benchmarks.pruning", description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--data", default="webnlg_v2")
    arguments = parser.parse_args()
    print_header(
        "Model", "Pruned", "Pruned, of needed", "Loss", "Gates shuffled", "Head blind", "No head"
    )
    for directory in arguments.models:
        torch.manual_seed(0)
        generator = Generator.load(directory)
        model = generator.model.eval()
        batches = build_dev_batches(generator, arguments.data)
        if not (isinstance(model, Seq2Seq) and model.head and model.head.gate):
            raise SystemExit(f"error: {directory} has no gates on a pre-trained backbone")
        modifications: list[tuple[Any, Callable[[Tensor], Tensor]]] = [
            (model.head.output, lambda x: x),
            (model.head.gate, shuffle_gates),
            (model.head.from_node, lambda nodes: nodes.roll(1, 0)),
            (model.head.output, torch.zeros_like),
        ]
        print_row(
            directory,
            *(f"{fraction:.1%}" for fraction in compute_pruned_fractions(model, batches)),
            *(f"{compute_modified_loss(model, batches, *modify):.3f}" for modify in modifications),
        )


if __name__ == "__main__":
    main()
