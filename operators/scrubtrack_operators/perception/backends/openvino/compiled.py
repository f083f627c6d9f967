"""An ONNX file in OpenVINO's runtime."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import openvino

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.perception.backends.onnx.outputs import SIMCC, in_our_form
from scrubtrack_operators.perception.backends.openvino.convolutions import rewrite_convolutions
from scrubtrack_operators.perception.network import Forward

core = cache(openvino.Core)


class Compiled:
    """A network that is compiled for each shape that it meets, since free shapes run slower."""

    def __init__(
        self, file: Path, precision: Literal["f32", "bf16"], threads: int, otherwise: Forward
    ) -> None:
        self._file, self._precision, self._otherwise = file, precision, otherwise
        self._options = {
            "INFERENCE_PRECISION_HINT": precision,
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,  # or every actor would take the same cores
        }
        self._request = lru_cache(4)(self._compile)

    def __call__(self, images: Floats) -> Floats:
        if (request := self._request(images.shape)) is None:
            return np.asarray(self._otherwise(images))
        outputs = request.infer(images, share_inputs=True)
        return in_our_form({_name(port): output for port, output in outputs.items()})

    def _compile(self, shape: tuple[int, ...]) -> Any:
        try:
            model = core().read_model(self._file)
            model.reshape(list(shape))
            if self._precision == "f32":  # Winograd's method magnifies rounding errors.
                rewrite_convolutions(model)
            return core().compile_model(model, "CPU", self._options).create_infer_request()
        except RuntimeError:  # an operator that OpenVINO lacks
            return None


def _name(port: Any) -> str:
    """An output has the names of all the layers that were merged into it."""
    return str(next((name for name in SIMCC if name in port.get_names()), port.get_any_name()))
