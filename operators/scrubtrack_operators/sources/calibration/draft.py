"""What a format's reader makes of one camera, and the checks that turn it into a `Camera`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.model.errors import UserError

# From a camera that looks along -z with y up, as in OpenGL, to ours.
FLIP_Y_AND_Z = np.diag([1.0, -1.0, -1.0])

_MAX_SIDE_PX = 2**15
_MAX_NAME_LENGTH = 200
# Projection ignores skew. It moves a point 45° off the axis by as many pixels as it measures.
_MAX_SKEW_PX = 2
_PINHOLE_TERMS = (4, 5, 8, 12, 14)
_FISHEYE_TERMS = (4,)


@dataclass(frozen=True)
class Omission:
    """A camera that a file lists but that can't be used. `reason` follows "because"."""

    name: str
    reason: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Draft:
    """A `Camera` in our convention that has yet to be checked.

    Attributes:
        file: where its lens is described.
        size: width and height, if the file states them.
        undistorted_matrix: (3, 3) intrinsics of undistorted pictures, if the file has those too.
    """

    file: str
    name: str
    size: Floats | Sequence[float] | None
    matrix: Floats
    distortions: Floats
    rotation: Floats
    translation: Floats
    fisheye: bool = False
    undistorted_matrix: Floats | None = None

    def undistorted(self) -> "Draft":
        """The same camera, for video from which the distortion has been removed."""
        matrix = self.matrix if self.undistorted_matrix is None else self.undistorted_matrix
        return replace(self, matrix=matrix, distortions=np.zeros(5), fisheye=False)

    def camera(self) -> Camera:
        name, matrix, distortions = self._name(), self._matrix(), self._distortions()
        return Camera(
            name, self._size(), matrix, distortions, self.rotation, self.translation, self.fisheye
        )

    def fault(self, cause: str) -> UserError:
        return UserError(f"{self.file}: camera {self.name!r:.80} {cause}.")

    def _name(self) -> str:
        name = self.name
        if not 0 < len(name) <= _MAX_NAME_LENGTH or not name.isprintable() or {*name} & {*"/\\"}:
            raise self.fault("has a name that no file can have. Name it as its video is named")
        return name

    def _matrix(self) -> Floats:
        (fx, skew, cx), (zero, fy, cy), last_row = self.matrix
        if not np.allclose((zero, *last_row), (0, 0, 0, 1), atol=1e-6):
            raise self.fault(
                "must have the matrix [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]. If cx and cy are in "
                "its last row, as MATLAB has them, transpose it"
            )
        if min(fx, fy) < 10 or max(fx, fy) > 10 * min(fx, fy):
            raise self.fault(f"has the focal lengths {fx:g} and {fy:g}. Give both in pixels")
        if abs(skew) > _MAX_SKEW_PX:
            raise self.fault(
                f"has a skew of {skew:g} px, which OpenCV's lens model lacks. Calibrate without "
                "skew, or set it to 0 and accept errors of about that size"
            )
        return intrinsics(fx, fy, cx, cy)

    def _distortions(self) -> Floats:
        terms = _FISHEYE_TERMS if self.fisheye else _PINHOLE_TERMS
        if len(self.distortions) not in terms:
            raise self.fault(
                f"has {len(self.distortions)} distortion terms, but a "
                f"{'fisheye' if self.fisheye else 'pinhole'} lens has "
                f"{' or '.join(map(str, terms))}. Give them in OpenCV's order, with 0 for unused"
            )
        return self.distortions

    def _size(self) -> tuple[int, int]:
        cx, cy = self.matrix[:2, 2]
        if self.size is None:
            raise self.fault(
                f"has no image size. Its principal point suggests roughly {2 * cx:.0f}x"
                f"{2 * cy:.0f}. Give the true size: `scrubtrack calibration convert --size WxH`"
            )
        width, height = self.size
        if not all(0 < side <= _MAX_SIDE_PX and side % 1 == 0 for side in (width, height)):
            raise self.fault(
                f"has the size {width}x{height}. Give whole pixels, from 1 to {_MAX_SIDE_PX}"
            )
        if not (0 <= cx <= width and 0 <= cy <= height):
            raise self.fault(
                f"has its principal point ({cx:g}, {cy:g}) outside its {width:g}x{height:g} "
                "picture. Give the size that it was calibrated at, width first"
            )
        return int(width), int(height)


def intrinsics(fx: float, fy: float, cx: float, cy: float, skew: float = 0) -> Floats:
    return np.array([[fx, skew, cx], [0, fy, cy], [0, 0, 1]], np.float64)
