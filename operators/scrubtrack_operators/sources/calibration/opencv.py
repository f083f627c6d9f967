"""`cv2.FileStorage` files, one or two for each camera: world to camera, in the board's unit."""

import re
from collections.abc import Iterator, Sequence

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.sources.calibration.documents import path_of
from scrubtrack_operators.sources.calibration.draft import Draft
from scrubtrack_operators.sources.calibration.node import Node
from scrubtrack_operators.sources.calibration.pairing import by_camera, only_one

_MATRIX = ("camera_matrix", "cameraMatrix", "K")
_DISTORTIONS = ("distortion_coefficients", "distCoeffs", "dist_coeffs", "D")
_ROTATION = ("rvec", "R")
_TRANSLATION = ("tvec", "T")
_ROLE = r"(?:in|ex)tr(?:insics?|i)?"
_ROLE_IN_NAME = re.compile(rf"^{_ROLE}(?:[_.-]|$)|[_.-]{_ROLE}$", re.IGNORECASE)
# The values of `distortion_model` in ROS's dialect.
_IS_FISHEYE = {"plumb_bob": False, "rational_polynomial": False, "equidistant": True}


def recognises(document: Node) -> bool:
    return _storage(document).has_any(*_MATRIX, *_TRANSLATION)


def read(documents: Sequence[Node]) -> Iterator[Draft]:
    for name, files in by_camera(map(_storage, documents), _camera_name).items():
        lens = only_one([f for f in files if f.has_any(*_MATRIX)], "intrinsics", files[0])
        pose = only_one([f for f in files if f.has_any(*_TRANSLATION)], "extrinsics", files[0])
        distortions = lens.first(*_DISTORTIONS).vector()
        sides = ("image_width", "image_height")
        yield Draft(
            file=lens.file,
            name=name,
            size=[lens[side].number() for side in sides] if lens.has_any(*sides) else None,
            matrix=lens.first(*_MATRIX).array(3, 3),
            distortions=distortions,
            rotation=pose.first(*_ROTATION).rotation(),
            translation=pose.first(*_TRANSLATION).array(3),
            fisheye=_is_fisheye(lens, distortions),
        )


def _storage(document: Node) -> Node:
    return document.unwrapped("opencv_storage")


def _camera_name(document: Node) -> str:
    """`left` for `intr_left.xml`, `left_extrinsics.yml`, `left.yml` or `left/intrinsics.yml`."""
    path = path_of(document)
    return _ROLE_IN_NAME.sub("", path.stem) or path.parent.name


def _is_fisheye(lens: Node, distortions: Floats) -> bool:
    if "fisheye_model" in lens:
        return lens["fisheye_model"].flag()
    if "distortion_model" in lens:
        model = lens["distortion_model"]
        if model.text() not in _IS_FISHEYE:
            raise model.fault(f"must be one of {', '.join(_IS_FISHEYE)}")
        return _IS_FISHEYE[model.text()]
    if len(distortions) == 4:
        raise lens.fault(
            "has 4 distortion terms, which may be a fisheye's or a pinhole's. Add the key "
            "`fisheye_model` to it, with the value 1 or 0"
        )
    return False
