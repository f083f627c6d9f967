"""Tell the patient from the staff by how they lie or sit."""

from typing import NamedTuple

import numpy as np

from scrubtrack_operators.analysis.angles import segment
from scrubtrack_operators.analysis.hysteresis import bridged, runs
from scrubtrack_operators.analysis.positions import Positions
from scrubtrack_operators.analysis.posture import WALKING_M_PER_S, Posture, sits
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.arrays import Bools, Floats

PATIENT = "patient"
# Somebody who stands this near to a patient's hips is at the table.
WITHIN_REACH_M = 1.2

# Staff stoop and reach, but not for this many seconds on end, and not on one spot.
_LONG_REST_S = 45
_LONGEST_LAPSE_S = 3
# Hands at rest move less than this from one second to the next, their error included.
_RESTING_HANDS_M = 0.05


class Evidence(NamedTuple):
    """Whether somebody is a patient, and the share of their time that speaks for it."""

    holds: bool
    share: float


def lies(own: Positions, poses: Tracks) -> Evidence:
    """Whether one person lay for most of the time that could be judged, or for long on end."""
    lying = own.posture == Posture.LYING
    if not lying.any():
        return Evidence(False, 0)
    shows_lean = np.isfinite(segment(poses, "torso", "head"))[:, 0]
    shows_lean |= np.isfinite(segment(poses, "stomach", "torso"))[:, 0]
    judged = shows_lean | (own.posture != Posture.UNKNOWN)
    share = float(own.present_s[lying].sum() / own.present_s[judged].sum())
    resting = lying[judged] & (own.speed_m_per_s[judged] < WALKING_M_PER_S)
    longest_s = max(
        (resting[run].sum() for run in runs(bridged(resting, _LONGEST_LAPSE_S))), default=0
    )
    return Evidence(bool(share > 0.5 or longest_s >= _LONG_REST_S), share)


def sits_attended(own: Positions, poses: Tracks, everybody: Positions) -> Evidence:
    """Whether one person mostly sat with their hands at rest, and somebody stood beside them.

    Staff sit too, but they work with their hands, or sit alone.
    """
    seated = sits(poses, own.posture) & (own.speed_m_per_s < WALKING_M_PER_S)
    if seated.sum() <= max(len(own) / 2, 1) or _hands_move_m(poses, seated) > _RESTING_HANDS_M:
        return Evidence(False, 0)
    seat = np.full((everybody.second.max() + 1, 2), np.nan)
    seat[own.second[seated]] = own.place[seated]
    others = everybody[
        (everybody.person != own.person[0]) & (everybody.posture == Posture.STANDING)
    ]
    beside = np.linalg.norm(others.place - seat[others.second], axis=1) < WITHIN_REACH_M
    attended_s = len(np.unique(others.second[beside]))
    return Evidence(bool(attended_s > seated.sum() / 2), attended_s / len(own))


def _hands_move_m(poses: Tracks, seated: Bools) -> float:
    """How far the hands usually move in a second; 0 if they are never seen."""
    wrists: Floats = np.array([poses.measured_joint(f"{side}_wrist") for side in ("left", "right")])
    moves_m = np.linalg.norm(np.diff(wrists[:, seated], axis=1), axis=2)
    return float(np.nanmedian(moves_m)) if np.isfinite(moves_m).any() else 0.0
