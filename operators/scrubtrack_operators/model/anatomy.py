"""The human body, looked up by the names of a skeleton's joints.

The tables are made once for each skeleton and shared, so nobody may write to them.
"""

from functools import cache
from typing import Annotated, NamedTuple

import numpy as np

from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.kernel import Records, records
from scrubtrack_operators.model.skeleton import Skeleton

# Pose networks confuse left and right in the upper body, in the lower body, or in both.
UPPER, LOWER = 1, 2


class _Kind(NamedTuple):
    half: int = UPPER
    agility: float = 1.0
    keypoint_sigma: float = 1.0


_KINDS = {
    **dict.fromkeys(("nose", "eye", "ear", "head", "neck", "shoulder", "torso"), _Kind()),
    "elbow": _Kind(UPPER, 2.0),
    "wrist": _Kind(UPPER, 3.0),
    "stomach": _Kind(LOWER, 1.0, 1.5),
    "hip": _Kind(LOWER, 1.0, 1.5),
    "knee": _Kind(LOWER, 2.0, 1.3),
    **dict.fromkeys(("ankle", "heel", "big_toe", "small_toe"), _Kind(LOWER, 3.0, 1.3)),
}
_UNKNOWN_KIND = _Kind(agility=2.0)
# From the surface that a camera sees, clothes and all, to the joint within.
_FLESH_M = {"nose": 0.02, "eye": 0.03, "ear": 0.05, "head": 0.09, "neck": 0.06, "shoulder": 0.07}
_FLESH_M |= {"torso": 0.08, "stomach": 0.12, "hip": 0.11, "knee": 0.06, "ankle": 0.05}
_LIMB_FLESH_M = 0.04
_UNLINKED_SPAN_M = 1.7

# Of an adult of 1.72 m who stands.
SHOULDER_HEIGHT_M, HIP_HEIGHT_M, ANKLE_HEIGHT_M = 1.42, 0.91, 0.08

# Metres between keypoints on an adult of 1.72 m. A star stands for either side.
_RIGID_M = {
    ("left_shoulder", "right_shoulder"): 0.36,
    ("*_shoulder", "*_hip"): 0.51,
    ("left_hip", "right_hip"): 0.22,
    ("torso", "stomach"): 0.51,
    ("torso", "*_shoulder"): 0.18,
    ("*_shoulder", "*_elbow"): 0.29,
    ("*_elbow", "*_wrist"): 0.25,
    ("*_hip", "*_knee"): 0.42,
    ("*_knee", "*_ankle"): 0.41,
}
_LOOSE_M = {
    ("torso", "head"): 0.22,
    ("*_shoulder", "*_ear"): 0.22,
    ("*_shoulder", "nose"): 0.28,
    ("*_ear", "*_eye"): 0.10,
    ("nose", "*_eye"): 0.05,
}


class Joint:
    """A joint of the skeleton.

    Attributes:
        mirror: its twin on the other side, or itself.
        half: `UPPER` or `LOWER`.
        agility: how quickly it moves about the body, against the trunk's 1.
        keypoint_sigma: the error of its keypoints, against the shoulder's 1.
        is_central: whether it marks where the person is: the shoulders, in a skeleton with those.
        flesh_m: how far it lies behind the surface whose depth a camera measures.
    """

    mirror: Annotated[int, "i8"]
    half: Annotated[int, "i8"]
    agility: Annotated[float, "f8"]
    keypoint_sigma: Annotated[float, "f8"]
    is_central: Annotated[bool, "?"]
    flesh_m: Annotated[float, "f8"]


class Bone:
    """Joints `a` and `b`, `length_m` apart: always if it `is_rigid`, else only roughly.

    Attributes:
        is_forearm: whether it may point any way. Other bones mostly run on down the body.
    """

    a: Annotated[int, "i8"]
    b: Annotated[int, "i8"]
    length_m: Annotated[float, "f8"]
    is_rigid: Annotated[bool, "?"]
    is_forearm: Annotated[bool, "?"]


@cache
def joints_of(skeleton: Skeleton) -> Records:
    """(J,) `Joint` records."""
    joints = records(Joint, len(skeleton))
    for j, name in enumerate(skeleton.joints):
        part = name.removeprefix("left_").removeprefix("right_")
        kind, flesh_m = _KINDS.get(part, _UNKNOWN_KIND), _FLESH_M.get(part, _LIMB_FLESH_M)
        joints[j] = (skeleton.mirror[j], *kind, part == "shoulder", flesh_m)
    return joints


@cache
def bones_of(skeleton: Skeleton) -> Records:
    """(B,) `Bone` records, for the bones that `skeleton` has both ends of."""
    named = {
        (a.replace("*", side), b.replace("*", side)): (length_m, (a, b) in _RIGID_M, b == "*_wrist")
        for (a, b), length_m in (_RIGID_M | _LOOSE_M).items()
        for side in ("left", "right")
    }
    found = [
        (*skeleton.index(a, b), *bone)
        for (a, b), bone in named.items()
        if a in skeleton and b in skeleton
    ]
    bones = records(Bone, len(found))
    bones[:] = found
    return bones


def spans_of(skeleton: Skeleton) -> Floats:
    """(J, J) how far apart any two joints can be: the shortest way along the bones."""
    bones = bones_of(skeleton)
    span_m = np.full((len(skeleton), len(skeleton)), _UNLINKED_SPAN_M)
    span_m[bones["a"], bones["b"]] = span_m[bones["b"], bones["a"]] = bones["length_m"]
    for via in np.union1d(bones["a"], bones["b"]):
        span_m = np.minimum(span_m, span_m[:, [via]] + span_m[via])
    return span_m


def facing_joints_of(skeleton: Skeleton) -> tuple[int, ...]:
    """The joints that tell front from back: the nose, then left and right shoulder and hip.

    One that the skeleton lacks is -1.
    """
    names = "nose", "left_shoulder", "right_shoulder", "left_hip", "right_hip"
    return tuple(skeleton.joints.index(name) if name in skeleton else -1 for name in names)


@cache
def rigid_bones_of(skeleton: Skeleton) -> Records:
    bones = bones_of(skeleton)
    return bones.compress(bones["is_rigid"])
