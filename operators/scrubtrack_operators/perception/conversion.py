"""An OpenMMLab model as an ONNX file that keeps the ONNX backend's conventions."""

import io
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import onnx
import torch

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception import agreement
from scrubtrack_operators.perception.backends import Backend, backend_of
from scrubtrack_operators.perception.backends.openmmlab import workarounds
from scrubtrack_operators.perception.backends.openmmlab.runner import Runner
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.imaging import IMAGENET, Colours
from scrubtrack_operators.perception.network import DetectorNetwork, PoseNetwork
from scrubtrack_operators.perception.presets import Role

_OPSET = 17
_TOLERANCE = 1e-3
_BOX_AND_OBJECTNESS = 5


@dataclass(frozen=True)
class Converted:
    """A file's bytes, and how far it answers from torch, as a share of the largest output."""

    onnx: bytes
    difference: float


def convert(files: ModelFiles, role: Role) -> Converted:
    """Export the model, load the result as `run` would, and refuse it unless the two agree."""
    network = _load(files, role)
    data = _export(network)
    with TemporaryDirectory() as scratch:
        (file := Path(scratch, "model.onnx")).write_bytes(data)
        exported = _load(ModelFiles(f"The export of {files.name}", "onnx", file), role)
    if isinstance(network, DetectorNetwork):  # The export saw a square, and will be given none.
        width, height = network.size
        wide = width, max(height - 2 * max(network.strides), max(network.strides))
        network, exported = replace(network, size=wide), replace(exported, size=wide)
    expected = agreement.sample_output(network, pictures=2)  # since the export saw one
    if isinstance(network, DetectorNetwork):
        expected = expected[..., _people_first(network)]
    difference = agreement.difference(agreement.sample_output(exported, pictures=2), expected)
    if not difference <= _TOLERANCE:
        raise UserError(
            f"{files.name} answers otherwise as ONNX, by {difference:.1%} of its largest output, "
            "so no file was written. Run it as CONFIG.py,CHECKPOINT.pth."
        )
    return Converted(data, difference)


def _load(files: ModelFiles, role: Role) -> DetectorNetwork | PoseNetwork:
    backend: Backend = backend_of(files)
    load = backend.load_detector if role == "detector" else backend.load_pose
    return load(files, "cpu", torch.get_num_threads())


def _export(network: DetectorNetwork | PoseNetwork) -> bytes:
    width, height = network.size
    metadata: dict[str, object] = {"input_width": width, "input_height": height}
    free = {"images": {0: "batch"}, "output": {0: "batch"}}
    if isinstance(network, DetectorNetwork):
        if network.strides != DetectorNetwork.strides:
            raise UserError(
                f"{network.name} has the strides {network.strides}, and an ONNX detector needs "
                f"{DetectorNetwork.strides}. Run it as CONFIG.py,CHECKPOINT.pth."
            )
        module = _Adapted(network, Colours(), _people_first(network))
        free["images"] |= {2: "height", 3: "width"}
        free["output"] |= {1: "anchors"}
    else:
        module = _Adapted(network, IMAGENET, slice(None))
        metadata |= {"margin": network.margin} | network.codec.metadata
        if network.joints:
            metadata["joints"] = ",".join(network.joints)
    file = io.BytesIO()
    with workarounds.quiet():
        torch.onnx.export(
            module,
            (torch.zeros(1, 3, height, width),),
            cast(str, file),
            input_names=["images"],
            output_names=["output"],
            dynamic_axes=free,
            opset_version=_OPSET,
            dynamo=False,  # The newer exporter would bring another dependency, onnxscript.
        )
    model = onnx.load_model_from_string(file.getvalue())
    onnx.helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    return bytes(model.SerializeToString())


class _Adapted(torch.nn.Module):
    """`network`, taking its input in the colours `given`, and keeping `columns` of its output."""

    def __init__(
        self, network: DetectorNetwork | PoseNetwork, given: Colours, columns: list[int] | slice
    ) -> None:
        super().__init__()
        self.module = cast(Runner, network.forward).module
        self._given, self._wanted, self._columns = given, network.colours, columns
        self.eval()  # The exporter leaves every layer in the mode that it found this one in.

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        given, wanted = self._given, self._wanted
        if given != wanted:
            pixels = images * _planes(given.deviation) + _planes(given.mean)
            pixels = pixels if given.rgb == wanted.rgb else pixels[:, [2, 1, 0]]
            images = (pixels - _planes(wanted.mean)) / _planes(wanted.deviation)
        output: torch.Tensor = self.module(images)[..., self._columns]
        return output


def _planes(values: tuple[float, ...]) -> torch.Tensor:
    return torch.tensor(values).view(-1, 1, 1)


def _people_first(network: DetectorNetwork) -> list[int]:
    columns = list(range(network.probe().shape[-1]))
    columns.insert(_BOX_AND_OBJECTNESS, columns.pop(_BOX_AND_OBJECTNESS + network.person))
    return columns
