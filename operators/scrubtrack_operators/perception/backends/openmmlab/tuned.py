"""A torch network as a GPU runs it best, with its pictures and its output on the device.

Each way of going faster is checked against the plain module, and given up if it fails or differs.
"""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar, cast

import torch
from torch import Tensor

from scrubtrack_operators.perception import agreement
from scrubtrack_operators.perception.backends.openmmlab import graphs
from scrubtrack_operators.perception.backends.openmmlab.runner import Runner
from scrubtrack_operators.perception.imaging.tensors import imaging_on, padded_size
from scrubtrack_operators.perception.network import Network, Note
from scrubtrack_operators.perception.settings import PerceptionSettings

N = TypeVar("N", bound=Network)

# torch stops compiling after 8 shapes, and batches of up to 128 crops come in 19.
_MOST_SHAPES = 256
# As a share of the largest output. Other kernels round otherwise, and in 16 bits that shows.
_TOLERANCE = {torch.float32: agreement.TOLERANCE, torch.float16: 0.03}


def on_device(network: N, settings: PerceptionSettings, device: str, note: Note) -> N:
    """`network`, which is loaded on `device`, in the fastest form that gives the same output."""
    from mmcv.cnn import fuse_conv_bn

    def forward(module: torch.nn.Module, dtype: torch.dtype, compiled: bool) -> TunedModule:
        return TunedModule(module, dtype, lambda text: note(f"{network.name} {text}"), compiled)

    module = cast(Runner, network.forward).module
    with _exact_floats(benchmark=False):
        expected = agreement.sample_output(network)
    network = replace(network, max_batch=None, imaging=imaging_on(device))
    folded = fuse_conv_bn(copy.deepcopy(module))
    if agreement.agrees(replace(network, forward=forward(folded, torch.float32, False)), expected):
        module = folded
    words = network.device.removesuffix(")")
    halved = _in_16_bits(module, network, note) if settings.precision == "half" else None
    if halved is None:
        full = forward(module, torch.float32, settings.compile)
        return replace(network, forward=full, device=f"{words}, float32)")
    return replace(
        network,
        forward=forward(module, torch.float32, False),
        half_forward=forward(halved, torch.float16, settings.compile),
        device=f"{words}, float16 or float32)",
    )


@torch.no_grad()
def _in_16_bits(module: torch.nn.Module, network: Network, note: Note) -> torch.nn.Module | None:
    """A copy, unless its layers mix in 32-bit tensors of their own, as mmpose's Swin does."""
    halved = copy.deepcopy(module).half()
    try:
        halved(next(halved.parameters()).new_zeros(1, 3, *network.size[::-1]))
    except RuntimeError as error:
        note(f"{network.name} can't run in 16 bits: {_briefly(error)}")
        return None
    return halved


class TunedModule:
    """Pads each batch to one of a few shapes. From a shape's second use, it replays a CUDA graph
    in place of launching hundreds of kernels one by one."""

    def __init__(
        self, module: torch.nn.Module, dtype: torch.dtype, note: Note, compiled: bool
    ) -> None:
        self.module = module.to(dtype=dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._dtype, self._note = dtype, note
        self._record = graphs.recorder_for(next(module.parameters()).device)
        self._seen: set[tuple[int, ...]] = set()
        self._graphs: dict[tuple[int, ...], tuple[Tensor, graphs.Replay]] = {}
        self._run: graphs.Function = self.module
        if compiled:
            torch._dynamo.config.cache_size_limit = _MOST_SHAPES
            self._run = torch.compile(self.module, dynamic=False)

    @torch.no_grad()
    def __call__(self, images: Tensor) -> Tensor:
        count = len(images)
        shape = (padded_size(count), *images.shape[1:])
        batch, replay = self._graphs.get(shape) or (self._zeros(shape, images.device), None)
        batch[:count] = images  # A graph's spare rows keep earlier pictures, which do no harm.
        if replay:
            output = replay()
        else:
            with _exact_floats(benchmark=True):
                output = self._run_and_prepare(batch)
        # A copy, because a graph writes each call's output over the last.
        return output[:count].to(torch.float32, copy=True)

    def _run_and_prepare(self, batch: Tensor) -> Tensor:
        shape = tuple(batch.shape)
        if shape not in self._seen:
            output: Tensor = self.module(batch)
            if self._run is not self.module and output.isfinite().all():
                self._check_compiled(batch, output)
            self._seen.add(shape)
            return output
        output = self._run(batch)
        if self._record and output.isfinite().all():
            self._add_graph(self._record, batch, output)
        return output

    def _check_compiled(self, batch: Tensor, expected: Tensor) -> None:
        try:
            self._require_same(self._run(batch), expected)
        except torch.OutOfMemoryError:
            raise
        except Exception as error:  # A compiler can raise anything, as where gcc is missing.
            self._run = self.module
            self._note(f"runs without `compile`: {_briefly(error)}")

    def _add_graph(self, record: graphs.Recorder, batch: Tensor, expected: Tensor) -> None:
        """It is recorded on zeros, so a graph that ignored its input would fail the check."""
        try:
            held = self._zeros(tuple(batch.shape), batch.device)
            replay = record(self._run, held)
            held.copy_(batch)
            self._require_same(replay(), expected)
            self._graphs[tuple(batch.shape)] = held, replay
        except RuntimeError as error:  # Running out of memory is one, and graphs hold much.
            self._record = None
            self._graphs.clear()
            self._note(f"runs without CUDA graphs: {_briefly(error)}")

    def _require_same(self, output: Tensor, expected: Tensor) -> None:
        got, wanted = (each.float().cpu().numpy() for each in (output, expected))
        if not agreement.difference(got, wanted) <= _TOLERANCE[self._dtype]:
            raise RuntimeError("it gives another output that way")

    def _zeros(self, shape: tuple[int, ...], device: torch.device) -> Tensor:
        layout = torch.channels_last
        return torch.empty(shape, dtype=self._dtype, device=device, memory_format=layout).zero_()


@contextmanager
def _exact_floats(*, benchmark: bool) -> Iterator[None]:
    """By default cuDNN rounds 32-bit floats to TF32, which has no more digits than 16 bits."""
    cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
    before = cudnn.benchmark, cudnn.allow_tf32, matmul.allow_tf32
    cudnn.benchmark, cudnn.allow_tf32, matmul.allow_tf32 = benchmark, False, False
    try:
        yield
    finally:
        cudnn.benchmark, cudnn.allow_tf32, matmul.allow_tf32 = before


def _briefly(error: Exception) -> str:
    return " ".join(str(error).split())[:200]
