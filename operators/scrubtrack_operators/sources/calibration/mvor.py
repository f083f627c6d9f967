"""MVOR's JSON: each camera to the first, and the first to the room. Millimetres."""

from collections.abc import Iterator

import numpy as np

from scrubtrack_operators.sources.calibration.draft import Draft, intrinsics
from scrubtrack_operators.sources.calibration.node import Node

REMARK = "MVOR's distortion terms were left out: they don't improve the fit to its own labels."


def recognises(document: Node) -> bool:
    return "camParams" in document.get("cameras_info")


def read(document: Node) -> Iterator[Draft]:
    rig = document["cameras_info"]["camParams"]
    lenses, poses = rig["intrinsics"].elements(), rig["extrinsics"].elements()
    if len(lenses) != len(poses):
        raise rig.fault(f"has {len(lenses)} intrinsics but {len(poses)} extrinsics. Give one each")
    first_to_room, first_centre = rig["firstCamToRoomRef"].transform(rows=4)
    for number, (lens, pose) in enumerate(zip(lenses, poses, strict=True), start=1):
        to_first, offset = pose.transform(rows=4)
        rotation = (first_to_room @ to_first).T
        yield Draft(
            file=document.file,
            name=f"cam{number}",
            size=lens["imagesize"].array(2),
            matrix=intrinsics(*lens["focallength"].array(2), *lens["principalpoint"].array(2)),
            distortions=np.zeros(5),
            rotation=rotation,
            translation=-rotation @ (first_to_room @ offset + first_centre) / 1000,
        )
