"""Depth pictures: metres along the camera's axis, pixel by pixel, and 0 for a hole."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from scrubtrack_operators.model.arrays import Floats, Pixels
from scrubtrack_operators.model.pictures import Picture, Yuv

Millimetres = NDArray[np.uint16]

# Some sensors mark a hole with the largest value rather than with 0.
_SATURATED_MM = 2**16 - 1
_DARKEST_M = 10.0


@dataclass(frozen=True, eq=False)
class DepthPicture:
    """A `Picture` with depth, and with colour or without.

    Attributes:
        read: gives the depth when it is first asked for; None if it proves damaged or blank.
    """

    read: Callable[[], Floats | None]
    colour: Picture | None = None

    @cached_property
    def depth_m(self) -> Floats | None:
        """(H, W) float32. It shows what the colour shows, at any resolution."""
        return self.read()

    @property
    def bgr(self) -> Pixels:
        """Without colour, the depth in greys for people to look at: the nearer, the lighter."""
        if self.colour is not None:
            return self.colour.bgr
        assert self.depth_m is not None
        grey = 255 * (1 - self.depth_m / _DARKEST_M).clip(0, 1) * (self.depth_m > 0)
        return np.dstack(3 * [grey.astype(np.uint8)])

    @property
    def yuv(self) -> Yuv | None:
        return None if self.colour is None else self.colour.yuv


def depth_of(picture: Picture) -> Floats | None:
    return picture.depth_m if isinstance(picture, DepthPicture) else None


def size_of(picture: Picture) -> tuple[int, int]:
    """The width and height in which its keypoints are given: its colour's, if it has any."""
    is_colourless = isinstance(picture, DepthPicture) and picture.colour is None
    depth_m = depth_of(picture) if is_colourless else None
    height, width = (picture.bgr if depth_m is None else depth_m).shape[:2]
    return width, height


def in_metres(depth_mm: Millimetres) -> Floats:
    """(H, W) float32."""
    return np.where(depth_mm < _SATURATED_MM, depth_mm, 0).astype(np.float32) / 1000


def png_bytes(depth_m: Floats) -> bytes:
    """A 16-bit PNG in millimetres."""
    depth_mm = (1000 * depth_m).round().clip(0, _SATURATED_MM).astype(np.uint16)
    return cv2.imencode(".png", depth_mm)[1].tobytes()


def at_size(depth_m: Floats, size: tuple[int, int]) -> Floats:
    """The same view in a picture of this width and height.

    Values are picked and never averaged, as a mean across an edge lies on no surface.
    """
    if depth_m.shape[::-1] == size:
        return depth_m
    return np.asarray(cv2.resize(depth_m, size, interpolation=cv2.INTER_NEAREST_EXACT))
