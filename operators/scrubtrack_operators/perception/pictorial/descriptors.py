"""The paper's four descriptors, each a histogram for every cell (section 2.2).

They take planes whose sides are whole cells, and give (rows, columns, length) float32. Depth is in
metres and NaN in a hole, and a pixel whose kernel touches a hole casts no vote.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints, Pixels
from scrubtrack_operators.model.kernel import entry_kernel
from scrubtrack_operators.perception.pictorial.cells import CELL_PX, LENGTHS, Descriptor, Grid
from scrubtrack_operators.perception.pictorial.pyramid import Pyramid

DIRECTIONS = 18
AZIMUTHS, ZENITHS = 8, 6
# The x and y of the +1 in each of the kernels of figure 2. The −1 lies opposite.
HDD_KERNELS = ((1, 0), (1, 1), (0, 1), (-1, 1))
HDD_SCALES = (1, 3, 7)
# The inner levels tell the slopes of a body, and the outer ones a limb or a person from the ground.
HDD_EDGES = (-0.12, -0.04, -0.012, -0.004, 0.0, 0.004, 0.012, 0.04, 0.12)

_HYS_LIMIT = 0.2
# At the level of the pyramid where somebody fits the model, a pixel on them is about this wide.
_PIXEL_M = 0.01
# Histograms that are weaker than these are noise, and are not raised to unit length.
_FAINT_GREY, _FAINT_M, _FAINT_VOTES = 30.0, 0.05, 6.0


def describe(pyramid: Pyramid, grid: Grid, descriptors: Sequence[Descriptor]) -> Floats:
    """(rows, columns, F) the `descriptors` of each cell of `grid`, one after the other."""
    wider = grid.grown(1)  # The outermost cells lack neighbours.
    on_depth = [name for name in descriptors if name in _ON_DEPTH]
    depth_m = pyramid.depth_m(wider) if on_depth else np.empty(0)
    histograms = [
        _ON_DEPTH[name](depth_m) if name in on_depth else ihog(pyramid.colour(wider))
        for name in descriptors
    ]
    return np.concatenate([each[1:-1, 1:-1] for each in histograms], axis=-1)


def ihog(bgr: Pixels) -> Floats:
    """Oriented gradients, each from the colour in which it is strongest."""
    dx, dy = _gradient(bgr[..., 0])
    for channel in (1, 2):
        other_dx, other_dy = _gradient(bgr[..., channel])
        stronger = cv2.compare(other_dx**2 + other_dy**2, dx**2 + dy**2, cv2.CMP_GT)
        cv2.copyTo(other_dx, stronger, dx)
        cv2.copyTo(other_dy, stronger, dy)
    return _hog(dx, dy, _FAINT_GREY)


def dhog(depth_m: Floats) -> Floats:
    """Oriented gradients of depth."""
    return _hog(*_gradient(depth_m), _FAINT_M)


def honv(depth_m: Floats) -> Floats:
    """Oriented normal vectors, by zenith and then by azimuth."""
    rise_m, azimuth = _polar(*_gradient(depth_m), AZIMUTHS)
    zenith = np.zeros_like(azimuth)
    for edge in np.arange(1, ZENITHS) * np.pi / 2 / ZENITHS:
        zenith += rise_m > np.float32(2 * _PIXEL_M * np.tan(edge))
    votes = np.isfinite(rise_m).astype(np.float32)
    return l2_hys(_histograms(zenith * AZIMUTHS + azimuth, votes, LENGTHS["honv"]), _FAINT_VOTES)


def hdd(depth_m: Floats) -> Floats:
    """Depth differences over the depth between them (eq. 2), by scale, kernel and level."""
    rows, columns = (side // CELL_PX for side in depth_m.shape)
    # A last level takes the pixels that cast no vote.
    shape = len(HDD_SCALES), len(HDD_KERNELS), rows, columns, len(HDD_EDGES) + 2
    counts, levels = np.zeros(shape, np.uint8), np.empty(depth_m.shape[1], np.uint8)
    for scale, of_scale in zip(HDD_SCALES, counts, strict=True):
        coarse = np.pad(_coarsened(depth_m, scale), scale, constant_values=np.nan)
        for (dx, dy), of_kernel in zip(HDD_KERNELS, of_scale, strict=True):
            _count_levels(coarse, scale, dx * scale, dy * scale, levels, of_kernel)
    votes = counts[..., :-1].transpose(2, 3, 0, 1, 4).reshape(rows, columns, -1)
    return l2_hys(votes.astype(np.float32), _FAINT_VOTES)


def l2_hys(histograms: Floats, faint: float) -> Floats:
    """Scale the last axis to unit length, clip it at 0.2, and restore the length that it had."""
    unit = histograms / np.hypot(_length(histograms), np.float32(faint))
    before = _length(unit)
    clipped = np.minimum(unit, np.float32(_HYS_LIMIT), out=unit)
    clipped *= before / np.maximum(_length(clipped), np.float32(1e-12))
    return np.asarray(clipped)


_ON_DEPTH: dict[Descriptor, Callable[[Floats], Floats]] = {"dhog": dhog, "honv": honv, "hdd": hdd}


def _length(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.vecdot(vectors, vectors))[..., None])


def _gradient(plane: Floats | Pixels) -> tuple[Floats, Floats]:
    dx, dy = (cv2.Sobel(plane, cv2.CV_32F, x, 1 - x, ksize=1) for x in (1, 0))
    return np.asarray(dx, np.float32), np.asarray(dy, np.float32)


def _polar(dx: Floats, dy: Floats, sectors: int) -> tuple[Floats, Ints]:
    """Length, and sector. The middle of sector 0 points right, and they turn downwards."""
    length, angle = cv2.cartToPolar(dx, dy)
    sector = cv2.convertScaleAbs(angle, alpha=sectors / (2 * np.pi))
    return np.asarray(length, np.float32), np.asarray(sector * (sector < sectors), np.uint8)


def _hog(dx: Floats, dy: Floats, faint: float) -> Floats:
    """18 directions, then 9 without their sign, as a mean over the four blocks that hold a cell."""
    length, direction = _polar(dx, dy, DIRECTIONS)
    signed = _histograms(direction, length, DIRECTIONS)
    unsigned = signed[..., : DIRECTIONS // 2] + signed[..., DIRECTIONS // 2 :]
    cells = np.pad(np.dstack([signed, unsigned]), ((1, 1), (1, 1), (0, 0)), mode="edge")
    near, far = slice(None, -1), slice(1, None)
    corners = [(near, near), (near, far), (far, near), (far, far)]
    blocks = np.split(l2_hys(np.dstack([cells[corner] for corner in corners]), faint), 4, axis=-1)
    # A cell is the top left corner of the block to its bottom right, and so on.
    shares = [block[place] for block, place in zip(blocks, corners[::-1], strict=True)]
    return np.asarray(sum(shares) / 2, np.float32)


def _coarsened(depth_m: Floats, scale: int) -> Floats:
    """The picture shrunk by `scale`, at every offset: each pixel is the mean of a square."""
    if scale == 1:
        return depth_m
    measured = np.isfinite(depth_m)
    total, count = (
        cv2.blur(plane, (scale, scale))
        for plane in (np.where(measured, depth_m, 0), measured.astype(np.float32))
    )
    return np.asarray(total / np.where(measured, count, np.nan), np.float32)


def _histograms(bins: Ints, votes: Floats, length: int) -> Floats:
    histograms = np.zeros((len(bins) // CELL_PX, bins.shape[1] // CELL_PX, length), np.float32)
    _add_votes(bins, votes, histograms)
    return histograms


@entry_kernel
def _add_votes(bins: Ints, votes: Floats, histograms: Floats) -> None:
    for y in range(bins.shape[0]):
        for x in range(bins.shape[1]):
            if votes[y, x] > 0:
                histograms[y // CELL_PX, x // CELL_PX, bins[y, x]] += votes[y, x]


@entry_kernel
def _count_levels(depth_m: Floats, pad: int, dx: int, dy: int, levels: Ints, counts: Ints) -> None:
    """`depth_m` has `pad` more pixels on every side. Levels come a row at a time, to vectorise."""
    for y in range(len(counts) * CELL_PX):
        ahead, behind = depth_m[pad + y + dy, pad + dx :], depth_m[pad + y - dy, pad - dx :]
        centre = depth_m[pad + y, pad:]
        for x in range(len(levels)):
            response = (ahead[x] - behind[x]) / centre[x]
            level = 0
            for edge in HDD_EDGES:
                level += response >= np.float32(edge)
            levels[x] = level if response == response else len(HDD_EDGES) + 1
        cells = counts[y // CELL_PX]
        for offset in range(CELL_PX):
            for column in range(len(cells)):
                cells[column, levels[column * CELL_PX + offset]] += 1
