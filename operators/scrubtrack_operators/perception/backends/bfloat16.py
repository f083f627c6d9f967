"""ONNX files in bfloat16, through OpenVINO, on CPUs that have instructions for it."""

import sys
from dataclasses import replace
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.perception.backends.onnx.outputs import SIMCC, in_our_form
from scrubtrack_operators.perception.network import DetectorNetwork, Forward, Network

N = TypeVar("N", bound=Network)

# A smaller file is no faster for this, and costs a second to compile.
_LEAST_BYTES = 2**20


def with_bfloat16(network: N, file: Path, threads: int) -> N:
    """`network`, which is loaded from `file`, with a `half_forward` if this CPU gains by one."""
    decodes = isinstance(network, DetectorNetwork) and not network.strides  # pixels need 32 bits
    if (
        decodes
        or network.max_batch != 1
        or file.stat().st_size < _LEAST_BYTES
        or not has_bfloat16()
    ):
        return network
    device = f"{network.device.removesuffix(')')}, or OpenVINO in bfloat16)"
    return replace(network, half_forward=_Compiled(file, threads, network.forward), device=device)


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

    def __init__(self, file: Path, threads: int, otherwise: Forward) -> None:
        self._file, self._otherwise = file, otherwise
        self._options = {
            "INFERENCE_PRECISION_HINT": "bf16",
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
