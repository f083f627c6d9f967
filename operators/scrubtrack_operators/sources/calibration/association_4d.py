"""4D Association's JSON: flat `K` with `RT`, or with `R` and `T`. World to camera, metres."""

from collections.abc import Iterator

from scrubtrack_operators.sources.calibration.draft import Draft
from scrubtrack_operators.sources.calibration.node import Node


def recognises(document: Node) -> bool:
    return any("K" in camera and "imgSize" in camera for camera in document.entries().values())


def read(document: Node) -> Iterator[Draft]:
    for name, camera in document.entries().items():
        if "RT" in camera:
            rotation, translation = camera["RT"].transform(rows=3)
        else:
            rotation, translation = camera["R"].rotation(), camera["T"].array(3)
        yield Draft(
            file=document.file,
            name=name,
            size=camera["imgSize"].array(2),
            matrix=camera["K"].array(3, 3),
            distortions=camera.get("distCoeff", [0] * 5).vector(),
            rotation=rotation,
            translation=translation,
        )
