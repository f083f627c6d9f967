"""What runs the networks. A backend is a module, imported only when a model needs it."""

from importlib import import_module
from typing import Protocol, cast

from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.network import DetectorNetwork, PoseNetwork


class Backend(Protocol):
    """Loads from local files alone, and raises `UserError` for a model that it can't run."""

    def load_detector(self, files: ModelFiles, device: str, threads: int) -> DetectorNetwork: ...

    def load_pose(self, files: ModelFiles, device: str, threads: int) -> PoseNetwork: ...


def backend_of(files: ModelFiles) -> Backend:
    return cast(Backend, import_module(f"{__name__}.{files.backend}"))
