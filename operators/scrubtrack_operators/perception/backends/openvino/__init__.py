"""ONNX files through OpenVINO, where that is faster than ONNX Runtime on a CPU."""

import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

from scrubtrack_operators.perception import agreement
from scrubtrack_operators.perception.network import DetectorNetwork, Network

# Importing OpenVINO's converter reports to Intel. Its runtime does not, and does without it.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]

N = TypeVar("N", bound=Network)

# A smaller file gains too little to pay for a second of compiling.
_LEAST_HALF_BYTES, _LEAST_FULL_BYTES = 2**20, 2**24


def accelerated(network: N, file: Path, threads: int, *, half: bool) -> N:
    """`network`, which ONNX Runtime has loaded from `file`, with what OpenVINO can add to it.

    That is bfloat16, on a CPU that has instructions for it. Otherwise a large pose net, which is
    nearly all of the work, gains in 32 bits too.
    """
    size = file.stat().st_size
    decodes = isinstance(network, DetectorNetwork) and not network.strides  # pixels need 32 bits
    if decodes or network.max_batch != 1 or size < _LEAST_HALF_BYTES or not find_spec("openvino"):
        return network
    from scrubtrack_operators.perception.backends.openvino.compiled import Compiled

    if half and has_bfloat16():
        forward = Compiled(file, "bf16", threads, network.forward)
        return replace(
            network, half_forward=forward, device="cpu (ONNX Runtime, or OpenVINO in bfloat16)"
        )
    if isinstance(network, DetectorNetwork) or size < _LEAST_FULL_BYTES:
        return network
    forward = Compiled(file, "f32", threads, network.forward)
    faster = replace(network, forward=forward, device="cpu (OpenVINO)")
    return faster if agreement.agrees(faster, agreement.sample_output(network)) else network


def has_bfloat16() -> bool:
    if not find_spec("openvino"):
        return False
    from scrubtrack_operators.perception.backends.openvino.compiled import core

    return "BF16" in core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
