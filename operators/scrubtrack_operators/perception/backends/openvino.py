"""ONNX files through OpenVINO, where that is faster than ONNX Runtime on a CPU."""

import sys
from dataclasses import replace
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.perception import agreement
from scrubtrack_operators.perception.backends.onnx.outputs import SIMCC, in_our_form
from scrubtrack_operators.perception.network import DetectorNetwork, Forward, Network

N = TypeVar("N", bound=Network)

# A smaller file gains too little to pay for a second of compiling.
_LEAST_HALF_BYTES, _LEAST_FULL_BYTES = 2**20, 2**24


def accelerated(network: N, file: Path, threads: int, *, half: bool) -> N:
    """`network`, which ONNX Runtime has loaded from `file`, with what OpenVINO can add to it.

    That is bfloat16, on a CPU that has instructions for it. Otherwise a large pose net, which is
    nearly all of the work, gains about a tenth in 32 bits.
    """
    size = file.stat().st_size
    decodes = isinstance(network, DetectorNetwork) and not network.strides  # pixels need 32 bits
    if decodes or network.max_batch != 1 or size < _LEAST_HALF_BYTES or not find_spec("openvino"):
        return network
    if half and has_bfloat16():
        forward = _Compiled(file, "bf16", threads, network.forward)
        return replace(
            network, half_forward=forward, device="cpu (ONNX Runtime, or OpenVINO in bfloat16)"
        )
    if isinstance(network, DetectorNetwork) or size < _LEAST_FULL_BYTES:
        return network
    forward = _Compiled(file, "f32", threads, network.forward)
    faster = replace(network, forward=forward, device="cpu (OpenVINO)")
    return faster if agreement.agrees(faster, agreement.sample_output(network)) else network


def _name(port: Any) -> str:
    """An output has the names of all the layers that were merged into it."""
    return str(next((name for name in SIMCC if name in port.get_names()), port.get_any_name()))


def has_bfloat16() -> bool:
    if not find_spec("openvino"):
        return False
    return "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


@cache
def _core() -> Any:
    # Importing OpenVINO's converter reports to Intel. Its runtime does not, and does without it.
    modules: dict[str, Any] = sys.modules
    modules.setdefault("openvino.tools.ovc", None)
    return import_module("openvino").Core()


class _Compiled:
    """A network that is compiled for each shape that it meets, since free shapes run slower."""

    def __init__(self, file: Path, precision: str, threads: int, otherwise: Forward) -> None:
        self._file, self._otherwise = file, otherwise
        self._options = {
            "INFERENCE_PRECISION_HINT": precision,
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,  # or every actor would take the same cores
        }
        self._request = lru_cache(4)(self._compile)

    def __call__(self, images: Floats) -> Floats:
        if (request := self._request(images.shape)) is None:
            return np.asarray(self._otherwise(images))
        outputs = request.infer([images], share_inputs=True)
        return in_our_form({_name(port): output for port, output in outputs.items()})

    def _compile(self, shape: tuple[int, ...]) -> Any:
        try:
            model = _core().read_model(self._file)
            model.reshape(list(shape))
            return _core().compile_model(model, "CPU", self._options).create_infer_request()
        except RuntimeError:  # an operator that OpenVINO lacks
            return None
