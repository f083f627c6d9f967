"""Time in bands of trunk, neck and arm angle, and how far that can be trusted.

The angles have no sign: leaning forward, back and sideways are all one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.arrays import Floats

UP = np.array([0.0, 0.0, 1.0])
DOWN = -UP

_BAND_EDGES_DEG = (0, 20, 60, 180)


@dataclass(frozen=True)
class Band:
    """The time that an angle spent from `from_deg` up to `to_deg`.

    Attributes:
        at_least_s, at_most_s: the same, were the angle off by `uncertainty_deg` either way.
    """

    angle: str
    from_deg: int
    to_deg: int
    duration_s: float
    at_least_s: float
    at_most_s: float
    uncertainty_deg: float


def degrees_between(first: Floats, second: Floats) -> Floats:
    """(...) the angle between vectors (..., 3); NaN where one is missing."""
    across = np.linalg.norm(np.cross(first, second), axis=-1)
    return np.asarray(np.degrees(np.arctan2(across, (first * second).sum(axis=-1))))


def angles(tracks: Tracks) -> dict[str, tuple[Floats, Floats]]:
    """By name, (N,) degrees, and the length in metres of the segment that they are taken along."""
    joint = tracks.measured_joint
    trunk = joint("torso") - joint("stomach")
    segments = {
        "trunk": (trunk, UP),
        "neck": (joint("head") - joint("torso"), trunk),
        "left_arm": (joint("left_elbow") - joint("left_shoulder"), DOWN),
        "right_arm": (joint("right_elbow") - joint("right_shoulder"), DOWN),
    }
    return {
        name: (degrees_between(segment, reference), np.linalg.norm(segment, axis=1))
        for name, (segment, reference) in segments.items()
    }


def bands(tracks: Tracks, joint_error_m: float) -> Iterator[Band]:
    """The bands of one person. An angle that was never measured has none."""
    for name, (degrees, length_m) in angles(tracks).items():
        known = np.isfinite(degrees)
        if not known.any():
            continue
        degrees, span_s = degrees[known], tracks.span_s[known]
        # Both ends of the segment are off, independently.
        uncertainty_deg = float(
            np.degrees(np.arctan2(2**0.5 * joint_error_m, np.median(length_m[known])))
        )
        middle, low, high = (
            np.digitize(degrees + shift, _BAND_EDGES_DEG[1:-1])
            for shift in (0, -uncertainty_deg, uncertainty_deg)
        )
        for band, (from_deg, to_deg) in enumerate(pairwise(_BAND_EDGES_DEG)):
            yield Band(
                name,
                from_deg,
                to_deg,
                duration_s=span_s[middle == band].sum(),
                at_least_s=span_s[(low == band) & (high == band)].sum(),
                at_most_s=span_s[(low <= band) & (band <= high)].sum(),
                uncertainty_deg=uncertainty_deg,
            )
