"""From heatmaps to joints, by the three decodings that mmpose's heatmap models are trained for.

"quarter" moves a peak a quarter of a cell towards its higher neighbour. "dark" (Zhang et al.,
2020) takes one Newton step on the logarithm of the blurred map, which is exact for a Gaussian.
"udp" (Huang et al., 2020) does so too, and differs in how cells lie on the crop.
"""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.perception.imaging import Batch, Imaging
from scrubtrack_operators.perception.imaging.host import HOST

Decoding = Literal["quarter", "dark", "udp"]

_MAX_STEP_CELLS = 2


@dataclass(frozen=True)
class HeatmapCodec:
    """The `Codec` of (N, J, h, w) heatmaps.

    Attributes:
        blur_kernel: the odd side, in cells, of the blur before "dark" and "udp" decoding.
    """

    decoding: Decoding
    blur_kernel: int

    @property
    def corner_aligned(self) -> bool:
        return self.decoding == "udp"

    @property
    def metadata(self) -> dict[str, object]:
        return {"decoding": self.decoding, "blur_kernel": self.blur_kernel}

    def cells(self, shape: tuple[int, ...]) -> tuple[int, int] | None:
        return (shape[3], shape[2]) if len(shape) == 4 and min(shape[2:]) >= 2 else None

    def decode(self, output: Batch, imaging: Imaging) -> tuple[Floats, Floats]:
        return find_peaks(output, self.decoding, self.blur_kernel, imaging)

    def unmirror(self, output: Batch) -> Batch:
        columns = list(reversed(range(output.shape[-1])))
        if not self.corner_aligned:
            # These cells sit at the left of the pixels they stand for, so a mirror displaces them.
            columns = columns[:1] + columns[:-1]
        return output[..., columns]


def find_peaks(
    heatmaps: Batch, decoding: Decoding, blur_kernel: int, imaging: Imaging = HOST
) -> tuple[Floats, Floats]:
    """The peaks of (N, J, h, w) `heatmaps`: (N, J, 2) x and y in cells, and (N, J) heights to 1.

    A map with nothing above zero gives NaN and 0.
    """
    people, joints, height, width = heatmaps.shape
    radius = 1 if decoding == "quarter" else 2 + blur_kernel // 2
    highest = imaging.heatmap_peaks(heatmaps.reshape(-1, height, width), radius)
    cell, around = highest.cell, highest.around.astype(np.float64)
    if decoding == "quarter":
        step = _quarter_step(around)
        step *= (cell > 1) & (cell < (width - 1, height - 1))
    else:
        step = _newton_step(_blur(around, blur_kernel))
        step *= ((cell > 1) & (cell < (width - 2, height - 2))).all(axis=1, keepdims=True)
    value = around[:, radius, radius]
    found = value > 0
    peaks = np.where(found[:, None], cell + step, np.nan)
    confidence = np.where(found, np.minimum(value, 1), 0)
    return peaks.reshape(people, joints, 2), confidence.reshape(people, joints)


def _blur(squares: Floats, kernel: int) -> Floats:
    """A Gaussian blur that keeps only the cells whose whole kernel lies inside."""
    weights = cv2.getGaussianKernel(kernel, 0).ravel()
    for axis in (1, 2):
        squares = (sliding_window_view(squares, kernel, axis=axis) * weights).sum(axis=-1)
    return squares


def _quarter_step(squares: Floats) -> Floats:
    slope = np.stack([squares[:, 1, 2] - squares[:, 1, 0], squares[:, 2, 1] - squares[:, 0, 1]], 1)
    step: Floats = np.sign(slope) / 4
    return step


def _newton_step(squares: Floats) -> Floats:
    """(M, 2) from the middle of (M, 5, 5) `squares` to the top of the Gaussian that fits there."""
    log = np.log(np.maximum(squares, 1e-10)).transpose(1, 2, 0)
    dx = (log[2, 3] - log[2, 1]) / 2
    dy = (log[3, 2] - log[1, 2]) / 2
    dxx = (log[2, 4] - 2 * log[2, 2] + log[2, 0]) / 4
    dyy = (log[4, 2] - 2 * log[2, 2] + log[0, 2]) / 4
    dxy = (log[3, 3] - log[1, 3] - log[3, 1] + log[1, 1]) / 4
    with np.errstate(divide="ignore", invalid="ignore"):
        step = np.stack([dxy * dy - dyy * dx, dxy * dx - dxx * dy]) / (dxx * dyy - dxy**2)
    # On a ridge or a plateau the step is unbounded, and the highest cell is the better answer.
    return np.where((np.abs(step) <= _MAX_STEP_CELLS).all(axis=0), step, 0).T
