"""A torch network as a GPU runs it best, with its pictures and its output on the device."""

import copy
import math
from dataclasses import replace
from typing import TypeVar, cast

import torch

from scrubtrack_operators.perception import agreement
from scrubtrack_operators.perception.backends.openmmlab.runner import Runner
from scrubtrack_operators.perception.imaging.tensors import imaging_on
from scrubtrack_operators.perception.network import Network
from scrubtrack_operators.perception.settings import PerceptionSettings

N = TypeVar("N", bound=Network)

_BATCH_STEP = 8
# torch stops compiling after 8 shapes, and batches of up to 64 crops already come in 11.
_MOST_SHAPES = 256


def on_device(network: N, settings: PerceptionSettings, device: str) -> N:
    """`network`, which is loaded on `device`, in the fastest form that still answers the same."""
    from mmcv.cnn import fuse_conv_bn

    torch.backends.cudnn.benchmark = True
    module, expected = cast(Runner, network.forward).module, agreement.sample_output(network)

    def form(module: torch.nn.Module, dtype: torch.dtype) -> N:
        return replace(
            network,
            forward=_Forward(module, dtype),
            device=f"{network.device.removesuffix(')')}, {str(dtype).removeprefix('torch.')})",
            max_batch=None,
            imaging=imaging_on(device),
            out_of_memory=torch.OutOfMemoryError,
        )

    dtype = torch.float16 if settings.precision == "half" else torch.float32
    tuned = form(fuse_conv_bn(copy.deepcopy(module)), dtype)
    if (
        not agreement.difference(agreement.sample_output(tuned), expected)
        <= agreement.HALF_TOLERANCE
    ):
        tuned = form(module, torch.float32)
    if settings.compile:
        torch._dynamo.config.cache_size_limit = _MOST_SHAPES
        cast(_Forward, tuned.forward).module.compile(mode="reduce-overhead", dynamic=False)
    return tuned


class _Forward:
    """Pads batches to a few sizes, since kernels are chosen and graphs recorded for each shape."""

    def __init__(self, module: torch.nn.Module, dtype: torch.dtype) -> None:
        self.module = module.to(dtype=dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._dtype = dtype

    @torch.no_grad()
    def __call__(self, images: torch.Tensor) -> torch.Tensor:
        count = len(images)
        padded = min(2 ** math.ceil(math.log2(count)), math.ceil(count / _BATCH_STEP) * _BATCH_STEP)
        batch = torch.empty(
            (padded, *images.shape[1:]),
            dtype=self._dtype,
            device=images.device,
            memory_format=torch.channels_last,
        )
        batch[:count], batch[count:] = images, 0
        # A copy, because a CUDA graph writes each call's output over the last.
        output: torch.Tensor = self.module(batch)[:count].to(torch.float32, copy=True)
        return output
