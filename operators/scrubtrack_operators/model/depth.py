"""Depth pictures: metres along the camera's axis, pixel by pixel, and 0 for a hole."""

import cv2
import numpy as np
from numpy.typing import NDArray

from scrubtrack_operators.model.arrays import Floats

Millimetres = NDArray[np.uint16]

# Some sensors mark a hole with the largest value rather than with 0.
_SATURATED_MM = 2**16 - 1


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
