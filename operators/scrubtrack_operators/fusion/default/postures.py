"""What a body usually looks like: a tree of segments, in each of a few postures.

The figures are round anthropometric values for an adult of 1.72 m. Nothing here is trained.
"""

from typing import Annotated, NamedTuple

import numpy as np

from scrubtrack_operators.model.anatomy import SHOULDER_HEIGHT_M
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.kernel import Records, records
from scrubtrack_operators.model.skeleton import Skeleton

NO_JOINT = -1
ROOT, PELVIS = 0, 1  # the middles of the shoulders and of the hips, among the segments


class _Offset(NamedTuple):
    """From a part's parent to it, on the left side; and its spread along the floor, and upwards."""

    forward_m: float
    left_m: float
    up_m: float
    level_spread_m: float
    up_spread_m: float


_PARENTS = {
    "stomach": "torso",
    "head": "torso",
    "nose": "head",
    "*_eye": "nose",
    "*_ear": "head",
    "*_shoulder": "torso",
    "*_elbow": "*_shoulder",
    "*_wrist": "*_elbow",
    "*_hip": "stomach",
    "*_knee": "*_hip",
    "*_ankle": "*_knee",
}
_STANDING = {
    "head": _Offset(0.06, 0, 0.175, 0.05, 0.035),
    "nose": _Offset(0.1, 0, -0.02, 0.045, 0.03),
    "*_eye": _Offset(-0.015, 0.03, 0.03, 0.015, 0.012),
    "*_ear": _Offset(0, 0.075, 0, 0.025, 0.015),
    "*_shoulder": _Offset(0, 0.18, 0, 0.015, 0.02),
    "*_elbow": _Offset(0.03, 0.065, -0.265, 0.07, 0.05),
    "*_wrist": _Offset(0.17, -0.055, -0.06, 0.085, 0.13),
    "stomach": _Offset(-0.03, 0, -0.51, 0.07, 0.03),
    "*_hip": _Offset(0, 0.11, 0, 0.02, 0.015),
    "*_knee": _Offset(0.015, 0, -0.415, 0.065, 0.03),
    "*_ankle": _Offset(-0.03, 0, -0.405, 0.07, 0.035),
}
_STOOPING = _STANDING | {
    "head": _Offset(0.14, 0, 0.11, 0.05, 0.05),
    "nose": _Offset(0.06, 0, -0.08, 0.045, 0.03),
    "stomach": _Offset(-0.32, 0, -0.39, 0.08, 0.07),
}
_SITTING = _STANDING | {
    "stomach": _Offset(-0.05, 0, -0.5, 0.09, 0.04),
    "*_knee": _Offset(0.39, 0.02, -0.06, 0.08, 0.08),
    "*_ankle": _Offset(-0.05, 0, -0.39, 0.12, 0.05),
}
# On the back, with "forward" towards the head.
_LYING = {
    part: _Offset(up_m, -left_m, forward_m, (level_m + spread_m) / 2, level_m)
    for part, (forward_m, left_m, up_m, level_m, spread_m) in _STANDING.items()
} | {
    "*_wrist": _Offset(-0.2, 0, 0.05, 0.1, 0.09),
    "stomach": _Offset(-0.51, 0, -0.03, 0.035, 0.06),
}
# Face down. It also stands for a body on its back whose sides the network has exchanged.
_PRONE = {part: offset._replace(left_m=-offset.left_m, up_m=0) for part, offset in _LYING.items()}


class PosturePrior:
    """One way to hold the body.

    Attributes:
        cost: how rare it is against standing, as -2 log of the odds.
        size, size_spread: of those who are found in it, against an adult of 1.72 m.
        support_m: the height of what bears the body, which does not grow with its size.
        shoulder_m, shoulder_spread_m: the height of the shoulders above that.
        feet_spread_m: how far the ankles stray from their height on the floor.
    """

    cost: Annotated[float, "f8"]
    size: Annotated[float, "f8"]
    size_spread: Annotated[float, "f8"]
    support_m: Annotated[float, "f8"]
    shoulder_m: Annotated[float, "f8"]
    shoulder_spread_m: Annotated[float, "f8"]
    feet_spread_m: Annotated[float, "f8"]


_POSTURES = (
    (_STANDING, (0, 1, 0.055, 0, SHOULDER_HEIGHT_M, 0.04, 0.035)),
    (_STOOPING, (4, 1, 0.055, 0, 1.28, 0.08, 0.035)),
    (_SITTING, (4, 1, 0.055, 0.5, 0.56, 0.09, 0.1)),
    (_LYING, (3, 1, 0.07, 0.9, 0.1, 0.15, 10)),
    (_PRONE, (6, 1, 0.07, 0.9, 0.1, 0.15, 10)),
    # A child. A patient looks much the same from the foot of the table, and is far likelier.
    (_STANDING, (18, 0.68, 0.1, 0, SHOULDER_HEIGHT_M, 0.04, 0.035)),
)
POSTURES = len(_POSTURES)


class Segment:
    """One part of the body in one posture. A part comes after its parent.

    Attributes:
        joint: its place in the skeleton, or `NO_JOINT`.
        offset_m: from its parent, for a body that faces along x.
        place_m: from the root, likewise.
        precision: 1/m², the inverse variance of that offset along each axis.
        is_ankle: whether it rests on the floor.
    """

    parent: Annotated[int, "i8"]
    joint: Annotated[int, "i8"]
    offset_m: Annotated[Floats, "f8", 3]
    place_m: Annotated[Floats, "f8", 3]
    precision: Annotated[Floats, "f8", 3]
    is_ankle: Annotated[bool, "?"]


def posture_table() -> Records:
    """(P,) `PosturePrior` records."""
    postures = records(PosturePrior, POSTURES)
    postures[:] = [posture for _, posture in _POSTURES]
    return postures


def segments_of(skeleton: Skeleton) -> Records:
    """(P, K) `Segment` records."""
    sided = {
        part.replace("*", side): (part, parent.replace("*", side), sign)
        for part, parent in _PARENTS.items()
        for side, sign in (("right", -1), ("left", 1))
    }
    names = ["torso", *sided]
    segments = records(Segment, POSTURES, len(names))
    segments["joint"] = [
        skeleton.index(name)[0] if name in skeleton else NO_JOINT for name in names
    ]
    segments["is_ankle"] = [name.endswith("ankle") for name in names]
    for k, (part, parent, sign) in enumerate(sided.values(), ROOT + 1):
        offsets = np.array([shape[part] for shape, _ in _POSTURES])
        segments["parent"][:, k] = names.index(parent)
        segments["offset_m"][:, k] = offsets[:, :3] * [1, sign, 1]
        segments["place_m"][:, k] = (
            segments["place_m"][:, names.index(parent)] + segments["offset_m"][:, k]
        )
        segments["precision"][:, k] = offsets[:, [3, 3, 4]] ** -2.0
    return segments
