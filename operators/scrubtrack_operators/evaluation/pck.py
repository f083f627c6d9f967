"""The probability of a correct keypoint, as in Table 1 of Kadkhodamohammadi et al. 2015."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from scrubtrack_operators.evaluation.averages import mean
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.skeleton import Skeleton

ALPHA = 0.2

# A part is the first of its groups of which the skeleton has a joint.
_PARTS = {
    "head": (("head",),),
    "shoulder": (("left_shoulder", "right_shoulder"),),
    "elbow": (("left_elbow", "right_elbow"),),
    "wrist": (("left_wrist", "right_wrist"),),
    "hip": (("left_hip", "right_hip"), ("stomach",)),
}


@dataclass(frozen=True)
class Pck:
    """Percentages of the labelled joints of some `people`.

    Attributes:
        by_part: left and right together. A part that nobody has a label for is left out.
        total: the plain mean of `by_part`.
    """

    people: int
    by_part: dict[str, float]
    total: float | None

    @classmethod
    def of(cls, people: int, by_part: dict[str, float]) -> "Pck":
        return cls(people, by_part, fmean(by_part.values()) if by_part else None)

    @classmethod
    def mean(cls, folds: Sequence["Pck"]) -> "Pck":
        """Each of the `folds` counts the same, however many people it has."""
        shares = {part: [f.by_part[part] for f in folds if part in f.by_part] for part in _PARTS}
        by_part = {part: fmean(values) for part, values in shares.items() if values}
        return cls.of(sum(fold.people for fold in folds), by_part)


def score_pck(truth: Floats, found: Floats, skeleton: Skeleton) -> Pck:
    """Both are (N, J, 2) pixels, NaN where missing. A joint that was not found is wrong."""
    limit_px = ALPHA * longer_side(tight_boxes(truth[:, skeleton.index(*upper_body(skeleton))]))
    right = np.linalg.norm(found - truth, axis=-1) <= limit_px[:, None]
    counts = np.isfinite(truth[..., 0]) & (limit_px > 0)[:, None]
    percent = np.where(counts, 100.0 * right, np.nan)
    shares = {part: mean(percent[:, skeleton.index(*at)]) for part, at in _parts(skeleton).items()}
    by_part = {part: share for part, share in shares.items() if share is not None}
    return Pck.of(int(np.count_nonzero(limit_px > 0)), by_part)


def upper_body(skeleton: Skeleton) -> tuple[str, ...]:
    """The joints of `skeleton` that are scored, and whose box sets the threshold."""
    return tuple(joint for joints in _parts(skeleton).values() for joint in joints)


def tight_boxes(xy: Floats) -> Floats:
    """(..., 4) x1, y1, x2, y2 round (..., J, 2) joints; NaN where there is none."""
    corners = (extreme.reduce(xy, axis=-2, initial=np.nan) for extreme in (np.fmin, np.fmax))
    return np.concatenate(list(corners), axis=-1)


def longer_side(box: Floats) -> Floats:
    return np.asarray((box[..., 2:] - box[..., :2]).max(axis=-1))


def _parts(skeleton: Skeleton) -> dict[str, list[str]]:
    parts: dict[str, list[str]] = {}
    for part, groups in _PARTS.items():
        for group in groups:
            if joints := [joint for joint in group if joint in skeleton]:
                parts.setdefault(part, joints)
    return parts
