"""Non-maximum suppression: from many overlapping poses to one for each person."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats, Rows

# Two poses are one person's if this share of either's joints lies on a joint of the other.
_SHARED_JOINTS = 0.5
_SAME_PLACE_CELLS = 2.0
_SUPPORT_CELLS = 1.5
# A pose that scores this much less than the best has 1/e of its say.
_TEMPERATURE = 0.15


@dataclass(frozen=True, eq=False)
class Candidates(Rows):
    """Poses in a picture.

    Attributes:
        score: (N,) eq. 1.
        xy: (N, J, 2) pixels.
        pitch_px: (N,) the side of a cell at the pose's level of the pyramid.
        support: (N, J) the share of a person's good poses that put the joint there.
    """

    score: Floats
    xy: Floats
    pitch_px: Floats
    support: Floats


def suppress(candidates: Candidates, most: int) -> Candidates:
    """The `most` best people, best first."""
    left = candidates[np.argsort(-candidates.score, kind="stable")]
    people = [left[:0]]
    while len(left) and len(people) <= most:
        same = _same_person(left)
        people.append(merge(left[same]))
        left = left[~same]
    return Candidates.concatenate(people)


def merge(poses: Candidates) -> Candidates:
    """The best of one person's `poses`, with each joint at the mean of those that agree with it.

    The grids of different levels don't line up, so that mean is finer than a cell.
    """
    best = poses[np.argmax(poses.score, keepdims=True)]
    say = np.exp((poses.score - best.score) / _TEMPERATURE)
    agrees = np.linalg.norm(poses.xy - best.xy, axis=-1) < _SUPPORT_CELLS * best.pitch_px
    votes = say[:, None] * agrees
    xy = np.einsum("nj,njd->jd", votes, poses.xy) / votes.sum(axis=0)[:, None]
    return Candidates(best.score, xy[None], best.pitch_px, votes.sum(axis=0)[None] / say.sum())


def _same_person(poses: Candidates) -> Bools:
    """(N,) which are of the same person as the first, whatever they call each joint."""
    points = poses.xy[..., 0] + 1j * poses.xy[..., 1]
    reach_px = _SAME_PLACE_CELLS * np.maximum(poses.pitch_px, poses.pitch_px[0])
    near = np.abs(points[:, :, None] - points[0]) < reach_px[:, None, None]
    shared = np.maximum(near.any(axis=1).mean(axis=1), near.any(axis=2).mean(axis=1))
    return np.asarray(shared >= _SHARED_JOINTS)
