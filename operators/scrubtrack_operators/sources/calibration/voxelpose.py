"""VoxelPose's JSON: x_camera = R (x_world − T), so T is the camera's centre. Millimetres."""

from collections.abc import Iterator

import numpy as np

from scrubtrack_operators.sources.calibration.draft import Draft, intrinsics
from scrubtrack_operators.sources.calibration.node import Node


def recognises(document: Node) -> bool:
    return any("fx" in camera and "T" in camera for camera in document.entries().values())


def read(document: Node) -> Iterator[Draft]:
    for name, camera in document.entries().items():
        (k1, k2, k3), (p1, p2) = camera["k"].array(3), camera["p"].array(2)
        rotation = camera["R"].rotation()
        yield Draft(
            file=document.file,
            name=name,
            size=None,
            matrix=intrinsics(*(camera[key].number() for key in ("fx", "fy", "cx", "cy"))),
            distortions=np.array([k1, k2, p1, p2, k3]),
            rotation=rotation,
            translation=-rotation @ camera["T"].array(3) / 1000,
        )
