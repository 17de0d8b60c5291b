"""Replays a forward and backward pass as a CUDA graph, with one graph per set of input shapes."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from g2t_core.data.group_batch import Arrays, copy_arrays

MAX_GRAPH_COUNT = 128
"""Further shapes run eagerly, so that the graphs' own memory is bounded."""

StepFunction = Callable[[Mapping[str, Tensor]], Tensor]
Replay = Callable[[], Tensor]


class _CapturedStep(NamedTuple):
    """A graph, and the tensors that it reads its inputs from."""

    inputs: dict[str, Tensor]
    replay: Replay


class CudaGraphRecorder:
    """Captures CUDA graphs that share one memory pool, and so must not run concurrently."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._stream = torch.cuda.Stream(device)
        self._pool: Any = torch.cuda.graph_pool_handle()

    def run_and_capture(self, function: Callable[[], Tensor]) -> tuple[Tensor, Replay]:
        """Run `function` once, and return its result and a function that replays its kernels."""
        with torch.cuda.device(self._device):
            # The eager run also initialises the libraries for the stream of the capture.
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                result = function()
            torch.cuda.synchronize()
            graph = torch.cuda.CUDAGraph()
            # Other threads, such as NCCL's watchdog, may call CUDA during the capture.
            with torch.cuda.graph(graph, self._pool, self._stream, "thread_local"):
                output = function()

        def replay() -> Tensor:
            """Replay the graph, and copy its output, which another graph may overwrite."""
            graph.replay()
            return output.clone()

        return result, replay


def create_recorder(device: torch.device) -> CudaGraphRecorder | None:
    """Return a recorder for `device`, or None if it has no graphs."""
    return CudaGraphRecorder(device) if device.type == "cuda" else None


class StepCache:
    """Runs a step eagerly the first time that it has certain shapes, and replays it afterwards."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._recorder = create_recorder(device)
        self._steps: dict[tuple[tuple[int, ...], ...], _CapturedStep] = {}

    def run_step(self, function: StepFunction, arrays: Arrays) -> Tensor:
        """Return `function` of `arrays` as tensors.

        Args:
            function: Its operators may depend only on the shapes of `arrays`. Every other tensor
                that it reads or updates must keep its address.
        """
        shapes = tuple(array.shape for array in arrays.values())
        if step := self._steps.get(shapes):
            for name, tensor in step.inputs.items():
                source = torch.from_numpy(arrays[name])
                tensor.copy_(source.pin_memory() if tensor.is_cuda else source, non_blocking=True)
            return step.replay()
        inputs = copy_arrays(arrays, self._device)
        if self._recorder is None or len(self._steps) >= MAX_GRAPH_COUNT:
            return function(inputs)
        result, replay = self._recorder.run_and_capture(lambda: function(inputs))
        self._steps[shapes] = _CapturedStep(inputs, replay)
        return result

    def clear_graphs(self) -> None:
        """Free the graphs and their memory pool."""
        self._steps.clear()
        self._recorder = create_recorder(self._device)
