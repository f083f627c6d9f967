"""Ranges from one camera, corrected by the height that several measured at any other time."""

import numpy as np

from scrubtrack_operators.fusion.default.measurements import Measurements
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.poses import NO_DETECTION

_HEIGHT_SPREAD_M = 0.04  # of somebody's shoulders about their mean, while they keep one posture
_OUTLIER = 3.0**2  # squared standard deviations; further off, they have sat down or stood up


def scale_to_own_height(rows: Measurements, height_m: Floats, cameras: Floats) -> None:
    """Scale the lifted `rows` about their cameras, in place.

    Args:
        height_m: (N,) the mean height of each row's person's centre; NaN if never measured.
        cameras: (C, 3) where they are.
    """
    lifted = np.flatnonzero(rows.is_lifted & np.isfinite(height_m))
    error, centre = rows.range_error[lifted], rows.centre[lifted]
    miss_m = height_m[lifted] - centre[:, 2]
    variance = error[:, 2] ** 2 + _HEIGHT_SPREAD_M**2 + miss_m**2 / _OUTLIER
    further_m = np.linalg.norm(error, axis=1) * error[:, 2] * miss_m / variance
    origin = cameras[(rows.detection[lifted] != NO_DETECTION).argmax(axis=1)]
    share = (further_m / np.linalg.norm(centre - origin, axis=1))[:, None]
    rows.centre[lifted] += share * (centre - origin)
    rows.xyz[lifted] += share[:, None] * (rows.xyz[lifted] - origin[:, None])
