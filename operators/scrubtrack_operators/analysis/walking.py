"""How far somebody walks, and how fast, without their jitter."""

import numpy as np
from scipy.ndimage import median_filter

from scrubtrack_operators.analysis.hysteresis import runs
from scrubtrack_operators.model.arrays import Floats

_SPIKE_S = 0.5
_UNDER_WAY_M_PER_S = 0.05


def steady(time_s: Floats, place: Floats) -> Floats:
    """(N, 2) an unbroken path without its brief spikes. A running median keeps straight walks."""
    step_s = (time_s[-1] - time_s[0]) / (len(time_s) - 1) if len(time_s) > 1 else np.inf
    size = 2 * int(_SPIKE_S / step_s) + 1
    return np.column_stack([median_filter(axis, size, mode="nearest") for axis in place.T])


def speed_m_per_s(time_s: Floats, place: Floats) -> Floats:
    """(N,) along an unbroken path, each over the second around it."""
    before, after = (
        np.column_stack([np.interp(time_s + shift_s, time_s, axis) for axis in place.T])
        for shift_s in (-0.5, 0.5)
    )
    return np.asarray(np.linalg.norm(after - before, axis=1))


def steps_m(place: Floats, speed_m_per_s: Floats, min_walk_m: float) -> Floats:
    """(N,) the distance that an unbroken path adds at each of its places.

    Summing every move would have a person who stands still walk for miles. So only bouts of
    movement count, and only those that lead at least `min_walk_m` from where they began.
    """
    steps = np.zeros(len(place))
    for bout in runs(speed_m_per_s > _UNDER_WAY_M_PER_S):
        path = place[bout]
        if np.linalg.norm(path - path[0], axis=1).max() >= min_walk_m:
            steps[bout][1:] = np.linalg.norm(np.diff(path, axis=0), axis=1)
    return steps
