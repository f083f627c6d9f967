"""An OpenMMLab model as an ONNX file that keeps the ONNX backend's conventions."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import onnx
import torch

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception import agreement
from scrubtrack_operators.perception.backends import Backend, backend_of
from scrubtrack_operators.perception.backends.onnx.outputs import SIMCC
from scrubtrack_operators.perception.backends.openmmlab import workarounds
from scrubtrack_operators.perception.backends.openmmlab.runner import Runner
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.codecs.simcc import SimCCCodec
from scrubtrack_operators.perception.imaging import IMAGENET, Colours
from scrubtrack_operators.perception.network import DetectorNetwork, PoseNetwork
from scrubtrack_operators.perception.presets import Role

_OPSET = 17
# ONNX is a protocol buffer, which ends at 2 GiB.
_MOST_BYTES = 2 * 10**9
_BOX_AND_OBJECTNESS = 5


@dataclass(frozen=True)
class Converted:
    """A file's bytes, and how far it departs from torch, as a share of the largest output.

    Attributes:
        external_data: the bytes of `NAME.onnx.data`, if the weights are too many for one file.
    """

    onnx: bytes
    difference: float
    external_data: bytes | None = None


def convert(files: ModelFiles, role: Role, name: str = "model.onnx") -> Converted:
    """Export the model as `name`, load that as `run` would, and refuse it unless the two agree."""
    network = _load(files, role)
    with TemporaryDirectory() as scratch:
        _export(network, file := Path(scratch, name))
        exported = _load(ModelFiles(f"The export of {files.name}", "onnx", file), role)
        difference = _difference(network, exported)
        if not difference <= agreement.TOLERANCE:
            raise UserError(
                f"{files.name} answers otherwise as ONNX, by {difference:.1%} of its largest "
                "output, so no file was written. Run it as CONFIG.py,CHECKPOINT.pth."
            )
        data = Path(f"{file}.data")
        return Converted(
            file.read_bytes(), difference, data.read_bytes() if data.exists() else None
        )


def _difference(
    network: DetectorNetwork | PoseNetwork, exported: DetectorNetwork | PoseNetwork
) -> float:
    if isinstance(network, DetectorNetwork):  # The export saw a square, and will be given none.
        width, height = network.size
        wide = width, max(height - 2 * max(network.strides), max(network.strides))
        network, exported = replace(network, size=wide), replace(exported, size=wide)
    expected = agreement.sample_output(network, pictures=2)  # since the export saw one
    if isinstance(network, DetectorNetwork):
        expected = expected[..., _people_first(network)]
    return agreement.difference(agreement.sample_output(exported, pictures=2), expected)


def _load(files: ModelFiles, role: Role) -> DetectorNetwork | PoseNetwork:
    backend: Backend = backend_of(files)
    load = backend.load_detector if role == "detector" else backend.load_pose
    return load(files, "cpu", torch.get_num_threads())


def _export(network: DetectorNetwork | PoseNetwork, file: Path) -> None:
    width, height = network.size
    metadata: dict[str, object] = {"input_width": width, "input_height": height}
    names = SIMCC if _simcc_of(network) else ("output",)
    free = {name: {0: "batch"} for name in ("images", *names)}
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
    with TemporaryDirectory() as scratch, workarounds.quiet():
        torch.onnx.export(
            module,
            (torch.zeros(1, 3, height, width),),
            traced := Path(scratch, "traced.onnx"),
            input_names=["images"],
            output_names=list(names),
            dynamic_axes=free,
            opset_version=_OPSET,
            dynamo=False,  # The newer exporter would bring another dependency, onnxscript.
        )
        model = onnx.load(traced)
    onnx.helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    is_large = sum(each.nbytes for each in module.parameters()) > _MOST_BYTES
    onnx.save(model, file, save_as_external_data=is_large, location=f"{file.name}.data")


def _simcc_of(network: DetectorNetwork | PoseNetwork) -> SimCCCodec | None:
    codec = network.codec if isinstance(network, PoseNetwork) else None
    return codec if isinstance(codec, SimCCCodec) else None


class _Adapted(torch.nn.Module):
    """`network`, taking its input in the colours `given`, and keeping `columns` of its output."""

    def __init__(
        self, network: DetectorNetwork | PoseNetwork, given: Colours, columns: list[int] | slice
    ) -> None:
        super().__init__()
        self.module = cast(Runner, network.forward).module
        self._given, self._wanted, self._columns = given, network.colours, columns
        self._simcc = _simcc_of(network)
        self.eval()  # The exporter leaves every layer in the mode that it found this one in.

    def forward(self, images: torch.Tensor) -> torch.Tensor | tuple[torch.Tensor, ...]:
        given, wanted = self._given, self._wanted
        if given != wanted:
            pixels = images * _planes(given.deviation) + _planes(given.mean)
            pixels = pixels if given.rgb == wanted.rgb else pixels[:, [2, 1, 0]]
            images = (pixels - _planes(wanted.mean)) / _planes(wanted.deviation)
        output: torch.Tensor = self.module(images)[..., self._columns]
        return self._simcc.split(output) if self._simcc else output


def _planes(values: tuple[float, ...]) -> torch.Tensor:
    return torch.tensor(values).view(-1, 1, 1)


def _people_first(network: DetectorNetwork) -> list[int]:
    columns = list(range(network.probe().shape[-1]))
    columns.insert(_BOX_AND_OBJECTNESS, columns.pop(_BOX_AND_OBJECTNESS + network.person))
    return columns
