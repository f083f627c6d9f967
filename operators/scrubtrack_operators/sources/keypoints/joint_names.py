"""The many spellings of the usual joints."""

import re
from collections.abc import Sequence

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.skeleton import COCO_17, Skeleton


def _spellings(joint: str) -> list[str]:
    side, _, part = joint.partition("_")
    return [side + part, side[0] + part, part + side, part + side[0]] if part else [joint]


_USUAL = {spelling: joint for joint in COCO_17.joints for spelling in _spellings(joint)}


def usual_joint_name(name: str) -> str:
    """`left_hip` for LHip, Left_Hip, leftHip or hip.L. A joint that COCO lacks keeps its name."""
    return _USUAL.get(re.sub(r"[-_. ]", "", name).casefold(), name)


def usual_skeleton(names: Sequence[str], where: object) -> Skeleton:
    """The joints called `names`, in their order. Messages call their file `where`."""
    joints = tuple(map(usual_joint_name, names))
    for name, joint in zip(names, joints, strict=True):
        if (first := names[joints.index(joint)]) != name or names.count(name) > 1:
            raise UserError(f"{where} has the joint {joint} twice, as {first} and as {name}.")
    return Skeleton(joints)
