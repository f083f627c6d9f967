"""Each network in the fastest form that its device allows.

The device "cpu" takes ONNX, exported if need be. Any other is a torch device: "cuda", "cuda:1", or
"cpu:0", which runs a GPU's code on the CPU.
"""

from typing import TypeVar

from scrubtrack_operators.perception.backends import backend_of
from scrubtrack_operators.perception.backends.openvino import accelerated
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.exports import exported
from scrubtrack_operators.perception.network import LOG, DetectorNetwork, Network, Note, PoseNetwork
from scrubtrack_operators.perception.presets import Role
from scrubtrack_operators.perception.settings import PerceptionSettings

N = TypeVar("N", bound=Network)


def load_detector(
    files: ModelFiles, settings: PerceptionSettings, device: str, threads: int, note: Note = LOG
) -> DetectorNetwork:
    files = _for_device(files, "detector", device)
    network = backend_of(files).load_detector(files, device, threads)
    return _tuned(network, files, settings, device, threads, note)


def load_pose(
    files: ModelFiles, settings: PerceptionSettings, device: str, threads: int, note: Note = LOG
) -> PoseNetwork:
    files = _for_device(files, "pose", device)
    network = backend_of(files).load_pose(files, device, threads)
    return _tuned(network, files, settings, device, threads, note)


def _for_device(files: ModelFiles, role: Role, device: str) -> ModelFiles:
    if files.backend == "openmmlab" and device == "cpu":
        return exported(files, role) or files
    return files


def _tuned(
    network: N,
    files: ModelFiles,
    settings: PerceptionSettings,
    device: str,
    threads: int,
    note: Note,
) -> N:
    if files.backend == "openmmlab":
        from scrubtrack_operators.perception.backends.openmmlab.tuned import on_device

        return network if device == "cpu" else on_device(network, settings, device, note)
    if device != "cpu":
        from scrubtrack_operators.perception.backends.onnx.gpu import on_gpu

        if moved := on_gpu(network, files, device, note):
            return moved
    return accelerated(network, files.weights, threads, half=settings.precision == "half")
