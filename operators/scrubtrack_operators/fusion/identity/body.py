"""The measures of a body that scrubs don't hide, and how they vary between adults."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scrubtrack_operators.model.arrays import Bools, Floats
from scrubtrack_operators.model.skeleton import SPINE, Skeleton

Complexes = NDArray[np.complex128]


class Measure(NamedTuple):
    """The distance between two joints, averaged over the sides for which a star stands.

    Attributes:
        usual_m: on an adult of 1.72 m.
        proportion_m: its standard deviation between people of one size.
        bias_m: that of a detector's error which lasts for about a minute.
    """

    ends: tuple[str, str]
    usual_m: float
    proportion_m: float
    bias_m: float


MEASURES = {
    # The trunk is stacked on the hips' height, so that leaning over the table changes nothing.
    "standing_height": Measure(("stomach", "torso"), 1.42, 0.018, 0.006),
    "trunk": Measure(("stomach", "torso"), 0.51, 0.022, 0.006),
    "neck": Measure(("torso", "head"), 0.19, 0.012, 0.0045),
    "shoulders": Measure(("left_shoulder", "right_shoulder"), 0.35, 0.020, 0.006),
    "hips": Measure(("left_hip", "right_hip"), 0.22, 0.014, 0.007),
    "upper_arm": Measure(("*_shoulder", "*_elbow"), 0.29, 0.012, 0.0055),
    "forearm": Measure(("*_elbow", "*_wrist"), 0.25, 0.010, 0.005),
    "thigh": Measure(("*_hip", "*_knee"), 0.42, 0.018, 0.0075),
    "shin": Measure(("*_knee", "*_ankle"), 0.41, 0.020, 0.008),
}
USUAL_M, PROPORTION_M, BIAS_M = np.array([measure[1:] for measure in MEASURES.values()]).T
SIZE_SPREAD = 0.055  # the standard deviation of adults' size, as a share of it
HEIGHT = list(MEASURES).index("standing_height")

_STANDING_HIPS = 1.4  # their height in trunk lengths: about 1.8 standing, and 1.15 seated
_LYING_SLOPE, _PLUMB_SLOPE = 0.6, 4.0  # under 30° from level; under 14° from upright
_THIGH_SLOPE = 1.0  # at least, for somebody who stands or walks
_MIDDLES = {name: groups[0] for name, groups in SPINE.items()}
_MIDDLES |= {"hands": ("left_wrist", "right_wrist"), "knees": ("left_knee", "right_knee")}


def joint(xyz: Floats, skeleton: Skeleton, name: str) -> Floats:
    """(N, 3) a joint of the poses `xyz`, or the middle of two; NaN if the skeleton has no such."""
    for group in (_MIDDLES.get(name, (name,)), (name,)):
        if all(end in skeleton for end in group):
            first, *others = (xyz[:, skeleton.joints.index(end)] for end in group)
            return sum(others, first) / len(group)
    return np.full((len(xyz), 3), np.nan, xyz.dtype)


def measure_bodies(xyz: Floats, skeleton: Skeleton, floor_is_known: bool) -> Floats:
    """(N, len(MEASURES)) of poses in the floor frame, NaN where a joint is missing."""
    sides = np.full((2, len(xyz), len(MEASURES)), np.nan)
    for column, measure in enumerate(MEASURES.values()):
        for row, side in enumerate(("left", "right")[: 1 + ("*" in measure.ends[0])]):
            start, end = (joint(xyz, skeleton, name.replace("*", side)) for name in measure.ends)
            sides[row, :, column] = length(end - start)
    lengths_m: Floats = (np.fmin(*sides) + np.fmax(*sides)) / 2
    torso, stomach, knees = (joint(xyz, skeleton, name) for name in ("torso", "stomach", "knees"))
    stands = floor_is_known & _stands(torso, stomach) & ~(_slope(stomach - knees) < _THIGH_SLOPE)
    lengths_m[:, HEIGHT] = np.where(stands, stomach[:, 2] + lengths_m[:, HEIGHT], np.nan)
    return lengths_m


def is_lying(xyz: Floats, skeleton: Skeleton) -> Bools:
    """(N,) whether the trunk is about level, or where the hips are draped, the neck."""
    head, torso, stomach = (joint(xyz, skeleton, name) for name in SPINE)
    return _slope(np.where(np.isnan(stomach), head, stomach) - torso) < _LYING_SLOPE


def could_hang(xyz: Floats, skeleton: Skeleton) -> Bools:
    """(N,) whether a coat could look so: straight and off the floor, or shoulders with no face."""
    torso, stomach, knees, nose = (
        joint(xyz, skeleton, name) for name in ("torso", "stomach", "knees", "nose")
    )
    is_straight = (_slope(torso - stomach) > _PLUMB_SLOPE) & ~(_slope(stomach - knees) < 1)
    is_faceless = np.isnan(stomach[:, 0]) & np.isnan(joint(xyz, skeleton, "head")[:, 0])
    hangs: Bools = (is_straight & _stands(torso, stomach)) | (is_faceless & np.isnan(nose[:, 0]))
    return hangs


def _stands(torso: Floats, stomach: Floats) -> Bools:
    trunk = torso - stomach
    return (stomach[:, 2] > _STANDING_HIPS * length(trunk)) & (_slope(trunk) > 1)


def _slope(vectors: Floats) -> Floats:
    """Their rise or fall over their run."""
    slope: Floats = np.abs(vectors[:, 2]) / (np.hypot(vectors[:, 0], vectors[:, 1]) + 1e-6)
    return slope


def level(points: Floats) -> Complexes:
    """(...) where (..., 3) `points` lie along the floor, as x + iy."""
    return points[..., 0] + 1j * points[..., 1]


def length(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    return lengths
