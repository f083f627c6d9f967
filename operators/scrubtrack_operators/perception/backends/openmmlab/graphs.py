"""Recording a network's kernels as a CUDA graph, which one call then launches."""

from collections.abc import Callable

import torch
from torch import Tensor

Function = Callable[[Tensor], Tensor]
# Runs the function on what its input holds by then. The next replay overwrites the output.
Replay = Callable[[], Tensor]
Recorder = Callable[[Function, Tensor], Replay]


def recorder_for(device: torch.device) -> Recorder | None:
    return _CudaRecorder(device) if device.type == "cuda" else None


class _CudaRecorder:
    """Its graphs share their memory, since they run one at a time and each output is copied."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._stream = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
        self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, function: Function, images: Tensor) -> Replay:
        graph, usual = torch.cuda.CUDAGraph(), torch.cuda.current_stream(self._device)
        self._stream.wait_stream(usual)
        # Entered here too, since a capture that fails does not put the usual stream back.
        with torch.cuda.stream(self._stream):
            function(images)  # Libraries set up for each stream, which they can't during a capture.
            # A decoder's thread may be calling CUDA meanwhile, which "global" would forbid.
            with torch.cuda.graph(
                graph, pool=self._pool, stream=self._stream, capture_error_mode="thread_local"
            ):
                output = function(images)
        usual.wait_stream(self._stream)

        def replay() -> Tensor:
            graph.replay()
            return output

        return replay
