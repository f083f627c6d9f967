"""Trunk, neck and arm angles, and how far they can be trusted.

The angles have no sign: leaning forward, back and sideways are all one.
"""

from typing import NamedTuple

import numpy as np

from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.arrays import Floats

UP = np.array([0.0, 0.0, 1.0])
DOWN = -UP

# The joints between which each angle's segment runs.
SEGMENTS = {
    "trunk": ("stomach", "torso"),
    "neck": ("torso", "head"),
    "left_arm": ("left_shoulder", "left_elbow"),
    "right_arm": ("right_shoulder", "right_elbow"),
}
# For results that do not say how sure each joint is.
USUAL_JOINT_ERROR_M = 0.03


class Angle(NamedTuple):
    """(N,) each; NaN where a joint was not measured."""

    degrees: Floats
    uncertainty_deg: Floats


def degrees_between(first: Floats, second: Floats) -> Floats:
    """(...) the angle between vectors (..., 3); NaN where one is missing."""
    across = np.linalg.norm(np.cross(first, second), axis=-1)
    return np.asarray(np.degrees(np.arctan2(across, (first * second).sum(axis=-1))))


def segment(poses: Tracks, start: str, end: str) -> Floats:
    """(N, 3) from one joint to another; NaN unless both were measured."""
    return poses.measured_joint(end) - poses.measured_joint(start)


def angles(poses: Tracks, joint_error_m: float | None) -> dict[str, Angle]:
    """The angles of `SEGMENTS`. A `joint_error_m` takes the place of the joints' own errors."""
    vectors = {name: segment(poses, *ends) for name, ends in SEGMENTS.items()}
    references = {"trunk": UP, "neck": vectors["trunk"], "left_arm": DOWN, "right_arm": DOWN}
    found = {}
    for name, ends in SEGMENTS.items():
        degrees = degrees_between(vectors[name], references[name])
        sigma_m = np.nan_to_num([poses.joint_sigma_m(end) for end in ends], nan=USUAL_JOINT_ERROR_M)
        if joint_error_m is not None:
            sigma_m[:] = joint_error_m
        # Both ends of the segment are off, independently.
        error = np.arctan2(np.hypot(*sigma_m), np.linalg.norm(vectors[name], axis=1))
        found[name] = Angle(degrees, np.where(np.isnan(degrees), np.nan, np.degrees(error)))
    return found
