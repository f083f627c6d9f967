"""What a body is doing, judged from measured joints alone."""

from enum import IntEnum

import numpy as np

from scrubtrack_operators.analysis.angles import DOWN, UP, degrees_between
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.arrays import Floats, Ints

_WALKING_M_PER_S = 0.3
_LOW_HIPS_M = 0.7
_LYING_TRUNK_DEG = 70
_UPRIGHT_THIGH_DEG = 45


class Posture(IntEnum):
    """`LOW` is sitting, kneeling or crouching, which look alike with the legs behind a table."""

    STANDING = 0
    WALKING = 1
    LOW = 2
    LYING = 3
    UNKNOWN = 4


def mostly_lies(tracks: Tracks, posture: Ints) -> bool:
    """Whether somebody lay for most of the time in which their trunk was measured."""
    trunk = tracks.measured_joint("torso") - tracks.measured_joint("stomach")
    judged_s = tracks.span_s[np.isfinite(trunk[:, 0]) | (posture != Posture.UNKNOWN)].sum()
    return bool(tracks.span_s[posture == Posture.LYING].sum() > judged_s / 2)


def postures(tracks: Tracks, speed_m_per_s: Floats, floor_measured: bool) -> Ints:
    """(N,) each row's `Posture`. Without a measured floor, standing can't be told from low."""
    hips = tracks.measured_joint("stomach")
    trunk_deg = degrees_between(tracks.measured_joint("torso") - hips, UP)
    left, right = (
        degrees_between(tracks.measured_joint(f"{side}_knee") - tracks.joint(f"{side}_hip"), DOWN)
        for side in ("left", "right")
    )
    bending = np.fmin(left, right) < _UPRIGHT_THIGH_DEG
    height_m = hips[:, 2] if floor_measured else np.full(len(tracks), np.nan)
    first_that_holds = {
        Posture.LYING: (trunk_deg > _LYING_TRUNK_DEG) & ~bending,
        Posture.LOW: height_m < _LOW_HIPS_M,
        Posture.WALKING: tracks.seen & (speed_m_per_s > _WALKING_M_PER_S),
        Posture.STANDING: height_m >= _LOW_HIPS_M,
    }
    return np.select(list(first_that_holds.values()), list(first_that_holds), Posture.UNKNOWN)
