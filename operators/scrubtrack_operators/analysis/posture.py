"""What a body is doing, judged from measured joints alone."""

from enum import IntEnum

import numpy as np

from scrubtrack_operators.analysis.angles import DOWN, UP, degrees_between, segment
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.arrays import Bools, Floats, Ints

WALKING_M_PER_S = 0.3

_LOW_HIPS_M = 0.7
# Whoever has a shorter trunk than this is a child, whose hips are lower in proportion.
_SMALL_ADULT_TRUNK_M = 0.45
_LYING_TRUNK_DEG = 70
_UPRIGHT_THIGH_DEG = 45
_SEATED_THIGH_DEG = 60
# A pillow or a table's head end raises a lying body. Its chest then faces up, as that of somebody
# who stoops never does. Under drapes, only the neck shows how it lies.
_SUPINE_DEG = 50
_SUPINE_CHEST_DEG = 55
_LEVEL_NECK_DEG = 75
_HIGHEST_TABLE_M = 1.25


class Posture(IntEnum):
    """`LOW` is sitting, kneeling or crouching, which look alike with the legs behind a table."""

    STANDING = 0
    WALKING = 1
    LOW = 2
    LYING = 3
    UNKNOWN = 4


def postures(poses: Tracks, speed_m_per_s: Floats, floor_measured: bool) -> Ints:
    """(N,) one person's `Posture`. Without a measured floor, standing can't be told from low."""
    trunk = segment(poses, "stomach", "torso")
    length_m = np.linalg.norm(trunk, axis=1)
    length_m = length_m[np.isfinite(length_m)]
    size = min(1.0, float(np.median(length_m)) / _SMALL_ADULT_TRUNK_M) if len(length_m) else 1.0
    hips_m = poses.measured_joint("stomach")[:, 2] + (0 if floor_measured else np.nan)
    trunk_deg, thigh_deg = degrees_between(trunk, UP), _thighs_deg(poses)
    is_level = np.where(
        np.isnan(trunk_deg),
        _lies_under_drapes(poses, floor_measured),
        trunk_deg > np.where(_faces_up(poses, trunk), _SUPINE_DEG, _LYING_TRUNK_DEG),
    )
    first_that_holds = {
        Posture.LYING: is_level & ~(thigh_deg < _UPRIGHT_THIGH_DEG).any(axis=0),
        Posture.LOW: (hips_m < size * _LOW_HIPS_M) | (thigh_deg > _SEATED_THIGH_DEG).all(axis=0),
        Posture.WALKING: poses.seen & (speed_m_per_s > WALKING_M_PER_S),
        Posture.STANDING: hips_m >= size * _LOW_HIPS_M,
    }
    return np.select(list(first_that_holds.values()), list(first_that_holds), Posture.UNKNOWN)


def reclines(poses: Tracks) -> Bools:
    """(N,) whether the trunk leans far back, as on a table whose head end is raised."""
    trunk = segment(poses, "stomach", "torso")
    return _faces_up(poses, trunk) & (poses.joint("stomach")[:, 2] > _LOW_HIPS_M)


def _faces_up(poses: Tracks, upwards: Floats) -> Bools:
    """(N,) of the chest, given the (N, 3) direction towards the head."""
    chest = np.cross(segment(poses, "right_shoulder", "left_shoulder"), upwards)
    return degrees_between(chest, UP) < _SUPINE_CHEST_DEG


def _thighs_deg(poses: Tracks) -> Floats:
    """(2, N) from straight down; NaN unless the knee was measured."""
    knees = [poses.measured_joint(f"{side}_knee") for side in ("left", "right")]
    hips = [poses.joint(f"{side}_hip") for side in ("left", "right")]
    return degrees_between(np.subtract(knees, hips), DOWN)


def _lies_under_drapes(poses: Tracks, floor_measured: bool) -> Bools:
    neck = segment(poses, "torso", "head")
    neck_deg = degrees_between(neck, UP)
    supine = (neck_deg > _SUPINE_DEG) & _faces_up(poses, neck)
    if not floor_measured:
        return supine
    on_table = poses.joint("torso")[:, 2] < _HIGHEST_TABLE_M
    return np.asarray(supine | (on_table & (neck_deg > _LEVEL_NECK_DEG)))
