"""Ranges from one camera, corrected by the heights that several measured at any other time.

People stand and sit by turns, so a mean height would be wrong for both. Each has a histogram.
"""

import numpy as np

from scrubtrack_operators.fusion.default.measurements import Measurements
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.poses import NO_DETECTION

_BIN_M = 0.04
HEIGHTS_M = np.arange(0.5, 1.9, _BIN_M)
_SPREAD_M = 0.02  # of somebody's shoulders about a height that was measured
_NEW_POSTURE_DENSITY = 0.4  # per metre, of a height at which they were never measured
_FEW_FRAMES = 10  # a histogram of so many counts half


def count_heights(rows: Measurements, group: Ints, groups: int) -> Floats:
    """(groups, H) how often the centre of each `group`'s rows was measured at `HEIGHTS_M`."""
    bins = np.rint((rows.centre[:, 2] - HEIGHTS_M[0]) / _BIN_M).astype(int)
    counts = rows.is_placed & (bins >= 0) & (bins < len(HEIGHTS_M))
    cells = np.bincount((group * len(HEIGHTS_M) + bins)[counts], minlength=groups * len(HEIGHTS_M))
    return cells.reshape(groups, len(HEIGHTS_M)).astype(np.float32)


def scale_to_own_height(rows: Measurements, lifted: Ints, heights: Floats, cameras: Floats) -> None:
    """Scale the `lifted` rows about their cameras, in place.

    Args:
        heights: (N, H) the `count_heights` of each one's person.
        cameras: (C, 3) where they are.
    """
    error, centre = rows.range_error[lifted], rows.centre[lifted]
    miss_m, variance = HEIGHTS_M - centre[:, 2:], error[:, 2:] ** 2 + _SPREAD_M**2
    density = heights / (heights.sum(axis=1, keepdims=True) + _FEW_FRAMES)
    density = density * np.exp(-(miss_m**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
    mean_miss_m = (density * miss_m).sum(axis=1) / (density.sum(axis=1) + _NEW_POSTURE_DENSITY)
    further_m = np.linalg.norm(error, axis=1) * error[:, 2] * mean_miss_m / variance[:, 0]
    origin = cameras[(rows.detection[lifted] != NO_DETECTION).argmax(axis=1)]
    share = (further_m / np.linalg.norm(centre - origin, axis=1))[:, None]
    rows.centre[lifted] += share * (centre - origin)
    rows.xyz[lifted] += share[:, None] * (rows.xyz[lifted] - origin[:, None])
