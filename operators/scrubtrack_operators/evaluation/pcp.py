"""PCP3D, the percentage of correct parts, as it is published for the Shelf and Campus sets.

Each true pose is compared with the nearest pose of its frame, however far that is and whoever
else has it. A part is correct if its ends are off by at most half its length on average.
"""

from dataclasses import dataclass, replace

import numpy as np

from scrubtrack_operators.evaluation.averages import mean
from scrubtrack_operators.evaluation.labels import Labels
from scrubtrack_operators.evaluation.pairing import (
    FrameCosts,
    costs_by_frame,
    distance,
    partner_rows,
)
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.skeleton import Skeleton

_LIMBS = {
    f"{side}_{part}": (f"{side}_{near}", f"{side}_{far}")
    for part, near, far in (
        ("upper_arm", "shoulder", "elbow"),
        ("lower_arm", "elbow", "wrist"),
        ("upper_leg", "hip", "knee"),
        ("lower_leg", "knee", "ankle"),
    )
    for side in ("left", "right")
}
_SHELF_HEAD = ("head_bottom", "head_top")
_VOXELPOSE_NEEDS = ("nose", "left_ear", "right_ear", "torso")
_MISSING_JOINT_M = 1.0
_ROWS_AT_ONCE = 2**15


@dataclass(frozen=True)
class Pcp:
    """Percentages of correct parts.

    Attributes:
        percent: the mean of `by_person`.
        head_rule: how the ends of the head were found, on which published figures disagree.
        limb_error_mm: the mean error of the limbs' joints, in the same pairs of poses.
        by_part: the parts that both skeletons have.
    """

    percent: float
    head_rule: str
    limb_error_mm: float | None
    by_person: dict[str, float]
    by_part: dict[str, float]


def score_pcp(truth: Labels, poses: Labels) -> Pcp | None:
    """None if the truth has no part that the result's skeleton has too."""
    head_rule, (neck, crown), poses = _choose_head_rule(truth, poses)
    parts = _LIMBS | {"head": (neck, crown), "torso": (neck, "stomach")}
    shared = set(truth.shared_joints(poses))
    parts = {part: ends for part, ends in parts.items() if shared.issuperset(ends)}
    if not parts:
        return None
    joints = Skeleton(tuple(dict.fromkeys(joint for ends in parts.values() for joint in ends)))
    near, far = (joints.index(*ends) for ends in zip(*parts.values(), strict=True))
    partner = _nearest(truth, poses, [j for j in joints.joints if j != "stomach"])

    correct = np.empty((len(truth), len(parts)), np.float32)
    error_m = np.full((len(truth), len(joints)), np.nan, np.float32)
    for rows in np.array_split(np.arange(len(truth)), 1 + len(truth) // _ROWS_AT_ONCE):
        wanted, found = truth.at(joints.joints, rows), partner[rows] >= 0
        error_m[rows[found]] = distance(
            wanted[found], poses.at(joints.joints, partner[rows[found]])
        )
        length_m = distance(wanted[:, near], wanted[:, far])
        within = error_m[rows][:, near] + error_m[rows][:, far] <= length_m
        correct[rows] = np.where(np.isnan(length_m), np.nan, 100 * within)

    people = {truth.name(who): correct[truth.person == who] for who in np.unique(truth.person)}
    by_person = _means(people)
    if not by_person:
        return None
    on_limb = np.isin(joints.joints, list(_LIMBS.values()))
    return Pcp(
        percent=float(np.mean(list(by_person.values()))),
        head_rule=head_rule if "head" in parts else "none: the head is left out",
        limb_error_mm=mean(1000 * error_m[:, on_limb]),
        by_person=by_person,
        by_part=_means(dict(zip(parts, correct.T, strict=True))),
    )


def _choose_head_rule(truth: Labels, poses: Labels) -> tuple[str, tuple[str, str], Labels]:
    """The rule's name, the joints that end the head, and `poses` with those joints."""
    if all(map(truth.has_joint, _SHELF_HEAD)):
        if all(map(poses.has_joint, _SHELF_HEAD)):
            return "head_bottom to head_top, as given", _SHELF_HEAD, poses
        if all(map(poses.has_joint, _VOXELPOSE_NEEDS)):
            skeleton = Skeleton(poses.skeleton.joints + _SHELF_HEAD)
            head = _voxelpose_head(*poses.at(_VOXELPOSE_NEEDS).transpose(1, 0, 2))
            poses = replace(poses, skeleton=skeleton, points=np.hstack([poses.points, head]))
            return "VoxelPose's for Shelf", _SHELF_HEAD, poses
    return "middle of the shoulders to head", ("torso", "head"), poses


def _voxelpose_head(nose: Floats, left_ear: Floats, right_ear: Floats, torso: Floats) -> Floats:
    """(N, 2, 3) bottom and top: three parts a guess from the nose, one from the ears. z is up."""
    ears = (left_ear + right_ear) / 2
    ears = np.where(np.isnan(ears), nose, ears)
    by_nose = torso[:, None] + (nose - torso)[:, None] * [[0.5, 0.5, 0.5], [0.75, 0.75, 1.5]]
    by_ears = torso[:, None] + (ears - torso)[:, None] * [[0.5], [1.5]]
    return np.asarray((3 * by_nose + by_ears) / 4, np.float32)


def _nearest(truth: Labels, poses: Labels, joints: list[str]) -> Ints:
    def cost(rows: Ints, columns: Ints) -> Floats:
        error_m = distance(truth.at(joints, rows), poses.at(joints, columns))
        return np.asarray(np.where(np.isnan(error_m), _MISSING_JOINT_M, error_m).mean(axis=1))

    def cheapest(costs: FrameCosts) -> tuple[Ints, Ints]:
        return np.arange(len(costs.matrix)), costs.matrix.argmin(axis=1)

    return partner_rows(costs_by_frame(truth.frame, poses.frame, cost), len(truth), cheapest)


def _means(groups: dict[str, Floats]) -> dict[str, float]:
    return {name: value for name, group in groups.items() if (value := mean(group)) is not None}
