"""Qualisys's `.qca` XML: the camera's centre in millimetres, and it looks along −z with y up."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from scrubtrack_operators.sources.calibration.draft import (
    FLIP_Y_AND_Z,
    Draft,
    Omission,
    intrinsics,
)
from scrubtrack_operators.sources.calibration.node import Node

# Lengths on the sensor are in 1/64 px. Distortion terms have no unit, and are not scaled.
_SUBPIXELS = 64
_LENS = ("focalLengthU", "focalLengthV", "centerPointU", "centerPointV", "skew")
_DISTORTIONS = (
    "radialDistortion1",
    "radialDistortion2",
    "tangentalDistortion1",
    "tangentalDistortion2",
    "radialDistortion3",
)
# Tools that export this format write the model "none".
_VIDEO_MODEL = re.compile("video|hybrid|none", re.IGNORECASE)


def recognises(document: Node) -> bool:
    return "camera" in document.get("calibration").get("cameras")


def read(document: Node) -> Iterator[Draft | Omission]:
    for camera in document["calibration"]["cameras"]["camera"].elements():
        name = camera["serial"].text()
        if not all(camera.get(key, True).flag() for key in ("active", "calibrated")):
            yield Omission(name, "the file says inactive or not calibrated")
        elif not _VIDEO_MODEL.search(camera.get("model", "none").text()):
            yield Omission(name, "the model is a marker camera")
        else:
            yield _draft(camera, name)


def _draft(camera: Node, name: str) -> Draft:
    lens, pose, crop = camera["intrinsic"], camera["transform"], camera["fov_video"]
    fx, fy, cx, cy, skew = (lens[key].number() / _SUBPIXELS for key in _LENS)
    left, top, right, bottom = (crop[key].number() for key in ("left", "top", "right", "bottom"))
    rows = [[pose[f"r{row}{column}"].number() for column in "123"] for row in "123"]
    rotation = FLIP_Y_AND_Z @ replace(pose, value=rows).rotation()
    return Draft(
        file=camera.file,
        name=name,
        size=(right - left + 1, bottom - top + 1),
        matrix=intrinsics(fx, fy, cx - left, cy - top, skew),
        distortions=np.array([lens[key].number() for key in _DISTORTIONS]),
        rotation=rotation,
        translation=-rotation @ [pose[axis].number() / 1000 for axis in "xyz"],
    )
