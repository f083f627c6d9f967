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
from scrubtrack_operators.perception import agreement
from scrubtrack_operators.perception.network import Network

N = TypeVar("N", bound=Network)

# A smaller file is no faster for this, and costs a second to compile.
_LEAST_BYTES = 2**20


def in_bfloat16(network: N, file: Path, threads: int) -> N:
    """`network`, which is loaded from `file`, or a faster one that answers the same."""
    if file.stat().st_size < _LEAST_BYTES or not has_bfloat16():
        return network
    try:
        forward = _Compiled(file, threads)
        fast = replace(network, forward=forward, device="cpu (OpenVINO, bfloat16)", max_batch=1)
        difference = agreement.difference(
            agreement.sample_output(fast), agreement.sample_output(network)
        )
    except RuntimeError:  # an operator that OpenVINO lacks, or a batch that is fixed
        return network
    return fast if difference <= agreement.HALF_TOLERANCE else network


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

    def __init__(self, file: Path, threads: int) -> None:
        self._model = _core().read_model(file)
        self._options = {
            "INFERENCE_PRECISION_HINT": "bf16",
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,  # or every actor would take the same cores
        }
        self._request = lru_cache(4)(self._compile)

    def __call__(self, images: Floats) -> Floats:
        output = self._request(images.shape).infer([images], share_inputs=True)[0]
        return np.asarray(output, np.float32)

    def _compile(self, shape: tuple[int, ...]) -> Any:
        self._model.reshape(list(shape))
        return _core().compile_model(self._model, "CPU", self._options).create_infer_request()
