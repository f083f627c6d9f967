"""Tell the patient from the staff by how they lie or sit."""

from collections.abc import Iterator, Sequence

import numpy as np

from scrubtrack_operators.analysis.angles import segment
from scrubtrack_operators.analysis.hysteresis import bridged, runs
from scrubtrack_operators.analysis.positions import Positions
from scrubtrack_operators.analysis.posture import Posture, reclines
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.arrays import Bools, Floats

PATIENT = "patient"
# Somebody who stands this near to a patient's hips is at the table.
WITHIN_REACH_M = 1.2

# Staff stoop and reach, but not for this many seconds on end, and not on one spot.
_LONG_REST_S = 45
# They never lean far back, but can seem to while their sides are mistaken for each other.
_RECLINED_S, _RECLINED_SHARE = 8, 0.15
_LONGEST_LAPSE_S = 3
# Hands at rest move less than this from one second to the next, their error included.
_RESTING_HANDS_M = 0.05
# Hips on a table are higher than on any stool.
_ON_TABLE_M = 0.85
# Tracks often break while somebody climbs on to the table, or off it.
_CLIMBING_S, _OVERLAP_S = 20, 2


def lying_share(own: Positions, poses: Tracks) -> float:
    """How much of one person's time they lay, if that is most of it or long on end; else 0."""
    lying = own.posture == Posture.LYING
    if not lying.any():
        return 0.0
    judged = own.posture != Posture.UNKNOWN
    for ends in (("torso", "head"), ("stomach", "torso")):
        judged |= np.isfinite(segment(poses, *ends)[:, 0])
    share = float(own.present_s[lying].sum() / own.present_s[judged].sum())
    return share if share > 0.5 or _longest((lying & own.is_still)[judged]) >= _LONG_REST_S else 0.0


def resting_share(own: Positions, poses: Tracks, everybody: Positions) -> float:
    """How much of one person's time they reclined or sat as a patient does; 0 if they are none.

    Staff sit too, but they work with their hands, or sit alone, and not on the table.
    """
    reclined = reclines(poses) & own.is_still
    if _longest(reclined) >= _RECLINED_S and reclined.mean() >= _RECLINED_SHARE:
        return float(reclined.mean())
    seated = (own.posture == Posture.LOW) & own.is_still
    if seated.sum() <= max(len(own) / 2, 1) or _hands_move_m(poses, seated) > _RESTING_HANDS_M:
        return 0.0
    seat = np.full((everybody.second.max() + 1, 2), np.nan)
    seat[own.second[seated]] = own.place[seated]
    stands = (everybody.person != own.person[0]) & (everybody.posture == Posture.STANDING)
    beside = np.linalg.norm(everybody.place - seat[everybody.second], axis=1) < WITHIN_REACH_M
    attended = np.isin(own.second, everybody.second[stands & beside])
    shows = seated & (attended | (poses.joint("stomach")[:, 2] > _ON_TABLE_M))
    return float(shows.mean()) if shows.sum() > seated.sum() / 2 else 0.0


def same_patient(patients: Sequence[int], positions: Positions) -> Iterator[int]:
    """People who vanish for good just where a patient appears, or appear where one vanishes."""
    people = positions.of_each_person()
    first, last = np.reshape([(own.start, own.stop - 1) for own in people.values()], (-1, 2)).T
    theirs = np.isin(positions.person, patients)
    with_patient = np.isin(positions.second, positions.second[theirs])
    is_apart = np.array(
        [with_patient[own].sum() <= _OVERLAP_S + 1 for own in people.values()], bool
    )
    for patient in patients:
        if people[patient].stop - people[patient].start < _RECLINED_S:  # it may be a stray pose
            continue
        for ends, row, sign in (
            (last, people[patient].start, 1),
            (first, people[patient].stop - 1, -1),
        ):
            gap_s = sign * (positions.second[row] - positions.second[ends])
            apart_m = np.linalg.norm(positions.place[ends] - positions.place[row], axis=1)
            fits = (gap_s >= -_OVERLAP_S) & (gap_s <= _CLIMBING_S) & (apart_m < WITHIN_REACH_M)
            fits &= (positions.second[ends] > 0) & (positions.second[ends] < positions.second.max())
            fits &= is_apart & np.isfinite(positions.walked_m[ends]) & ~theirs[ends]
            if fits.sum() == 1:
                yield int(positions.person[ends[fits][0]])


def _longest(holds: Bools) -> int:
    return max((int(holds[run].sum()) for run in runs(bridged(holds, _LONGEST_LAPSE_S))), default=0)


def _hands_move_m(poses: Tracks, seated: Bools) -> float:
    """How far the hands usually move in a second; 0 if they are never seen."""
    wrists: Floats = np.array([poses.measured_joint(f"{side}_wrist") for side in ("left", "right")])
    moves_m = np.linalg.norm(np.diff(wrists[:, seated], axis=1), axis=2)
    return float(np.nanmedian(moves_m)) if np.isfinite(moves_m).any() else 0.0
