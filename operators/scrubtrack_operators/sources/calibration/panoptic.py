"""CMU Panoptic's JSON: a list of cameras, world to camera, centimetres."""

from collections.abc import Iterator

from scrubtrack_operators.sources.calibration.draft import Draft
from scrubtrack_operators.sources.calibration.node import Node


def recognises(document: Node) -> bool:
    return any("distCoef" in camera for camera in document.get("cameras").elements())


def read(document: Node) -> Iterator[Draft]:
    for camera in document["cameras"].elements():
        # The videos are hd_00_03.mp4, vga_01_01.mp4 and kinect_50_01.mp4.
        kind = camera.get("type", "").text().removesuffix("-color")
        yield Draft(
            file=document.file,
            name=f"{kind}_{camera['name'].text()}" if kind else camera["name"].text(),
            size=camera["resolution"].array(2),
            matrix=camera["K"].array(3, 3),
            distortions=camera["distCoef"].vector(),
            rotation=camera["R"].rotation(),
            translation=camera["t"].array(3) / 100,
        )
