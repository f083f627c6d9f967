"""One picture's colour and depth, resampled onto any grid."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from scrubtrack_operators.model.arrays import Bools, Floats, Pixels
from scrubtrack_operators.perception.pictorial.cells import CELL_PX, Grid

# A resampled pixel has a depth if at least this share of what it covers had one.
_MEASURED_SHARE = 0.5


class Pyramid:
    """`bgr` (H, W, 3) and `depth_m` (H, W), of which one may be None. A hole's depth is 0."""

    def __init__(self, bgr: Pixels | None, depth_m: Floats | None) -> None:
        sizes = {plane.shape[1::-1] for plane in (bgr, depth_m) if plane is not None}
        if len(sizes) != 1:
            raise ValueError(f"Expected colour, depth or both of one size, and got {sizes}.")
        self.size: tuple[int, int] = sizes.pop()
        self._colour = [] if bgr is None else [bgr]
        self._depth: list[Floats] = []
        self._measured: list[Floats] = []
        if depth_m is not None:
            measured = (depth_m > 0) & (depth_m < np.inf)
            self._depth.append(np.where(measured, depth_m, 0).astype(np.float32, copy=False))
            self._measured.append(measured.astype(np.float32))

    def contains(self, xy: Floats) -> Bools:
        """(...) whether the pixels (..., 2) lie in the picture."""
        return np.asarray(((xy >= -0.5) & (xy <= np.subtract(self.size, 0.5))).all(axis=-1))

    def colour(self, grid: Grid) -> Pixels:
        """BGR with `CELL_PX` pixels to a cell. The picture's edge goes on for ever."""
        return _resample(self._colour, grid, cv2.BORDER_REPLICATE)

    def depth_m(self, grid: Grid) -> Floats:
        """Likewise, and NaN in holes and beyond the edge. A hole never pulls on its neighbours."""
        total = _resample(self._depth, grid, cv2.BORDER_CONSTANT)
        share = _resample(self._measured, grid, cv2.BORDER_CONSTANT)
        share[share < _MEASURED_SHARE] = np.nan
        return np.asarray(total / share)


def _resample(octaves: list[NDArray[Any]], grid: Grid, border: int) -> NDArray[Any]:
    """From the octave next finer than the grid, which is added to `octaves` if it is not there."""
    wanted = max(int(np.log2(grid.pitch_px / CELL_PX) + 0.25), 0)
    while len(octaves) <= wanted and min(octaves[-1].shape[:2]) > 1:
        octaves.append(cv2.resize(octaves[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    octave = min(wanted, len(octaves) - 1)
    first_pixels = (np.array([[0, 0], [1, 0], [0, 1]]) + 0.5) / CELL_PX - 0.5
    origin, right, down = (grid.to_picture(first_pixels) + 0.5) / 2**octave - 0.5
    return cv2.warpAffine(
        octaves[octave],
        np.column_stack([right - origin, down - origin, origin]),
        (grid.shape[1] * CELL_PX, grid.shape[0] * CELL_PX),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=border,
    )
