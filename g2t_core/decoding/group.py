"""Decodes the same graphs with several models, in one batch where they share a frozen backbone."""

from collections.abc import Sequence

from g2t_core.decoding.batches import Prediction, ProgressCallback, search_in_batches
from g2t_core.decoding.generator import Generator
from g2t_core.graph import Graph
from g2t_core.models.group_search import GroupSearchModel
from g2t_core.models.seq2seq import Seq2Seq
from g2t_core.models.stacking import can_stack_models, stack_models


def search_group_beams(
    generators: Sequence[Generator],
    graphs: Sequence[Graph],
    on_progress: ProgressCallback = lambda fraction: None,
) -> list[list[Prediction]]:
    """Return each generator's `search_beams(graphs)`."""
    predictions: dict[int, list[Prediction]] = {}
    for indices in _partition_generators(generators):

        def report_progress(fraction: float, member_count: int = len(indices)) -> None:
            """Convert the progress of these members to that of all `generators`."""
            on_progress((len(predictions) + fraction * member_count) / len(generators))

        members = [generators[index] for index in indices]
        if len(members) == 1:
            predictions[indices[0]] = members[0].search_beams(graphs, report_progress)
        else:
            results = _search_stacked(members, graphs, report_progress)
            predictions.update(zip(indices, results, strict=True))
    return [predictions[index] for index in range(len(generators))]


def _partition_generators(generators: Sequence[Generator]) -> list[list[int]]:
    """Return the indices of `generators`, in lists that can each be decoded as one batch."""
    partitions: list[list[int]] = []
    for index, generator in enumerate(generators):
        for indices in partitions:
            if all(_can_share_batch(generators[other], generator) for other in indices):
                indices.append(index)
                break
        else:
            partitions.append([index])
    return partitions


def _can_share_batch(first: Generator, second: Generator) -> bool:
    """Return whether two generators can be decoded in one batch."""
    config = first.config
    return (
        second.codec is first.codec
        and second.config == config
        # Stacked layers have no int8 or bf16 kernels on a CPU.
        and (config.precision == "fp32" or first.model.device.type != "cpu")
        and can_stack_models(first.model, second.model)
    )


def _search_stacked(
    generators: Sequence[Generator], graphs: Sequence[Graph], on_progress: ProgressCallback
) -> list[list[Prediction]]:
    """Return each member's predictions, from batches that hold each graph once per member."""
    first = generators[0]
    member_count = len(generators)
    stacked = stack_models([generator.model for generator in generators])
    assert isinstance(stacked, Seq2Seq)
    model = GroupSearchModel(stacked, member_count).eval()
    members = search_in_batches(model, first.codec, first.config, graphs, on_progress, member_count)
    return [[best for (best,) in member] for member in members]
