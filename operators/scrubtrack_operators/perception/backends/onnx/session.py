"""An ONNX file in ONNX Runtime, and what the file says of itself."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError, field_validator

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.backends.onnx import outputs
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.codecs.heatmaps import Decoding

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
_FATAL_ONLY = 4
_OUT_OF_MEMORY = re.compile("Failed to allocate|bad.alloc")

Provider = tuple[str, dict[str, object]]
Side = Annotated[int, Field(ge=16, le=4096)]


class Metadata(BaseModel):
    """What a file may say of itself in its `metadata_props`. Other keys are ignored."""

    input_width: Side | None = None
    input_height: Side | None = None
    joints: tuple[str, ...] | None = None
    margin: float = Field(default=1.25, gt=0, le=10)
    decoding: Decoding = "dark"
    blur_kernel: int = Field(default=3, ge=1, le=31)

    @field_validator("joints", mode="before")
    @classmethod
    def _split(cls, text: str) -> list[str]:
        return [name.strip() for name in text.split(",") if name.strip()]

    @field_validator("blur_kernel")
    @classmethod
    def _is_odd(cls, side: int) -> int:
        if side % 2 == 0:
            raise ValueError("it must be odd")
        return side


class Session:
    """A network of one input. `batch`, `height` and `width` are None where the file leaves them."""

    def __init__(self, files: ModelFiles, threads: int, provider: Provider | None = None) -> None:
        """Without a `provider`, it runs on the CPU and takes one picture at a time."""
        self._name = files.name
        self._session = _open(files, threads, provider)
        self.providers: list[str] = self._session.get_providers()
        self.output_names: list[str] = [each.name for each in self._session.get_outputs()]
        self.metadata = _read_metadata(self._session, files)
        inputs = self._session.get_inputs()
        match [(found.type in _INPUT_TYPES, *found.shape) for found in inputs]:
            case [(True, batch, 3 | str() | None, height, width)]:
                self.batch, self.height, self.width = map(_if_fixed, (batch, height, width))
                self._input, self.input_type = inputs[0], _INPUT_TYPES[inputs[0].type]
            case _:
                came = ", ".join(f"{found.type} {found.shape}" for found in inputs)
                raise UserError(
                    f"{files.name}: expected one input of floats [N, 3, height, width], got "
                    f"{came or 'none'}. Export the bare network, without its preprocessing."
                )

    def size(self, default: tuple[int, int]) -> tuple[int, int]:
        return (
            self.width or self.metadata.input_width or default[0],
            self.height or self.metadata.input_height or default[1],
        )

    def __call__(self, images: Floats) -> Floats:
        count = len(images)
        if self.batch and count < self.batch:
            images = np.resize(images, (self.batch, *images.shape[1:]))
        feed = {self._input.name: images.astype(self.input_type, copy=False)}
        with self._explained(images.shape):
            return self._one_output(self._session.run(None, feed))[:count]

    def run_in_place(self, device: tuple[str, int], shape: tuple[int, ...], address: int) -> Floats:
        """The output for pictures of `input_type` at `address` in the memory of `device`."""
        binding = self._session.io_binding()
        binding.bind_input(self._input.name, *device, self.input_type, shape, address)
        for name in self.output_names:
            binding.bind_output(name)
        with self._explained(shape):
            self._session.run_with_iobinding(binding)
            return self._one_output(binding.copy_outputs_to_cpu())

    def _one_output(self, arrays: list[Any]) -> Floats:
        return outputs.in_our_form(dict(zip(self.output_names, arrays, strict=True)))

    @contextmanager
    def _explained(self, shape: tuple[int, ...]) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
            if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error)):
                raise MemoryError(f"{self._name}: {error}") from error
            raise UserError(
                f"{self._name} fails on an input of shape {shape}: {_brief(error)} "
                "Check that it is the right model, and exported for this size and batch."
            ) from error


def available_providers() -> list[str]:
    return list(onnxruntime.get_available_providers())


def _open(
    files: ModelFiles, threads: int, provider: Provider | None
) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _FATAL_ONLY
    if provider is None:  # Knowing this, it works the shapes out once, and not at every call.
        options.add_free_dimension_override_by_name("batch", 1)
    # Two networks take turns on the same cores, so the idle one's threads must sleep.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(
            files.weights, options, [provider or "CPUExecutionProvider"]
        )
    except Exception as error:
        raise UserError(
            f"{files.name} can't be loaded as an ONNX model: {_brief(error)} "
            "If it was cut short, copy it again; otherwise export it again."
        ) from error


def _read_metadata(session: onnxruntime.InferenceSession, files: ModelFiles) -> Metadata:
    try:
        return Metadata.model_validate(session.get_modelmeta().custom_metadata_map)
    except ValidationError as error:
        fault = error.errors()[0]
        raise UserError(
            f"{files.name}: its metadata has {fault['loc'][0]} = {fault['input']!r}. "
            f"{fault['msg']}. Correct or remove that entry."
        ) from error


def _if_fixed(dimension: object) -> int | None:
    return dimension if isinstance(dimension, int) and dimension > 0 else None


def _brief(error: Exception) -> str:
    """ONNX Runtime's message on one line, without the codes that lead it."""
    return " ".join(str(error).split(" : ", 3)[-1].split())[-240:].rstrip(".") + "."
